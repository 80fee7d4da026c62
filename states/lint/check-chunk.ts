import { posix } from 'node:path'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { parseSaltUrl } from '../../shared/system/files/salt-url.ts'
import type { StateFunction } from '../api/state.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import type { Locate, Problems } from '../compile/problems.ts'
import { listedCalls } from '../functions/control/module-calls.ts'
import { checkArguments, ownArguments, unknownArguments } from '../run/arguments.ts'
import { findState } from '../run/call-state.ts'
import { conditionComplaint, isCondition } from '../run/conditions.ts'
import { MODIFIERS, modifiersIn } from '../run/modifiers.ts'
import { misspeltLimits } from '../run/near-misses.ts'
import { ignoredRunas } from '../run/run-as.ts'
import type { Session } from '../run/session.ts'

/** Reports what can be known to be wrong with one state before it looks at the host. */
export async function checkChunk(chunk: Chunk, listens: boolean, session: Session, problems: Problems): Promise<void> {
  const { low, locate } = chunk
  const name = functionOf(chunk)
  checkArguments({ name, params: MODIFIERS }, modifiersIn(low), locate, problems)
  await checkConditions(chunk, session, problems)
  await checkSource(chunk, session, problems)

  const definition = await findState(name, session.context).catch((error) => problems.caught(error, locate()))
  if (definition === undefined) return
  checkArguments(definition, ownArguments(definition, low), locate, problems)
  const misspelt = await misspeltLimits(definition, chunk, session.context)
  problems.errors.push(...misspelt)
  if (misspelt.length === 0) {
    const unknown = unknownArguments(definition, chunk)
    if (session.options.strict_arguments) problems.errors.push(...unknown)
    else problems.warnings.push(...unknown)
  }
  const ignored = await ignoredRunas(definition, chunk)
  if (ignored?.fatal) problems.error(ignored.reason, locate('runas'))
  else if (ignored !== undefined) problems.warning(ignored.reason, locate('runas'))
  if (listens && definition.react === undefined)
    problems.error(`${name} has no reaction for 'listen' to call`, locate())
  if (chunk.module === 'module') await checkModuleCalls(chunk, definition, session, problems)
}

async function checkConditions({ low, locate }: Chunk, session: Session, problems: Problems): Promise<void> {
  for (const kind of ['onlyif', 'unless']) {
    for (const [index, condition] of itemsOf(low.get(kind)).entries()) {
      const at = () => locate(kind, index)
      const fun = condition instanceof Dict ? condition.get('fun') : undefined
      if (fun !== undefined) await checkFunction(str(fun), at, session, problems)
      else if (isCondition(condition) && typeof condition !== 'string' && typeof condition !== 'boolean')
        problems.error(conditionComplaint(kind, condition), at())
    }
  }
}

async function checkModuleCalls(
  chunk: Chunk,
  definition: StateFunction,
  session: Session,
  problems: Problems,
): Promise<void> {
  const given = ownArguments(definition, chunk.low)
  given.delete('name')
  const listed = listedCalls(given)
  if (listed === undefined) await checkFunction(chunk.name, () => chunk.locate('name'), session, problems)
  for (const [key, name] of listed ?? []) await checkFunction(name, () => chunk.locate(key), session, problems)
}

async function checkFunction(name: string, locate: Locate, { context }: Session, problems: Problems): Promise<void> {
  try {
    await context.environment.functions.require(name)
  } catch (error) {
    problems.caught(error, locate())
  }
}

/** Only a warning, since a condition may keep the state from ever needing its source. */
async function checkSource({ low, locate }: Chunk, { context }: Session, problems: Problems): Promise<void> {
  const sources = itemsOf(low.get('source'))
  if (sources.length === 0) return
  for (const source of sources) {
    const url =
      typeof source === 'string' && parseSaltUrl(source, str(low.get('saltenv') ?? low.get('__env__') ?? 'base'))
    if (!url) return
    const { files, directories } = await context.files.list(url.saltenv)
    const path = posix.normalize(url.path).replace(/^\/|\/$/g, '')
    if (path === '.' || files.includes(path) || directories.includes(path)) return
  }
  problems.warning(`the tree has ${sources.length > 1 ? 'none of these sources' : 'no such source'}`, locate('source'))
}

function itemsOf(value: Value | undefined): readonly Value[] {
  return value === undefined ? [] : asItems(value)
}

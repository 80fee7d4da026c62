import { posix } from 'node:path'
import { packages } from '../../modules/packages/backend.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { parseSaltUrl } from '../../shared/system/files/salt-url.ts'
import { hasSlot } from '../api/slots.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import type { Problems } from '../compile/problems.ts'
import { run } from '../functions/control/module.ts'
import { checkArguments, ownArguments, unknownArguments } from '../run/arguments.ts'
import { callFunction, findState } from '../run/call-state.ts'
import { conditionComplaint, isCondition } from '../run/conditions.ts'
import { MODIFIERS, modifiersIn } from '../run/modifiers.ts'
import { misspeltLimits } from '../run/near-misses.ts'
import { ignoredRunas } from '../run/run-as.ts'
import type { Session } from '../run/session.ts'
import { checkScheme } from './check-mentions.ts'
import { callsOf } from './chunk-calls.ts'
import { lookUp } from './finding.ts'

/** Not whatever else a container may have as its first process, since trees are often checked in one. */
const OTHER_INIT_SYSTEMS = ['sysvinit', 'openrc', 'runit', 'upstart']

/** Reports what can be known to be wrong with one state before it looks at the host. */
export async function checkChunk(chunk: Chunk, listens: boolean, session: Session, problems: Problems): Promise<void> {
  const { low, locate } = chunk
  const { context } = session
  const name = functionOf(chunk)
  checkArguments({ name, params: MODIFIERS }, modifiersIn(low), locate, problems)
  checkConditions(chunk, problems)
  const known = problems.errors.length
  for (const call of callsOf(low))
    problems.errors.push(...(await lookUp({ kind: 'function', name: call.name }, context, () => locate(...call.keys))))
  const hasItsFunctions = problems.errors.length === known
  await checkSource(chunk, session, problems)

  const [missing] = await lookUp({ kind: 'state', name }, context, locate)
  if (missing !== undefined) {
    problems.errors.push(missing)
    return
  }
  const definition = await findState(name, context)
  if ('plan' in definition) checkBackend(chunk, session, problems)
  checkArguments(definition, ownArguments(definition, low), locate, problems)
  const misspelt = await misspeltLimits(definition, chunk, context)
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
  if (chunk.module === 'module' && hasItsFunctions) await checkModuleArguments(chunk, session, problems)
  if (name === 'beacon.present') {
    const kind = str(low.get('beacon_module') ?? chunk.name)
    problems.errors.push(...(await lookUp({ kind: 'beacon', name: kind }, context, locate)))
  }
  if (/^(file|cmd|archive|pkgrepo)$/.test(chunk.module)) {
    for (const key of ['source', 'source_hash', 'key_url'])
      for (const url of itemsOf(low.get(key))) problems.errors.push(...checkScheme(str(url), () => locate(key)))
  }
}

function checkConditions({ low, locate }: Chunk, problems: Problems): void {
  for (const kind of ['onlyif', 'unless']) {
    for (const [index, condition] of itemsOf(low.get(kind)).entries()) {
      const isCall = condition instanceof Dict && condition.has('fun')
      if (!isCall && isCondition(condition) && typeof condition !== 'string' && typeof condition !== 'boolean')
        problems.error(conditionComplaint(kind, condition), locate(kind, index))
    }
  }
}

/** Has `module.run` plan its calls, which binds their arguments and calls nothing. */
async function checkModuleArguments({ low, locate }: Chunk, session: Session, problems: Problems): Promise<void> {
  if (low.values().some((value) => hasSlot(value))) return
  const { context, scope } = session
  const ending = await callFunction(run, low, {
    mode: 'dry-run',
    context,
    // The program behind a function may yet be installed by an earlier state.
    scope: { ...scope, functions: { ...scope.functions, has: () => true } },
    lowstate: [low],
    mayBeSupplied: false,
    locate,
    warn: (message) => problems.warning(message, locate()),
    beforeChange: () => {},
  }).catch((error) => problems.caught(error, locate()))
  if (ending?.result === false) problems.error(ending.comment, locate())
}

/** A state that is built in may still have no back end for this minion's system. */
function checkBackend({ module, locate }: Chunk, { context }: Session, problems: Problems): void {
  try {
    if (module === 'pkg' || module === 'pkgrepo') context.use(packages)
  } catch (error) {
    problems.caught(error, locate())
  }
  const init = str(context.grains.get('init') ?? 'unknown')
  if (module === 'service' && OTHER_INIT_SYSTEMS.includes(init))
    problems.error(`Brine manages services with systemd, and has nothing for ${init}`, locate())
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

// Answers for Brine what salt_side.py answered for Salt. Runs in the sandbox.
import { readFile, writeFile } from 'node:fs/promises'
import { loadMinionConfig } from '../../minion/config/load-minion-config.ts'
import { Runtime } from '../../minion/runtime/runtime.ts'
import { masterlessUpstream } from '../../minion/runtime/upstream.ts'
import { EXTENSION_KINDS } from '../../modules/api/agent.ts'
import type { Catalog } from '../../modules/api/catalog.ts'
import type { Context } from '../../modules/api/context.ts'
import type { Declaration } from '../../modules/api/function.ts'
import { encodeLine } from '../../modules/extensions/bridge/wire.ts'
import { BrineError, describeError } from '../../shared/base/errors/brine-error.ts'
import { BRINE_VERSION } from '../../shared/base/version.ts'
import { dict, listOf, readAs } from '../../shared/data/params/types.ts'
import { decodeValue, encodeValue } from '../../shared/data/values/codec.ts'
import { deepCopy, fromPlain, type Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr, str } from '../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { orchestrating } from '../../states/commands/local-salt-state.ts'
import { callsOf } from '../../states/lint/chunk-calls.ts'
import { managedBytes } from '../../states/lint/render-only.ts'
import { type Attempt, type MinionAnswers, parseAnswers, type Unit, WHOLE_TOP_FILE } from './answers.ts'
import { lacksOf } from './migrate-side.ts'
import { WORK } from './sandbox.ts'

async function attempt(work: () => Promise<Value>): Promise<Attempt> {
  try {
    // A snapshot, which also proves that the value can be written out.
    return { value: decodeValue(encodeValue(await work())) }
  } catch (error) {
    return { error: describeError(error) }
  }
}

async function answerForMinion({ id, units, pillar: saltPillar }: MinionAnswers, settings: string): Promise<Plain> {
  const { config } = await loadMinionConfig(settings)
  const setup = { config, jid: nextJid(), upstream: masterlessUpstream(config), log: silentLogger }
  const first = await Runtime.open(setup)
  await first.syncExtensions(EXTENSION_KINDS)
  // Grains that fail refuse every run, so the failure is reported for each SLS.
  await first.refreshGrains().catch(() => {})
  const pillar = await attempt(async () => first.context.pillar())
  await first.close()

  // Where the pillars differ, as one that reads the clock will, that is reported once. The states then get Salt's.
  const own = 'value' in pillar && 'value' in saltPillar && repr(pillar.value) === repr(saltPillar.value)
  const used = own ? pillar : saltPillar
  const fetchPillar = async () => deepCopy(readAs(dict, 'value' in used ? used.value : null, 'the pillar'))

  const answers: Plain[] = []
  for (const unit of units) {
    // Templates change pillar and grains in place, so each SLS is a job of its own.
    const upstream = { ...setup.upstream, fetchPillar }
    const runtime = await Runtime.open({ ...setup, upstream, grains: deepCopy(first.context.grains) })
    answers.push(await answerForUnit(unit, runtime.context))
    await runtime.close()
  }
  return { id, grains: first.context.grains, pillar, units: answers }
}

async function answerForUnit({ name, files }: Unit, context: Context): Promise<Plain> {
  const low = await attempt(async () => {
    const call = context.derive()
    const result = await call.invoke('state.show_lowstate', name === WHOLE_TOP_FILE ? [] : [name], new Dict())
    if (call.retcode !== 0) throw new BrineError('failed', (sequenceItems(result) ?? [result]).map(str).join('\n'))
    return result
  })
  const rendered: Plain[] = []
  for (const { chunk } of files) rendered.push({ chunk, text: await attempt(() => managedBytes(chunk, context)) })
  const unresolved = 'value' in low ? await unresolvedIn(readAs(listOf(dict), low.value, 'the low state'), context) : []
  return { name, low, unresolved, files: rendered }
}

/** One of Salt's modules counts although it declines here, for want of a program that the tree would install. */
async function resolves<T extends Declaration>(name: string, catalog: Catalog<T>): Promise<boolean> {
  return (await catalog.findOwn(name)) !== undefined || catalog.inFallback(name)
}

async function unresolvedIn(chunks: readonly Dict[], context: Context): Promise<string[]> {
  const { environment } = context
  const unresolved = new Set<string>()
  for (const low of chunks) {
    const state = `${str(low.get('state') ?? null)}.${str(low.get('fun') ?? null)}`
    const { states } = state.startsWith('salt.') ? orchestrating(context).environment : environment
    if (!(await resolves(state, states))) unresolved.add(state)
    for (const { name } of callsOf(low)) if (!(await resolves(name, environment.functions))) unresolved.add(name)
  }
  return [...unresolved]
}

const salt = parseAnswers(await readFile(`${WORK}/salt.answers`, 'utf8'))
const minions: Plain[] = []
for (const [index, minion] of salt.minions.entries())
  minions.push(await answerForMinion(minion, `${WORK}/etc/${index}`))
await writeFile(
  `${WORK}/brine.answers`,
  encodeLine(fromPlain({ version: BRINE_VERSION, minions, lacks: await lacksOf(salt.minions) })),
)

import { remember } from '../../../shared/base/collections/remember.ts'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import { outcomesAcrossRestarts } from '../../control/client/across-restarts.ts'
import { defineRunner, type RunnerContext } from '../runner.ts'

export { bootstrap } from './bootstrap.ts'

const PARAMS = {
  tgt: defaulted(text, '*', 'The minions to ask.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  timeout: optional(zeroOrMore, "Seconds to wait for each; the master's `timeout` unless given."),
  gather_job_timeout: optional(zeroOrMore, 'Has no effect.'),
}

async function presence(
  { tgt, tgt_type, timeout }: Args<typeof PARAMS>,
  { master, config }: RunnerContext,
): Promise<{ up: string[]; down: string[] }> {
  const { up, down } = await master.ask('presence', {
    target: tgt,
    targetType: tgt_type,
    timeoutMs: (timeout ?? config.options.timeout) * 1000,
  })
  return { up: up.toSorted(), down: down.toSorted() }
}

export const status = defineRunner({
  name: 'manage.status',
  summary: 'List the minions that answer now, and those that do not. It runs no job.',
  params: PARAMS,
  run: presence,
})

export const up = defineRunner({
  name: 'manage.up',
  summary: 'List the minions that answer now.',
  params: PARAMS,
  run: async (args, context) => (await presence(args, context)).up,
})

export const down = defineRunner({
  name: 'manage.down',
  summary: 'List the accepted minions that do not answer.',
  params: { ...PARAMS, removekeys: defaulted(flag, false, 'Delete their keys too.') },
  async run(args, context) {
    const { master } = context
    // Listed first, so that a key which is accepted during the wait is not taken for one that did not answer.
    const { keys } = args.removekeys ? await master.ask('keys', {}) : { keys: [] }
    const silent = new Set((await presence(args, context)).down)
    const doomed = keys.filter(({ id, state }) => state === 'accepted' && silent.has(id))
    if (doomed.length > 0) await master.ask('moveKeys', { keys: doomed, to: 'deleted' })
    return [...silent]
  },
})

export const versions = defineRunner({
  name: 'manage.versions',
  summary:
    "Compare each minion's release of Brine with the master's. Salt minions are listed apart, with their releases of Salt.",
  params: PARAMS,
  async run({ tgt, tgt_type, timeout }, { master, config }) {
    const ttlMs = (timeout ?? config.options.timeout) * 1000
    const target = { target: tgt, targetType: tgt_type }
    const args = encodeArguments({ positional: ['brineversion', 'saltversion'], named: new Dict() })
    const { minions } = await master.ask('minions', target)
    const salt = new Set(minions.filter(({ kind }) => kind === 'salt').map(({ id }) => id))
    const { jid } = await master.ask('submit', { ...target, fun: 'grains.item', args, ttlMs })
    const groups = new Map<string, Dict>()
    for await (const { minion, payload } of jid === undefined ? [] : outcomesAcrossRestarts(jid, ttlMs, master)) {
      const grain = salt.has(minion) ? 'saltversion' : 'brineversion'
      const version = payload === null ? false : grainOf(fromPayload(payload), grain)
      const group = version !== false && salt.has(minion) ? 'Salt minion' : versionGroupOf(version)
      remember(groups, group, () => new Dict()).set(minion, version)
    }
    return Dict.of({ Master: BRINE_VERSION }).update(groups)
  },
})

/** A job that failed gives a message in the place of the grains. */
function grainOf(result: Value, name: string): string {
  return str(result instanceof Dict ? (result.get(name) ?? '') : result)
}

function versionGroupOf(version: string | false): string {
  if (version === false) return 'Minion offline'
  const order = version.localeCompare(BRINE_VERSION, 'en', { numeric: true })
  if (order === 0) return 'Up to date'
  return order < 0 ? 'Minion requires update' : 'Minion newer than master'
}

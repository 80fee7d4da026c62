import { remember } from '../../../shared/base/collections/remember.ts'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import { outcomesAcrossRestarts } from '../../control/client/across-restarts.ts'
import { defineRunner, type RunnerContext } from '../runner.ts'

const PARAMS = {
  tgt: defaulted(text, '*', 'The minions to ask.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  timeout: optional(zeroOrMore, "Seconds to wait for each; the master's `timeout` unless given."),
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
  params: PARAMS,
  unsupported: ['removekeys'],
  run: async (args, context) => (await presence(args, context)).down,
})

export const versions = defineRunner({
  name: 'manage.versions',
  summary: "Compare each minion's release of Brine with the master's.",
  params: PARAMS,
  async run({ tgt, tgt_type, timeout }, { master, config }) {
    const ttlMs = (timeout ?? config.options.timeout) * 1000
    const args = encodeArguments({ positional: ['brineversion'], named: new Dict() })
    const { jid } = await master.ask('submit', { target: tgt, targetType: tgt_type, fun: 'grains.get', args, ttlMs })
    const groups = new Map<string, Dict>()
    for await (const { minion, payload } of jid === undefined ? [] : outcomesAcrossRestarts(jid, ttlMs, master)) {
      const version = payload === null ? false : str(fromPayload(payload))
      remember(groups, versionGroupOf(version), () => new Dict()).set(minion, version)
    }
    return Dict.of({ Master: BRINE_VERSION }).update(groups)
  },
})

function versionGroupOf(version: string | false): string {
  if (version === false) return 'Minion offline'
  const order = version.localeCompare(BRINE_VERSION, 'en', { numeric: true })
  if (order === 0) return 'Up to date'
  return order < 0 ? 'Minion requires update' : 'Minion newer than master'
}

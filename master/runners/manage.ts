import { zeroOrMore } from '../../shared/config/common-options.ts'
import { type Args, defaulted, optional } from '../../shared/params/params.ts'
import { oneOf, text } from '../../shared/params/types.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'
import { defineRunner, type RunnerContext } from './runner.ts'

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

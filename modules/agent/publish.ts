import { BrineError, hasCode } from '../../shared/base/errors/brine-error.ts'
import { parseArgumentList, parseWord } from '../../shared/cli/arguments.ts'
import { type Args, defaulted, optional, required } from '../../shared/data/params/params.ts'
import { anything, number, oneOf, oneOrMore, refine, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { MAX_PEER_TIMEOUT_MS } from '../../shared/protocol/peer-calls.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'

const timeoutMs = refine(number, 'seconds, up to a day', (seconds) =>
  seconds >= 0 && seconds * 1000 <= MAX_PEER_TIMEOUT_MS ? Math.ceil(seconds * 1000) : undefined,
)
const arg = optional(anything, 'Its argument, or a list of them. `name=value` is a named one.')

const PUBLISH = {
  tgt: required(oneOrMore(text), 'The minions to run it on.'),
  fun: required(text, 'The function.'),
  arg,
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'How to read `tgt`. A minion may not target by pillar.'),
  returner: optional(text, 'Not supported, and must be empty.'),
  timeout: defaulted(timeoutMs, 5, 'How long to wait. A minion that has not answered by then is left out.'),
}

function callOf(fun: string, given: Value | undefined): Call {
  const parsed = typeof given === 'string' ? parseWord(given) : (given ?? null)
  return { fun, ...parseArgumentList(parsed === null ? [] : (sequenceItems(parsed) ?? [parsed])) }
}

/** Trees take an empty dict for a refusal, as Salt gives. The job fails all the same, and says why. */
async function emptyIfDenied(context: Context, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work()
  } catch (error) {
    if (!hasCode(error, 'denied')) throw error
    context.log.error(`the master refused a peer call: ${error.message}`)
    context.fail()
    return new Dict()
  }
}

function gather(args: Args<typeof PUBLISH>, context: Context, shape: (value: Value) => Value): Promise<Value> {
  if (args.returner) throw new BrineError('unsupported', 'a peer call cannot name a returner')
  return emptyIfDenied(context, async () => {
    const target = { target: args.tgt.join(','), targetType: args.tgt_type }
    const results = new Dict()
    const silent: string[] = []
    for (const [minion, result] of await context.peer.publish(callOf(args.fun, args.arg), target, args.timeout)) {
      if (result === undefined) silent.push(minion)
      else results.set(minion, shape(result.value))
    }
    if (silent.length > 0) context.log.warning(`no answer in time to ${args.fun} from ${silent.join(', ')}`)
    return results
  })
}

export const publish = defineFunction({
  name: 'publish.publish',
  summary: "Run a function on other minions, if the master's `peer` allows it, and give each one's result.",
  params: PUBLISH,
  unsupported: ['via_master'],
  examples: ["brine-call publish.publish 'web*' network.ip_addrs"],
  effect: 'writes',
  run: (args, context) => gather(args, context, (value) => value),
})

export const fullData = defineFunction({
  name: 'publish.full_data',
  summary: 'As `publish.publish`, with each result under the key `ret`.',
  params: PUBLISH,
  effect: 'writes',
  run: (args, context) => gather(args, context, (ret) => Dict.of({ ret })),
})

export const runner = defineFunction({
  name: 'publish.runner',
  summary: "Run a runner on the master, if its `peer_run` allows it, and give the runner's result.",
  params: {
    fun: required(text, 'The runner.'),
    arg,
    timeout: defaulted(timeoutMs, 5, 'Has no effect, as in Salt: the call lasts as long as the runner.'),
  },
  examples: ['brine-call publish.runner manage.up'],
  effect: 'writes',
  run: (args, context) =>
    emptyIfDenied(context, async () => {
      const { value, failed } = await context.peer.run(callOf(args.fun, args.arg))
      if (failed) context.fail()
      return value
    }),
})

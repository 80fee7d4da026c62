import type { ClientService } from '../../../modules/api/agent.ts'
import { field } from '../../../modules/extensions/bridge/wire.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { currentUser } from '../../../shared/base/current-user.ts'
import { BrineError, describeError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { anything, dict, either, flag, integer, listOf, oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { compoundOf } from '../../../shared/protocol/compound.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { maskEvent } from '../../../shared/secrets/events.ts'
import { needsCommandLine } from '../../control/access/master-call-rules.ts'
import { CALL_PARAMS, callOf, sendToFleet, TARGET_PARAMS, targetOf } from '../fleet-job.ts'
import { sendToMaster } from '../master-job.ts'
import { acting, type RunnerAccess, type RunnerCaller } from '../runner.ts'
import { callWheel } from '../wheel.ts'
import { endOfLog, eventsAfter } from './event-reads.ts'
import { ReturnQueue } from './return-queue.ts'

const KINDS = oneOf('runner', 'wheel')
const delimiter = optional(text, 'What separates the keys in a target.')
const MATCH = { name: 'CkMinions', params: { tgt: TARGET_PARAMS.tgt, tgt_type: TARGET_PARAMS.tgt_type, delimiter } }
const SEND = {
  name: 'LocalClient',
  params: {
    ...TARGET_PARAMS,
    ...CALL_PARAMS,
    fun: required(either(listOf(text), text), 'The function, or several, each with its list in `arg`.'),
    delimiter,
    metadata: optional(anything, 'What to keep with the job.'),
  },
  unsupported: ['ret', 'jid', 'module_executors', 'executor_opts'],
}

/** Serves `LocalClient`, `RunnerClient`, `WheelClient` and `MasterEvent`. The master holds each request to the caller's rights. */
export class MasterService implements ClientService {
  readonly #queues = new Map<string, ReturnQueue>()

  constructor(
    private readonly caller: RunnerCaller,
    private readonly runners: RunnerAccess,
  ) {}

  get user(): string {
    return this.caller.master.onBehalfOf?.user ?? currentUser()
  }

  hasRunner(name: string): boolean {
    return this.runners.builtIn.has(name)
  }

  async answer(request: string, details: Dict): Promise<Value> {
    const { caller } = this
    const waitMs = (): number => field(details, 'wait', zeroOrMore) * 1000
    switch (request) {
      case 'config':
        return caller.config.opts
      case 'send':
        return this.#send(details)
      case 'match':
        return this.#match(details)
      case 'follow':
        return this.#follow(details)
      case 'take_returns':
        return this.#take(field(details, 'queue', text), waitMs())
      case 'call_on_master':
        return this.#callOnMaster(details)
      case 'start_on_master':
        return this.#startOnMaster(details)
      case 'event_position':
        return endOfLog(caller.master)
      case 'events':
        return eventsAfter(field(details, 'after', integer), waitMs(), caller)
      case 'fire_event': {
        const event = maskEvent(field(details, 'tag', text), field(details, 'data', dict), acting(caller).secrets)
        await caller.master.ask('fireEvent', { depth: caller.depth, ...event })
        return null
      }
      default:
        throw new BrineError('invalid', `Python made an unknown request: ${request}`)
    }
  }

  /** Empty if nothing matched. */
  async #send(details: Dict): Promise<Dict> {
    const args = bind(SEND, [], details)
    const { jid, minions, unknown } = await sendToFleet(fleetCallOf(args), args, this.caller)
    return jid === undefined ? new Dict() : Dict.of({ jid, minions: [...minions], unknown: [...unknown] })
  }

  async #match(details: Dict): Promise<Dict> {
    const args = bind(MATCH, [], details)
    const { minions, unknown } = await this.caller.master.ask('minions', {
      ...targetOf(args),
      delimiter: args.delimiter,
    })
    const connected = minions.filter((each) => each.connected).map(({ id }) => id)
    return Dict.of({ minions: minions.map(({ id }) => id), connected, unknown: [...unknown] })
  }

  async #follow(details: Dict): Promise<null> {
    for (const name of field(details, 'abandoned', listOf(text))) {
      this.#queues.get(name)?.drop()
      this.#queues.delete(name)
    }
    const queue = remember(this.#queues, field(details, 'queue', text), () => new ReturnQueue(this.caller))
    const timeout =
      details.get('timeout') === null ? this.caller.config.options.timeout : field(details, 'timeout', zeroOrMore)
    await queue.follow(field(details, 'jid', text), field(details, 'wait', flag) ? timeout * 1000 : undefined)
    return null
  }

  #take(name: string, waitMs: number): Promise<Dict> {
    const queue = this.#queues.get(name)
    if (queue === undefined)
      throw new BrineError('failed', 'these returns were being read by another process; ask for them again by job id')
    return queue.take(waitMs)
  }

  #startOnMaster(details: Dict): Promise<string> {
    const call = masterCallOf(details)
    if (needsCommandLine(call.fun)) throw new BrineError('unsupported', `${call.fun} cannot run in the background`)
    return sendToMaster(field(details, 'kind', KINDS), call, this.caller, { announced: true })
  }

  /** Gives what Salt has in the event that ends such a call, and whether `return` is the message of an error. */
  async #callOnMaster(details: Dict): Promise<Dict> {
    const kind = field(details, 'kind', KINDS)
    const call = masterCallOf(details)
    const fun_args = [...call.positional, ...(call.named.size > 0 ? [call.named] : [])]
    const record = Dict.of({ fun: `${kind}.${call.fun}`, jid: nextJid(), user: this.user, fun_args })
    try {
      const { value, status, withheld } =
        kind === 'wheel'
          ? { value: await callWheel(call, this.caller.master), status: Exit.success, withheld: undefined }
          : await this.runners.call(call, this.caller)
      if (withheld !== undefined) throw new BrineError('denied', withheld)
      return record.update(Dict.of({ return: value, success: status === Exit.success, threw: false }))
    } catch (error) {
      if (hasCode(error, 'denied') || hasCode(error, 'unavailable')) throw error
      return record.update(Dict.of({ return: describeError(error), success: false, threw: true }))
    }
  }
}

function fleetCallOf({ fun, arg, kwarg }: Args<typeof SEND.params>): Call {
  if (typeof fun === 'string') return callOf(fun, { arg, kwarg })
  const lists = arg.flatMap((each: Value) => (Array.isArray(each) ? [each] : []))
  if (fun.length < 2 || kwarg.size > 0 || lists.length < arg.length || lists.length !== fun.length)
    throw new BrineError('invalid', "a list of functions takes two or more, a list in 'arg' for each, and no 'kwarg'")
  return compoundOf(fun.map((name, index) => callOf(name, { arg: lists[index] ?? [], kwarg })))
}

function masterCallOf(details: Dict): Call {
  const given = { arg: field(details, 'arg', listOf(anything)), kwarg: field(details, 'kwarg', dict) }
  return callOf(field(details, 'fun', text), given, 'parsed')
}

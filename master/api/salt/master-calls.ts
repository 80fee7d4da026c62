import { HTTPException } from 'hono/http-exception'
import { pause } from '../../../shared/async/bell.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { BrineError, describeError, messageOf } from '../../../shared/errors/brine-error.ts'
import { bind } from '../../../shared/params/bind.ts'
import { defaulted, keywords, optional, type Params } from '../../../shared/params/params.ts'
import { flag } from '../../../shared/params/types.ts'
import { type Call, encodeArguments } from '../../../shared/protocol/job.ts'
import { MAX_EVENT_BYTES } from '../../../shared/protocol/limits.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { encodeValue } from '../../../shared/values/codec.ts'
import { isTruthy } from '../../../shared/values/compare.ts'
import type { Plain } from '../../../shared/values/convert.ts'
import { Dict } from '../../../shared/values/dict.ts'
import type { Value } from '../../../shared/values/value.ts'
import { apiUser, type Power } from '../../access/external-auth.ts'
import { argumentList } from '../../jobs/shown-arguments.ts'
import { MasterClient } from '../../operator/client.ts'
import { callWheel } from '../../orchestration/wheel.ts'
import { callRunner } from '../../runners/call.ts'
import type { Caller } from '../../runners/runner.ts'
import type { Session } from '../http/exchange.ts'
import { callFrom, LOW_CALL_PARAMS } from './arguments.ts'
import { PastRuns } from './past-runs.ts'

/** A call of a runner or a wheel function. */
export interface MasterCall extends Call {
  readonly power: Power
  readonly timeout?: number
  readonly fullReturn?: boolean
}

/** `data` is what Salt's events hold. It gains `return` and `success` at the end. */
interface Run {
  readonly tag: string
  readonly jid: string
  readonly data: Dict
}

const PARAMS = {
  ...LOW_CALL_PARAMS,
  timeout: optional(positive, 'Seconds to wait for the result.'),
  full_return: defaulted(flag, false, 'Give the whole event, and not only the result.'),
  more: keywords('More keyword arguments.'),
} satisfies Params

const MAX_IN_BACKGROUND = 100

export function readMasterCall(power: Power, low: Dict): MasterCall {
  const { fun, arg, kwarg, timeout, full_return, more } = bind({ name: `the client ${power}`, params: PARAMS }, [], low)
  return { ...callFrom(fun, arg, more.update(kwarg), 'parsed'), power, timeout, fullReturn: full_return }
}

/** Runs runners and wheel functions, in this process, for users of the API. */
export class MasterCalls {
  readonly #pastRuns: PastRuns
  #lastJid = '0'
  #inBackground = 0

  constructor(private readonly own: Caller) {
    this.#pastRuns = new PastRuns(own)
  }

  authorize(call: MasterCall, { name, permissions }: Session): void {
    const { power, fun } = call
    if (!permissions.mayCall(power, call)) {
      const message = `external_auth does not let ${apiUser(name)} call the ${power} function ${JSON.stringify(fun)}, or not with these arguments`
      this.own.log.warning(`refused ${apiUser(name)}: ${message}`)
      throw new BrineError('denied', message)
    }
    if (power === 'runner' && fun.startsWith('api.'))
      throw new BrineError('denied', 'users and tokens are managed only with brine-run, on a master')
    if (power === 'runner' && fun === 'state.event') throw new BrineError('unsupported', 'for events, use GET /events')
  }

  /** The result alone, with no event fired: for routes that only read, or whose result is a secret. */
  async value(call: MasterCall, session: Session): Promise<Value> {
    return (await this.#call(call, session)).value
  }

  /** For the clients `runner` and `wheel`. */
  async answer(call: MasterCall, session: Session): Promise<Plain> {
    const run = this.#newRun(call, session)
    const { tag, data } = run
    await within(call.timeout, this.#perform(run, call, session))
    await session.recheck()
    if (call.power === 'wheel') return { tag, data: data.set('tag', tag) }
    return call.fullReturn ? { tag: `${tag}/ret`, data } : (data.get('return') ?? null)
  }

  /** For their `_async` forms. The result is kept for `jobs.lookup_jid`. */
  async start(call: MasterCall, session: Session): Promise<Plain> {
    if (this.#inBackground >= MAX_IN_BACKGROUND)
      throw new BrineError('unavailable', `${MAX_IN_BACKGROUND} calls are running in the background already`)
    const run = this.#newRun(call, session)
    const { tag, jid, data } = run
    await this.#pastRuns.keep(jid, data)
    this.#inBackground++
    void this.#perform(run, call, session)
      .catch((error: unknown) => this.own.log.warning(`${call.fun} (${jid}) failed: ${describeError(error)}`))
      .then(() => this.#pastRuns.keep(jid, data))
      .finally(() => this.#inBackground--)
    return { tag, jid }
  }

  #newRun(call: MasterCall, { name }: Session): Run {
    const { power, fun } = call
    const jid = nextJid(this.#lastJid)
    this.#lastJid = jid
    const fun_args = argumentList(encodeArguments(call), this.own.config.options.secret_keys)
    const data = Dict.of({ fun: `${power}.${fun}`, jid, user: apiUser(name), fun_args })
    return { jid, data, tag: `salt/${power === 'runner' ? 'run' : 'wheel'}/${jid}` }
  }

  async #perform(run: Run, call: MasterCall, session: Session): Promise<void> {
    try {
      await this.#announce('new', run, call)
      const { value, status } = await this.#call(call, session)
      run.data.set('return', value).set('success', status === Exit.success)
    } catch (error) {
      run.data.set('return', messageOf(error)).set('success', false)
      throw error
    } finally {
      await this.#announce('ret', run, call)
    }
  }

  async #call(call: MasterCall, session: Session): Promise<{ value: Value; status: number }> {
    this.authorize(call, session)
    const delegate = new MasterClient(this.own.config.paths, { name: session.name, delegated: true })
    if (call.power === 'wheel') return { value: await callWheel(call, delegate), status: Exit.success }
    // The runners of the history have only their caller's rights: `@jobs` shows, cancels and retries no more than that.
    const master = call.fun.startsWith('jobs.') ? session.master : delegate
    try {
      return await callRunner(call, { ...this.own, master })
    } catch (error) {
      const isMissing = error instanceof BrineError && error.code === 'not_found'
      const value = isMissing ? await this.#pastRuns.lookUp(call, apiUser(session.name)) : undefined
      if (value === undefined) throw error
      return { value, status: Exit.success }
    }
  }

  async #announce(stage: 'new' | 'ret', { tag, data }: Run, { fun, named }: MasterCall): Promise<void> {
    // A reactor may act on these events, and a dry run must set nothing off.
    if (isTruthy(named.get('test'))) return
    const told = data.copy()
    // A key that was generated is for the caller alone.
    if (fun.startsWith('key.gen') || encodeValue(told).length > MAX_EVENT_BYTES) told.delete('return')
    await this.own.master
      .ask('fireEvent', { tag: `${tag}/${stage}`, data: encodeValue(told) })
      .catch((error: unknown) => this.own.log.warning(`cannot fire ${tag}/${stage}: ${messageOf(error)}`))
  }
}

async function within(seconds: number | undefined, work: Promise<void>): Promise<void> {
  if (seconds === undefined) return work
  const done = new AbortController()
  const late = pause(seconds * 1000, done.signal).then(() => true)
  if (await Promise.race([work, late]).finally(() => done.abort()))
    throw new HTTPException(504, { message: `there is no result after ${seconds} s; the call goes on` })
}

import { HTTPException } from 'hono/http-exception'
import { pause } from '../../../shared/base/async/wait.ts'
import { describeError, hasCode, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, keywords, optional, type Params } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { repr } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { type Call, encodeArguments } from '../../../shared/protocol/job.ts'
import { MAX_EVENT_BYTES } from '../../../shared/protocol/limits.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { callOf } from '../../automation/fleet-job.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { callRunner } from '../../automation/runners/call.ts'
import { RUNNERS } from '../../automation/runners/catalog.ts'
import { screenRunnerTarget } from '../../automation/runners/screen-target.ts'
import { callWheel } from '../../automation/wheel.ts'
import { authorizeMasterCall } from '../../control/access/master-call-rules.ts'
import type { MasterCallKind } from '../../control/access/permissions.ts'
import { READING_SECRETS } from '../../control/access/reach.ts'
import { MasterClient } from '../../control/client/client.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { Session } from '../http/exchange.ts'
import { PerUserLimit } from '../http/per-user-limit.ts'
import { LOW_CALL_PARAMS } from './fleet-call.ts'
import { PastRuns } from './past-runs.ts'

/** A call of a runner or a wheel function. */
export interface MasterCall extends Call {
  readonly kind: MasterCallKind
  readonly timeout?: number
  readonly fullReturn?: boolean
}

/** `data` is what Salt's events hold. It gains `return` and `success` at the end. */
interface Run {
  readonly tag: string
  readonly jid: string
  readonly data: Dict
  /** Why the result has masks in the place of data. */
  withheld?: string
}

const PARAMS = {
  ...LOW_CALL_PARAMS,
  timeout: optional(positive, 'Seconds to wait for the result.'),
  full_return: defaulted(flag, false, 'Give the whole event, and not only the result.'),
  more: keywords('More keyword arguments.'),
} satisfies Params

/** A call cannot be stopped, so this counts those that nobody waits for any more too. */
const MAX_CALLS_PER_USER = 100

export function readMasterCall(kind: MasterCallKind, low: Dict): MasterCall {
  const { fun, arg, kwarg, timeout, full_return, more } = bind({ name: `the client ${kind}`, params: PARAMS }, [], low)
  return { ...callOf(fun, { arg, kwarg: more.update(kwarg) }, 'parsed'), kind, timeout, fullReturn: full_return }
}

/** Runs runners and wheel functions, in this process, for users of the API. */
export class MasterCalls {
  readonly #pastRuns: PastRuns
  readonly #underWay = new PerUserLimit(MAX_CALLS_PER_USER, 'runner and wheel calls under way')
  #lastJid = '0'

  constructor(private readonly own: RunnerCaller) {
    this.#pastRuns = new PastRuns(own)
  }

  authorize(call: MasterCall, session: Session): void {
    try {
      authorizeMasterCall(call.kind, call, session.user, session.permissions)
      if (call.kind === 'runner') screenRunnerTarget(call, session.permissions, this.own.config.options.nodegroups)
    } catch (error) {
      if (hasCode(error, 'denied')) this.own.log.warning(`refused ${session.user}: ${error.message}`)
      throw error
    }
  }

  /** The result alone, with no event fired: for routes that only read, or whose result is a secret. */
  async value(call: MasterCall, session: Session): Promise<Value> {
    return (await this.#call(call, session)).value
  }

  /** For the clients `runner` and `wheel`. */
  async answer(call: MasterCall, session: Session): Promise<{ entry: Plain; withheld?: string }> {
    const run = this.#newRun(call, session)
    const { tag, data } = run
    const release = this.#underWay.take(session.user)
    await within(call.timeout, this.#perform(run, call, session).finally(release))
    await session.recheck()
    if (call.kind === 'wheel') return { entry: { tag, data: data.set('tag', tag) } }
    return {
      entry: call.fullReturn ? { tag: `${tag}/ret`, data } : (data.get('return') ?? null),
      withheld: run.withheld,
    }
  }

  /** For their `_async` forms. The result is kept for `jobs.lookup_jid`. */
  async start(call: MasterCall, session: Session): Promise<Plain> {
    const run = this.#newRun(call, session)
    const { tag, jid, data } = run
    const keep = (): Promise<void> => this.#pastRuns.keep(jid, data)
    const release = this.#underWay.take(session.user)
    const begun = keep()
    void begun
      .then(() => this.#perform(run, call, session, keep))
      .catch((error: unknown) => this.own.log.warning(`${call.fun} (${jid}) failed: ${describeError(error)}`))
      .finally(release)
    await begun
    return { tag, jid }
  }

  #newRun(call: MasterCall, { user }: Session): Run {
    const { kind, fun } = call
    const jid = nextJid(this.#lastJid)
    this.#lastJid = jid
    const named = call.named.copy()
    // It is where an orchestration is passed its secrets, whatever their keys.
    named.delete('pillar')
    const fun_args = argumentList(
      { fun, args: encodeArguments({ ...call, named }) },
      this.own.config.options.secret_keys,
    )
    const data = Dict.of({ fun: `${kind}.${fun}`, jid, user, fun_args })
    return { jid, data, tag: `salt/${kind === 'runner' ? 'run' : 'wheel'}/${jid}` }
  }

  /** `keep` comes before the last event, so that whoever has seen that can look the result up. */
  async #perform(run: Run, call: MasterCall, session: Session, keep = async () => {}): Promise<void> {
    try {
      await this.#announce('new', run, call)
      const { value, status, withheld } = await this.#call(call, session)
      run.withheld = withheld
      run.data.set('return', value).set('success', status === Exit.success)
      if (withheld !== undefined) run.data.set('error', withheld)
    } catch (error) {
      run.data.set('return', messageOf(error)).set('success', false)
      throw error
    } finally {
      await keep().finally(() => this.#announce('ret', run, call))
    }
  }

  async #call(call: MasterCall, session: Session): Promise<{ value: Value; status: number; withheld?: string }> {
    this.authorize(call, session)
    const { user, permissions } = session
    const delegate = new MasterClient(this.own.config.paths, { user, groups: permissions.groups, delegated: true })
    if (call.kind === 'wheel') return { value: await callWheel(call, delegate), status: Exit.success }
    // The runners of the history have only their caller's rights: `@jobs` shows, cancels and retries no more than that.
    const master = call.fun.startsWith('jobs.') ? session.master : delegate
    try {
      return await callRunner(call, { ...this.own, master, program: { mayUnmask: this.#mayUnmask(session) } })
    } catch (error) {
      const isMissing = hasCode(error, 'not_found')
      const value = isMissing ? await this.#pastRuns.lookUp(call, session.user) : undefined
      if (value === undefined) throw error
      return { value, status: Exit.success }
    }
  }

  /** A runner may reach any minion. */
  #mayUnmask({ permissions }: Session): boolean {
    const outright = ({ fun, named }: Call): Call => ({
      fun: 'salt.execute',
      positional: ['*', fun],
      named: Dict.of({ kwarg: named }),
    })
    return READING_SECRETS.some(
      (call) =>
        permissions.grants.some((grant) => grant.target === '*' && grant.allows(call)) ||
        permissions.mayCall('runner', outright(call)),
    )
  }

  async #announce(stage: 'new' | 'ret', { tag, data }: Run, call: MasterCall): Promise<void> {
    // A reactor may act on these events, and a dry run must set nothing off.
    if (flag.read(call.named.get('test') ?? false)) return
    const told = data.copy()
    if (isForCallerAlone(call) || encodeValue(told).length > MAX_EVENT_BYTES) told.delete('return')
    await this.own.master
      .ask('fireEvent', { tag: `${tag}/${stage}`, data: encodeValue(told) })
      .catch((error: unknown) => this.own.log.warning(`cannot fire ${tag}/${stage}: ${messageOf(error)}`))
  }
}

/** Whether the result may hold a key that was generated, or the real value of a secret, as a custom runner's may. */
function isForCallerAlone({ kind, fun, positional, named }: MasterCall): boolean {
  if (kind === 'runner' && !RUNNERS.has(fun)) return true
  return (
    /^(key\.gen|jobs\.|salt\.|mine\.|cache\.|config\.|survey\.|pillar\.show_|state\.\w+_show_sls)/.test(fun) ||
    repr([...positional, named]).includes('unmask')
  )
}

async function within(seconds: number | undefined, work: Promise<void>): Promise<void> {
  if (seconds === undefined) return work
  const done = new AbortController()
  const late = pause(seconds * 1000, done.signal).then(() => true)
  if (await Promise.race([work, late]).finally(() => done.abort()))
    throw new HTTPException(504, { message: `there is no result after ${seconds} s; the call goes on` })
}

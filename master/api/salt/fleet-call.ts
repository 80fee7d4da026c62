import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { naturalFormat } from '../../../shared/cli/printer.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { warningsOfPayload } from '../../../shared/protocol/payload.ts'
import { isStateRun } from '../../../shared/secrets/unmask.ts'
import { CHECK_PARAMS, callOf, rolloutOf, TARGET_PARAMS, targetOf } from '../../automation/fleet-job.ts'
import { submit } from '../../control/client/jobs.ts'
import type { Submission } from '../../control/protocol/messages.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { Outcome } from '../../core/store.ts'
import { ProgramResults, shownResult } from '../../display/outcomes.ts'
import type { Session } from '../http/exchange.ts'

const MAX_NAME_LENGTH = 255

/** A refusal puts it in the log. */
const functionName = refine(text, `a name of up to ${MAX_NAME_LENGTH} characters`, (name) =>
  name.length <= MAX_NAME_LENGTH ? name : undefined,
)

export const LOW_CALL_PARAMS = {
  fun: required(functionName, 'The function.'),
  arg: defaulted(oneOrMore(anything), [], 'Its arguments.'),
  kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
} satisfies Params

const withoutEffect = optional(anything, 'Brine has no need of it.')

const PARAMS = {
  ...LOW_CALL_PARAMS,
  ...TARGET_PARAMS,
  ...CHECK_PARAMS,
  delimiter: optional(text, 'What separates the keys in a target.'),
  full_return: defaulted(flag, false, 'Give the return code and the job id beside each result.'),
  failhard: defaulted(flag, false, 'Start no more minions after the first failure.'),
  ...{ gather_job_timeout: withoutEffect, expect_minions: withoutEffect, listen: withoutEffect },
} satisfies Params

const UNSUPPORTED = ['ret', 'ret_config', 'ret_kwargs', 'jid', 'metadata', 'raw', 'module_executors', 'executor_opts']
const OLD_NAMES = new Map<Value, string>([
  ['expr_form', 'tgt_type'],
  ['sub', 'subset'],
])
const CLIENT_DEFAULTS = new Map([
  ['local_batch', Dict.of({ batch: '10%' })],
  ['local_subset', Dict.of({ subset: 3 })],
])

/** A job that one of the `local` clients asks for. */
export class FleetCall {
  readonly #args: Args<typeof PARAMS>
  readonly submission: Submission
  readonly #results = new ProgramResults()
  /** Why a health check ended the rollout, once the results are in. */
  stopped: string | undefined

  constructor(
    client: string,
    low: Dict,
    private readonly session: Session,
    private readonly options: MasterOptions,
    reading: 'parsed' | 'literal' = 'literal',
  ) {
    const fields = new Dict().update(CLIENT_DEFAULTS.get(client) ?? [])
    // Clients send these for what their user left out.
    for (const [name, value] of low) if (value !== null && value !== '') fields.set(OLD_NAMES.get(name) ?? name, value)
    if (fields.get('raw') === false) fields.delete('raw')
    this.#args = bind({ name: `the client ${client}`, params: PARAMS, unsupported: UNSUPPORTED }, [], fields)
    const { fun, arg, kwarg, delimiter, timeout, subset, batch, batch_wait = 0, failhard } = this.#args
    // A limit that could stop nothing must not look as if it protected the fleet.
    if (batch === undefined && (failhard || batch_wait > 0))
      throw new BrineError('invalid', "'failhard' and 'batch_wait' need 'batch', or the client local_batch")
    this.submission = {
      ...targetOf(this.#args),
      ...{ fun, delimiter, subset },
      args: encodeArguments(callOf(fun, { arg, kwarg }, reading)),
      ttlMs: timeout && timeout * 1000,
      rollout: rolloutOf({ ...this.#args, limits: failhard ? { maxFailures: { count: 0 } } : undefined }),
    }
  }

  /** Why the results have masks in the place of data, if they have. */
  get withheld(): string | undefined {
    return this.#results.whyWithheld
  }

  /** Empty if nothing matched. */
  async send(): Promise<{ jid?: string; minions?: readonly string[] }> {
    const { jid, minions } = await submit(this.submission, this.session.master)
    return jid === undefined ? {} : { jid, minions }
  }

  async results(signal: AbortSignal): Promise<Plain> {
    const outcomes = (await this.#outcomes(signal)).sort((a, b) => (a.minion < b.minion ? -1 : 1))
    const show = (outcome: Outcome): Plain => (this.#args.full_return ? this.#record(outcome) : this.#resultOf(outcome))
    return new Map(outcomes.map((outcome) => [outcome.minion, show(outcome)]))
  }

  /** In the order that they ended. As in Salt, `full_return` makes no difference. */
  async eachResult(signal: AbortSignal): Promise<Plain[]> {
    return (await this.#outcomes(signal)).map((outcome) => new Dict([[outcome.minion, this.#resultOf(outcome)]]))
  }

  async #outcomes(signal: AbortSignal): Promise<Outcome[]> {
    const { jid } = await this.send()
    if (jid === undefined) return []
    const patienceMs = (this.#args.timeout ?? this.options.timeout) * 1000
    const outcomes: Outcome[] = []
    const following = { jid, patienceMs, unmask: !isStateRun(this.#args.fun) }
    for await (const page of this.session.master.stream('follow', following, signal)) outcomes.push(...page)
    // A job may take hours.
    await this.session.recheck()
    const stop = this.#args.check === undefined ? undefined : (await this.session.master.ask('job', { jid })).stop
    this.stopped = stop && `the rollout stopped: ${stop.reason}`
    return outcomes
  }

  /** Unlike Salt's, it tells a minion that was silent from one that returned False. */
  #record(outcome: Outcome): Plain {
    const { jid, retcode, status, payload } = outcome
    const record = { ret: this.#resultOf(outcome), retcode: retcode ?? 1, jid }
    if (payload === null) return { ...record, status, comment: shownResult(outcome) }
    const warnings = warningsOfPayload(payload)
    return {
      ...record,
      out: naturalFormat(this.#args.fun) === 'highstate' ? 'highstate' : undefined,
      warnings: warnings.length > 0 ? warnings : undefined,
    }
  }

  #resultOf(outcome: Outcome): Value {
    if (outcome.payload === null) return false
    return isStateRun(this.#args.fun) ? shownResult(outcome) : this.#results.of(outcome)
  }
}

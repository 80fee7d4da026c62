import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { count, zeroOrMore } from '../../shared/config/common-options.ts'
import { dumpJson } from '../../shared/data/json/dump.ts'
import { type Args, defaulted, optional, type Params, required } from '../../shared/data/params/params.ts'
import {
  anything,
  dict,
  either,
  listOf,
  nonEmptyText,
  oneOf,
  oneOrMore,
  refine,
  text,
} from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { refuseGrowth } from '../../shared/data/yaml/growth.ts'
import { type Call, encodeArguments } from '../../shared/protocol/job.ts'
import { TARGET_TYPES, type TargetExpression } from '../../shared/targeting/target-types.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import { submit } from '../control/client/jobs.ts'
import type { Response, RolloutRequest } from '../control/protocol/messages.ts'
import { isZero, readAmount } from '../core/jobs/amount.ts'
import type { RolloutStop } from '../core/jobs/batches.ts'
import type { JobCause, Outcome } from '../core/store.ts'
import { needsRealValues } from './results.ts'
import type { RunnerCaller } from './runner.ts'

const MAX_WORD_GROWTH = 4

const amount = refine(text, 'a count, or a percentage such as 25%', (written) => {
  const size = readAmount(written)
  return size === undefined || isZero(size) ? undefined : size
})

/** How orchestrations, reactions and the schedule say where a job goes. */
export const TARGET_PARAMS = {
  tgt: required(oneOrMore(text), 'The minions.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  timeout: optional(
    zeroOrMore,
    "Seconds to wait for a minion that is not connected; the master's `timeout` if left out.",
  ),
  batch: optional(amount, 'Run on this many minions at a time.'),
  subset: optional(count, 'Run on only this many of the minions, picked at random.'),
} satisfies Params

/** The health check of a rollout. */
export const CHECK_PARAMS = {
  check: optional(nonEmptyText, 'With `batch`, a function that must succeed on each batch before the next one starts.'),
  check_arg: optional(oneOrMore(anything), "The check's positional arguments."),
  check_kwarg: optional(dict, 'Its keyword arguments.'),
  batch_wait: optional(
    zeroOrMore,
    "Seconds to wait after a minion has ended, before starting another or the batch's check.",
  ),
} satisfies Params

const words = refine(text, 'words', (line) => line.split(/\s+/).filter(Boolean))

export const CALL_PARAMS = {
  arg: defaulted(either(listOf(anything), words), [], "The function's arguments. `name=value` is a keyword."),
  kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
} satisfies Params

export interface Dispatch extends Args<typeof TARGET_PARAMS>, Partial<Args<typeof CHECK_PARAMS>> {
  /** What separates the keys in a target, if not a colon. */
  readonly delimiter?: string
  readonly metadata?: Value
  /** With `batch`, when to start no more. */
  readonly limits?: Pick<RolloutRequest, 'maxFailures' | 'mayFail' | 'absenceFails' | 'falseFails'>
}

/**
 * As in Salt, `name=value` among the arguments, and a dict marked `__kwarg__`, are keywords. Any other text stays text,
 * unless `reading` is `parsed`: then it is read as on the command line.
 */
export function callOf(
  fun: string,
  { arg, kwarg }: Args<typeof CALL_PARAMS>,
  reading: 'parsed' | 'literal' = 'literal',
): Call {
  const positional: Value[] = []
  const named = new Dict()
  for (const each of arg) {
    if (each instanceof Dict && each.get('__kwarg__') === true) named.update(each)
    else if (typeof each !== 'string') positional.push(each)
    else {
      const word = parseArguments([each])
      const values = reading === 'parsed' ? word.positional : word.positional.map(() => each)
      refuseGrowth([...values, word.named], MAX_WORD_GROWTH * (each.length + 1))
      positional.push(...values)
      named.update(word.named)
    }
  }
  named.update(kwarg).delete('__kwarg__')
  return { fun, positional, named }
}

export function targetOf({ tgt, tgt_type }: Pick<Dispatch, 'tgt' | 'tgt_type'>): TargetExpression {
  if (tgt_type === 'compound') return { target: tgt.join(' '), targetType: tgt_type }
  return { target: tgt.join(), targetType: tgt_type === 'glob' && tgt.length !== 1 ? 'list' : tgt_type }
}

/** Undefined for a job that goes to all its minions at once. */
export function rolloutOf(dispatch: Dispatch, secrets?: RunnerCaller['secrets']): RolloutRequest | undefined {
  const { batch, batch_wait = 0, limits, check: fun, check_arg, check_kwarg } = dispatch
  if (fun === undefined && (check_arg ?? check_kwarg) !== undefined)
    throw new BrineError('invalid', "'check_arg' and 'check_kwarg' need 'check'")
  // A check that could stop nothing must not look as if it protected the fleet.
  if (batch === undefined && (fun !== undefined || batch_wait > 0))
    throw new BrineError('invalid', "'check' and 'batch_wait' need 'batch'")
  const call = { fun: fun ?? '', positional: check_arg ?? [], named: check_kwarg ?? new Dict() }
  const check = fun === undefined ? undefined : { fun, args: encodeArguments(secrets?.markArguments(call) ?? call) }
  return (
    batch && { window: batch, ...limits, ...(batch_wait > 0 && { waitMs: batch_wait * 1000 }), ...(check && { check }) }
  )
}

export function causeOf(depth: number): JobCause | undefined {
  return depth === 0 ? undefined : { depth }
}

export function sendToFleet(
  call: Call,
  dispatch: Dispatch,
  { master, depth, secrets, snapshot, job }: RunnerCaller,
): Promise<Response<'submit'>> {
  job?.cancelled.throwIfAborted()
  const { timeout, subset, metadata } = dispatch
  const submission = {
    ...targetOf(dispatch),
    ...(dispatch.delimiter !== undefined && { delimiter: dispatch.delimiter }),
    fun: call.fun,
    args: encodeArguments(secrets?.markArguments(call) ?? call),
    ttlMs: timeout && timeout * 1000,
    rollout: rolloutOf(dispatch, secrets),
    subset,
    metadata: metadata === undefined ? undefined : dumpJson(metadata, { portable: true }),
    cause: causeOf(depth),
    snapshot,
  }
  return submit(submission, master)
}

/**
 * Gives one outcome for each minion, as they end. One that is named outright but has no key counts as absent. `onStop` is
 * called at the end if a health check has stopped the rollout.
 */
export async function* runOnFleet(
  call: Call,
  dispatch: Dispatch,
  caller: RunnerCaller,
  onStop?: (stop: RolloutStop) => void,
): AsyncGenerator<Outcome> {
  const { jid, unknown } = await sendToFleet(call, dispatch, caller)
  for (const minion of unknown)
    yield { jid: jid ?? '', minion, status: 'expired', held: false, retcode: null, finishedAt: null, payload: null }
  const patienceMs = (dispatch.timeout ?? caller.config.options.timeout) * 1000
  if (jid === undefined) return
  yield* outcomesAcrossRestarts(jid, patienceMs, caller.master, { unmask: needsRealValues(call.fun, caller) })
  const stop = dispatch.check === undefined ? undefined : (await caller.master.ask('job', { jid })).stop
  if (stop !== undefined) onStop?.(stop)
}

import type { Context } from '../../../modules/api/context.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { type Applied, blocked, change, type Outcome } from '../../../states/api/plan.ts'
import { defineState, type OpaqueState, type StateFunction } from '../../../states/api/state.ts'
import { APPLY_PARAMS, names } from '../../../states/commands/params.ts'
import { ownArguments } from '../../../states/run/arguments.ts'
import type { RolloutStop } from '../../core/jobs/batches.ts'
import { notableStates } from '../../display/notable-states.ts'
import { realResult, shownResult } from '../../display/outcomes.ts'
import { CALL_PARAMS, CHECK_PARAMS, callOf, runOnFleet, TARGET_PARAMS, targetOf } from '../fleet-job.ts'
import { unwrapPrinted } from '../printed-arguments.ts'
import type { RunnerCaller } from '../runner.ts'

const JOB_PARAMS = {
  ...TARGET_PARAMS,
  ...CHECK_PARAMS,
  expect_minions: defaulted(flag, true, 'Fail for a minion that is not connected.'),
  fail_minions: defaulted(names, [], 'Minions that may fail without failing this state.'),
  failhard: optional(flag, 'With `batch`, start no more minions once more have failed than this state allows.'),
} satisfies Params

const { saltenv, pillarenv, pillar, exclude, queue, concurrent, revision } = APPLY_PARAMS

const STATE_PARAMS = {
  ...JOB_PARAMS,
  name: required(text, 'Only a label.'),
  highstate: optional(flag, 'Run a highstate.'),
  top: optional(text, 'Run a highstate from this top file.'),
  sls: optional(names, 'Apply these SLS files.'),
  test: optional(flag, 'Send a dry run, even if the orchestration is a real one.'),
  allow_fail: defaulted(integer, 0, 'How many minions may fail without failing this state.'),
  ...{ saltenv, pillarenv, pillar, exclude, queue, concurrent, revision },
} satisfies Params

const FUNCTION_PARAMS = {
  ...JOB_PARAMS,
  ...CALL_PARAMS,
  name: required(text, 'The function.'),
  fail_function: optional(
    text,
    "A function, run on the master, that is given a minion's result and says if it is good.",
  ),
} satisfies Params

const UNSUPPORTED = ['ssh', 'roster', 'ret', 'ret_config', 'ret_kwargs']

interface Reply {
  readonly minion: string
  /** Its result as it is shown, or why there is none. */
  readonly value: Value
  real(): Value
  readonly failed: boolean
}

export function onMinions(caller: RunnerCaller): Record<string, StateFunction> {
  // Opaque, because the only way to predict a minion's changes is to send it a dry run, which a real run must not wait for.
  const state: OpaqueState = {
    name: 'salt.state',
    summary: 'Apply states on minions.',
    params: STATE_PARAMS,
    unsupported: UNSUPPORTED,
    run(low, context) {
      const signature = { ...state, params: STATE_PARAMS }
      return applyStates(
        bind(signature, [], ownArguments(state, low), () => {}),
        context,
        caller,
      )
    },
  }
  const fun = defineState({
    name: 'salt.function',
    summary: 'Run a function on minions.',
    params: FUNCTION_PARAMS,
    unsupported: UNSUPPORTED,
    async plan(args) {
      const { minions } = await caller.master.ask('minions', targetOf(args))
      if (minions.length === 0) return blocked(`No minions responded: ${noMatch(args)}`)
      return change({
        comment: `Function ${args.name} would be executed on target ${args.tgt.join()}`,
        changes: {},
        apply: ({ context }) => runFunction(args, context, caller),
      })
    },
  })
  return { state, fun }
}

async function applyStates(args: Args<typeof STATE_PARAMS>, context: Context, caller: RunnerCaller): Promise<Outcome> {
  const test = isTruthy(context.opts.get('test')) || args.test
  // A dry run changes nothing that a check could judge, and the check itself would be a real job.
  const dispatch = test ? { ...args, check: undefined, check_arg: undefined, check_kwarg: undefined } : args
  const { replies, stopped } = await gather(
    stateCall(args, test),
    dispatch,
    { allowed: args.allow_fail },
    context,
    caller,
  )
  if (replies.length === 0 && args.expect_minions)
    return { result: false, comment: `No minions returned: ${noMatch(args)}` }

  const isNotable = ({ failed, value }: Reply): boolean => failed || (notableStates(value) ?? []).length > 0
  const notable = replies.filter(isNotable)
  const changes = notable.length > 0 ? { out: 'highstate', ret: byMinion(notable) } : {}
  const failures = replies.filter(({ minion, failed }) => failed && !args.fail_minions.includes(minion))
  if (stopped !== undefined) return { result: false, changes, comment: stopped }
  if (failures.length > args.allow_fail) {
    const details = failures.flatMap(({ minion, value }) =>
      value instanceof Dict ? [] : `${minion}: ${[value].flat().map(str).join('; ').split('\n', 1)}`,
    )
    return { result: false, changes, comment: [`Run failed on minions: ${idsOf(failures)}`, ...details].join('\n') }
  }
  return { result: test && notable.length > 0 ? null : true, changes, comment: successComment(replies, notable) }
}

function successComment(replies: readonly Reply[], notable: readonly Reply[]): string {
  const touched = new Set(notable)
  const groups = {
    Updating: notable.filter(({ failed }) => !failed),
    'No changes made to': replies.filter((reply) => !touched.has(reply)),
    'Failure is allowed on': replies.filter(({ failed }) => failed),
  }
  const sentences = Object.entries(groups).flatMap(([start, group]) =>
    group.length > 0 ? `${start} ${idsOf(group)}.` : [],
  )
  return ['States ran successfully.', ...sentences].join(' ')
}

function stateCall(args: Args<typeof STATE_PARAMS>, test: boolean | undefined): Call {
  const { highstate, top, sls, pillar, pillarenv, saltenv, exclude, queue, concurrent, revision } = args
  const named = Dict.of({
    test,
    pillar,
    pillarenv,
    saltenv,
    exclude,
    queue,
    revision,
    concurrent: concurrent || undefined,
  })
  if (highstate) return { fun: 'state.highstate', positional: [], named }
  if (top) return { fun: 'state.top', positional: [top], named }
  if (sls?.length) return { fun: 'state.sls', positional: [sls.join()], named }
  throw new BrineError('invalid', 'No highstate or sls specified, no execution made')
}

async function runFunction(
  args: Args<typeof FUNCTION_PARAMS>,
  context: Context,
  caller: RunnerCaller,
): Promise<Applied> {
  const { name, fail_function, fail_minions } = args
  const call = unwrapPrinted(callOf(name, args))
  const { replies, stopped } = await gather(call, args, { allowed: 0, falseFails: true }, context, caller)
  if (replies.length === 0) return { failed: true, comment: 'No minions responded' }
  if (stopped !== undefined) return { failed: true, changes: { ret: byMinion(replies) }, comment: stopped }
  const failures: Reply[] = []
  for (const reply of replies.filter(({ minion }) => !fail_minions.includes(minion))) {
    const isGood = async () =>
      fail_function === undefined || isTruthy(await context.call(fail_function, [reply.real()]))
    if (reply.failed || reply.value === false || !(await isGood())) failures.push(reply)
  }
  const failed = failures.length > 0
  const headline = failed
    ? `Running function ${name} failed on minions: ${idsOf(failures)}`
    : 'Function ran successfully.'
  return {
    failed,
    changes: { ret: byMinion(replies) },
    comment: `${headline} Function ${name} ran on ${idsOf(replies)}.`,
  }
}

async function gather(
  call: Call,
  args: Args<typeof JOB_PARAMS>,
  { allowed, falseFails }: { allowed: number; falseFails?: boolean },
  { opts }: Context,
  caller: RunnerCaller,
): Promise<{ replies: Reply[]; stopped?: string }> {
  const failhard = args.failhard ?? isTruthy(opts.get('failhard'))
  const maxFailures = { count: Math.max(0, allowed) }
  const limits = failhard
    ? { maxFailures, mayFail: args.fail_minions, absenceFails: args.expect_minions, falseFails }
    : args.check === undefined
      ? undefined
      : { mayFail: args.fail_minions }
  const replies: Reply[] = []
  let stopped: string | undefined
  const onStop = ({ reason }: RolloutStop): void => {
    stopped = `The rollout stopped: ${reason}.`
  }
  for await (const outcome of runOnFleet(call, { ...args, limits }, caller, onStop)) {
    const { minion, status } = outcome
    const absent = status === 'expired' || status === 'queued'
    if (!absent || args.expect_minions)
      replies.push({
        minion,
        value: shownResult(outcome),
        real: () => realResult(outcome, caller.secrets),
        failed: status !== 'succeeded',
      })
  }
  return { replies: replies.sort((a, b) => (a.minion < b.minion ? -1 : 1)), stopped }
}

function noMatch({ tgt }: Args<typeof JOB_PARAMS>): string {
  return `nothing matches the target '${tgt.join()}'`
}

function byMinion(replies: readonly Reply[]): Dict {
  return new Dict(replies.map(({ minion, value }) => [minion, value]))
}

function idsOf(replies: readonly Reply[]): string {
  return replies.map(({ minion }) => minion).join(', ')
}

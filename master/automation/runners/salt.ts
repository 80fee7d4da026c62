import { Exit } from '../../../shared/cli/exit.ts'
import { defaulted, keywords, required, rest } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { maskResult } from '../../../shared/secrets/results.ts'
import type { RolloutStop } from '../../core/jobs/batches.ts'
import type { Outcome } from '../../core/store.ts'
import { exitStatusOf } from '../../display/outcomes.ts'
import { CALL_PARAMS, CHECK_PARAMS, callOf, runOnFleet, TARGET_PARAMS } from '../fleet-job.ts'
import { unwrapPrinted } from '../printed-arguments.ts'
import { giveData, resultsFor } from '../results.ts'
import { defineRunner } from '../runner.ts'

const { tgt, timeout, tgt_type, batch, subset } = TARGET_PARAMS

export const execute = defineRunner({
  name: 'salt.execute',
  summary: 'Run a function on minions, and give what each returned.',
  params: {
    tgt,
    fun: required(text, 'The function.'),
    arg: CALL_PARAMS.arg,
    timeout,
    tgt_type,
    kwarg: CALL_PARAMS.kwarg,
    batch,
    subset,
    ...CHECK_PARAMS,
    full_return: defaulted(flag, false, "Give each minion's `ret`, `retcode` and `jid`."),
  },
  unsupported: ['ret', 'jid'],
  resumable: true,
  async run(args, context) {
    const outcomes: Outcome[] = []
    const stops: RolloutStop[] = []
    const call = unwrapPrinted(callOf(args.fun, args))
    for await (const outcome of runOnFleet(call, args, context, (stop) => stops.push(stop))) outcomes.push(outcome)
    for (const { reason } of stops) context.log.error(`the rollout stopped: ${reason}`)
    const status = exitStatusOf(
      outcomes.map((outcome) => outcome.status),
      stops[0],
    )
    if (status !== Exit.success) context.fail(status)
    const results = resultsFor(args.fun, outcomes, context)
    if (!args.full_return) return results
    return new Dict(
      outcomes.map(({ minion, retcode, jid }) => [
        minion,
        Dict.of({ ret: results.get(minion), retcode: retcode ?? 1, jid }),
      ]),
    )
  },
})

export const cmd = defineRunner({
  name: 'salt.cmd',
  summary: 'Run an execution function on the master itself.',
  params: {
    fun: required(text, 'The function.'),
    args: rest('Its arguments.'),
    with_pillar: defaulted(flag, false, "Compile the master's own pillar for it; without this, the pillar is empty."),
    kwargs: keywords('Its keywords.'),
  },
  async run({ fun, args, with_pillar, kwargs }, context) {
    const { withRuntime } = await import('../orchestration/runtime.ts')
    return withRuntime(context, context.runners, async (runtime) => {
      const { secrets } = runtime
      const pillar = with_pillar ? await runtime.fetchPillar({}) : new Dict()
      const inner = runtime.context.derive({ pillar: () => pillar })
      secrets.addUnderKeys([...args, kwargs])
      const real = await inner.invoke(fun, args, kwargs)
      if (inner.retcode !== 0) context.fail()
      secrets.add(maskResult(real, { fun, positional: args, named: kwargs }, secrets).hidden)
      return giveData(real, secrets, context)
    })
  },
})

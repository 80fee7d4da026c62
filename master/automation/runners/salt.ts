import { Exit } from '../../../shared/cli/exit.ts'
import { required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { RolloutStop } from '../../core/jobs/batches.ts'
import type { Outcome } from '../../core/store.ts'
import { exitStatusOf } from '../../display/outcomes.ts'
import { CALL_PARAMS, CHECK_PARAMS, callOf, runOnFleet, TARGET_PARAMS } from '../fleet-job.ts'
import { resultsFor } from '../results.ts'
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
  },
  unsupported: ['ret', 'jid'],
  resumable: true,
  async run(args, context) {
    const outcomes: Outcome[] = []
    const stops: RolloutStop[] = []
    for await (const outcome of runOnFleet(callOf(args.fun, args), args, context, (stop) => stops.push(stop)))
      outcomes.push(outcome)
    for (const { reason } of stops) context.log.error(`the rollout stopped: ${reason}`)
    const status = exitStatusOf(
      outcomes.map((outcome) => outcome.status),
      stops[0],
    )
    if (status !== Exit.success) context.fail(status)
    return resultsFor(args.fun, outcomes, context)
  },
})

import { Exit } from '../../shared/cli/exit.ts'
import { required } from '../../shared/params/params.ts'
import { text } from '../../shared/params/types.ts'
import type { JobStatus } from '../../shared/protocol/job.ts'
import { Dict } from '../../shared/values/dict.ts'
import { exitStatusOf, shownResult } from '../commands/outcomes.ts'
import { CALL_PARAMS, callOf, runOnFleet, TARGET_PARAMS } from '../orchestration/fleet-job.ts'
import { defineRunner } from './runner.ts'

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
  },
  unsupported: ['ret', 'jid'],
  async run(args, context) {
    const results = new Dict()
    const statuses: JobStatus[] = []
    for await (const outcome of runOnFleet(callOf(args.fun, args), args, context)) {
      results.set(outcome.minion, shownResult(outcome))
      statuses.push(outcome.status)
    }
    const status = exitStatusOf(statuses)
    if (status !== Exit.success) context.fail(status)
    return results
  },
})

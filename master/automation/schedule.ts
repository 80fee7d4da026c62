import { BrineError } from '../../shared/errors/brine-error.ts'
import { bind } from '../../shared/params/bind.ts'
import type { ScheduleEntry } from '../../shared/schedule/entry.ts'
import { Scheduler } from '../../shared/schedule/scheduler.ts'
import { runOnFleet, TARGET_PARAMS } from '../orchestration/fleet-job.ts'
import type { Caller } from '../runners/runner.ts'
import { runUnattended } from './unattended.ts'

/** An entry with `tgt` is a job for minions, and any other a runner. */
export function startSchedule(caller: Caller): void {
  const run = (entry: ScheduleEntry) =>
    entry.spec.has('tgt') ? runFleetJob(entry, caller) : runUnattended(entry.call, caller)
  new Scheduler(run, caller.log).update(caller.config.options.schedule)
}

/** Waits for the job to end, which is what `maxrunning` counts. The results are in the job history. */
async function runFleetJob({ call, spec }: ScheduleEntry, caller: Caller): Promise<void> {
  const dispatch = bind({ name: 'the entry', params: TARGET_PARAMS }, [], spec, () => {})
  let [total, troubled] = [0, 0]
  for await (const { status } of runOnFleet(call, dispatch, caller)) {
    total++
    if (status !== 'succeeded') troubled++
  }
  if (total === 0) throw new BrineError('failed', 'no minions matched its target')
  if (troubled > 0) throw new BrineError('failed', `${call.fun} did not succeed on ${troubled} of ${total} minions`)
}

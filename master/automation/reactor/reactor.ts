import { rulesOf } from '../../core/events/reactor-records.ts'
import type { TaskQueues } from '../../core/task-queues.ts'
import { FailureLog } from '../failure-log.ts'
import type { RunnerCaller } from '../runner.ts'
import { RuleFollower } from './rule-follower.ts'

/** A task that has ended, through a fault, is started again after this. */
const OFFER_MS = 5000

/**
 * Each rule reads the event log in a task of its own, so a slow or broken one holds up no other. In a cluster every master
 * offers that task, one runs it, and another takes it over if that one is lost.
 */
export function startReactor(caller: RunnerCaller, queues: TaskQueues): void {
  const failures = new FailureLog(caller)
  for (const rule of rulesOf(caller.config.options)) {
    const queue = queues.open(`rule-${rule.key}`, { width: 1, capacity: 1 }, (_task: null, signal) =>
      new RuleFollower(rule, caller, failures, signal).run(),
    )
    const offer = (): void => void queue.add('follow', null)
    offer()
    setInterval(offer, OFFER_MS)
  }
}

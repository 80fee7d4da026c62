// Runs the reactor, the schedule and the master's own jobs for a master, whose main thread must never render.

import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { Executor } from '../../automation/executor/executor.ts'
import { startReactor } from '../../automation/reactor/reactor.ts'
import { startSchedule } from '../../automation/schedule/schedule.ts'
import { openTaskQueues } from '../backends.ts'
import { serveMaster, tellMaster } from '../children/serve-master.ts'

serveMaster('a reaction or a runner', async (caller, isRestart) => {
  const queues = await openTaskQueues(caller.config.options, caller.log)
  startReactor(caller, queues)
  startSchedule(caller, queues, isRestart)
  const executor = new Executor(caller, queues)
  process.on('SIGTERM', () => void executor.shutdown.begin().then(() => process.exit()))
  // Beside a frozen master this process could do none of a cluster's tasks, yet would keep the others from them.
  executor.run().catch((error: unknown) => {
    tellMaster({ kind: 'failed', message: describeError(error) })
    process.exit(1)
  })
})

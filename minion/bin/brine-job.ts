// Started by the daemon for each job; not a command for people.

import { Exit, runCommand } from '../../shared/cli/exit.ts'
import { tuneForShortLife } from '../../shared/system/process/v8-tuning.ts'
import { performTask } from '../jobs/job-process.ts'

tuneForShortLife()

void runCommand('brine-job', async () => {
  await performTask()
  return Exit.success
})
  // A custom module may have left a timer or a socket open.
  .then(() => process.exit())

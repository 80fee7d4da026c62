// Started by the daemon for each job; not a command for people.
import { once } from 'node:events'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import type { Task } from '../jobs/job-messages.ts'
import { performTask } from '../jobs/job-process.ts'

await runCommand('brine-job', async () => {
  const [task]: (Task | undefined)[] = await Promise.race([once(process, 'message'), once(process, 'disconnect')])
  if (task !== undefined) await performTask(task)
  return Exit.success
})
// A custom module may have left a timer or a socket open.
process.exit()

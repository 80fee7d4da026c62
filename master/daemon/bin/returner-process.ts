// Writes jobs and events to the master's returners. The master itself must never open a report or wait for a database.

import { startReturners } from '../../automation/returners/feed.ts'
import { openTaskQueues } from '../backends.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster('a returner', async (caller) =>
  startReturners(caller, await openTaskQueues(caller.config.options, caller.log)),
)

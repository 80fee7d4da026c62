// Started by the daemon to keep its engines running; not a command for people.

import { once } from 'node:events'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { openLog } from '../../shared/system/log/open-log.ts'
import { minionConfig, withMasterSettings } from '../config/minion-config.ts'
import { runEngines } from '../jobs/engines.ts'
import type { EnginesStart } from '../jobs/job-messages.ts'

void runCommand('brine-job-engines', async () => {
  const [{ opts, settings, grains }] = (await once(process, 'message')) as [EnginesStart]
  const config = withMasterSettings(minionConfig(decodeDict(opts)), settings)
  await runEngines(config, grains, await openLog(config.options, 'daemon'))
  return Exit.success
  // Each engine's Python ends when this process does.
}).then(() => process.exit())

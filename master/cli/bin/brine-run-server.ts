// Started by a Python script's clients for the master, with the configuration folder; not a command for people.

import { serveScript } from '../../../modules/extensions/bridge/clients.ts'
import { openLog } from '../../../shared/system/log/open-log.ts'
import { RUNNER_ACCESS } from '../../automation/runners/call.ts'
import { MasterService } from '../../automation/scripts/master-service.ts'
import { MasterClient } from '../../control/client/client.ts'
import { openMasterConfig } from '../../core/config.ts'

let service: Promise<MasterService> | undefined

async function openService(folder: string): Promise<MasterService> {
  const [config, log] = await Promise.all([openMasterConfig(folder), openLog({ log_level: 'warning' }, 'command')])
  const caller = {
    config,
    log,
    master: new MasterClient(config.paths),
    depth: 0,
    program: { mayUnmask: true, isScript: true },
  }
  return new MasterService(caller, RUNNER_ACCESS)
}

serveScript(async (request, details) => {
  service ??= openService(process.argv[2] ?? '').catch((error: unknown) => {
    // The configuration may be mended while the script runs.
    service = undefined
    throw error
  })
  return (await service).answer(request, details)
})

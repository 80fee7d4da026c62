#!/usr/bin/env node
import {
  type DaemonFlags,
  daemonOverrides,
  serve,
  startInBackground,
  wantsBackground,
  withDaemonFlags,
} from '../../shared/cli/daemon.ts'
import { runCommand } from '../../shared/cli/exit.ts'
import { program } from '../../shared/cli/program.ts'
import { checkRunningAs } from '../../shared/config/load.ts'
import { openLog } from '../../shared/log/open-log.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { WorkerDaemon } from '../work/remote/worker-daemon.ts'

const command = withDaemonFlags(
  program('brine-worker', "Render pillar for the masters of a cluster. It reads a master's configuration.", [
    'brine-worker',
    'brine-worker -c /etc/brine -l info',
  ]),
)

void runCommand('brine-worker', async () => {
  const flags = command.parse().opts<DaemonFlags>()
  if (wantsBackground(flags)) return startInBackground()
  const config = loadMasterConfig(flags.configDir, daemonOverrides(flags))
  checkRunningAs(config.options.user)
  const log = openLog(config.options)
  for (const warning of config.warnings) log.warning(warning)
  // The file's `pidfile` is that of a master, which may be running beside it.
  return serve(await WorkerDaemon.start(config, log), flags.pidFile && config.options.pidfile)
})

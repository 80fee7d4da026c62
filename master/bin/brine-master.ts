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
import { type AliasFlags, aliasOption, changeSaltAliases } from '../../shared/cli/salt-aliases.ts'
import { checkRunningAs } from '../../shared/config/load.ts'
import { openLog } from '../../shared/log/open-log.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { Master } from '../daemon/master.ts'

const ALIASED = ['brine', 'brine-key', 'brine-run', 'brine-cp']

const command = withDaemonFlags(
  program('brine-master', 'Send jobs to minions, serve them files and pillar, and keep their reports.', [
    'brine-master',
    'brine-master -c /etc/brine -l info',
  ]),
).addOption(aliasOption(ALIASED))

void runCommand('brine-master', async () => {
  const flags = command.parse().opts<DaemonFlags & AliasFlags>()
  if (flags.saltAliases) return changeSaltAliases(flags.saltAliases, ALIASED)
  if (wantsBackground(flags)) return startInBackground()
  const config = loadMasterConfig(flags.configDir, daemonOverrides(flags))
  checkRunningAs(config.options.user)
  const log = openLog(config.options)
  for (const warning of config.warnings) log.warning(warning)
  return serve(await Master.start(config, log), config.options.pidfile)
})

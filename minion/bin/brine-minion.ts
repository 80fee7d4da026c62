#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8'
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
import { BrineError } from '../../shared/errors/brine-error.ts'
import { openLog } from '../../shared/log/open-log.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'
import { Minion } from '../daemon/minion.ts'

const command = withDaemonFlags(
  program('brine-minion', 'Connect to a master and run its jobs.', [
    'brine-minion',
    'brine-minion -c /etc/brine -l info',
  ]),
)

// V8 lets a heap swell for hours to save on collections. The daemon holds little, and its host has better uses for memory.
setFlagsFromString('--semi-space-growth-factor=1')
setFlagsFromString('--heap-growing-percent=10')
setFlagsFromString('--optimize-for-size')

void runCommand('brine-minion', async () => {
  const flags = command.parse().opts<DaemonFlags>()
  if (wantsBackground(flags)) return startInBackground()
  const { config, warnings } = await loadMinionConfig(flags.configDir, daemonOverrides(flags))
  if (config.masterless) throw new BrineError('invalid', 'a masterless minion needs no daemon; run brine-call --local')
  checkRunningAs(config.options.user)
  config.opts.set('__cli', 'salt-minion')
  const log = openLog(config.options)
  for (const warning of warnings) log.warning(warning)
  return serve(await Minion.start(config, log), config.options.pidfile)
})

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
import { BrineError } from '../../shared/errors/brine-error.ts'
import { openLog } from '../../shared/log/open-log.ts'
import { tuneForLongLife } from '../../shared/process/v8-tuning.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'
import { Minion } from '../daemon/minion.ts'
import type { Invitation } from '../join/join.ts'

type Flags = DaemonFlags & AliasFlags & Partial<Invitation>

const ALIASED = ['brine-call']

const command = withDaemonFlags(
  program('brine-minion', 'Connect to a master and run its jobs.', [
    'brine-minion',
    'brine-minion -c /etc/brine -l info',
    'echo TOKEN | brine-minion --join 192.0.2.1:4606 --master-finger 5f:1c:...    # as brine-key --join prints it',
  ]),
)
  .option('--join <masters>', 'enrol with the token on standard input, start the service, and exit')
  .option('--master-finger <fingerprint>', "with --join: the fingerprint that the master's key must have")
  .option('--publish-port <port>', "with --join: the master's bus port, if it is not one below the request port")
  .option('--id <id>', "with --join: this minion's name; the host's full name unless given")
  .addOption(aliasOption(ALIASED))

tuneForLongLife()

void runCommand('brine-minion', async () => {
  const flags = command.parse().opts<Flags>()
  if (flags.saltAliases) return changeSaltAliases(flags.saltAliases, ALIASED)
  const { join, masterFinger, publishPort, id } = flags
  if (join && masterFinger) return (await import('../join/join.ts')).joinMaster({ ...flags, join, masterFinger })
  if ((join ?? masterFinger ?? publishPort ?? id) !== undefined)
    return command.error('error: --join and --master-finger go together, and --id and --publish-port need them')
  if (wantsBackground(flags)) return startInBackground()
  const { config, warnings } = await loadMinionConfig(flags.configDir, daemonOverrides(flags))
  if (config.masterless) throw new BrineError('invalid', 'a masterless minion needs no daemon; run brine-call --local')
  checkRunningAs(config.options.user)
  config.opts.set('__cli', 'salt-minion')
  const log = openLog(config.options)
  for (const warning of warnings) log.warning(warning)
  return serve(await Minion.start(config, log), config.options.pidfile)
})

#!/usr/bin/env node
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { type DaemonFlags, runDaemon } from '../../shared/cli/daemon.ts'
import { program } from '../../shared/cli/program.ts'
import { tuneForLongLife } from '../../shared/system/process/v8-tuning.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'
import { Minion } from '../daemon/minion.ts'
import type { SaltHandover } from '../join/from-salt.ts'
import type { JoinFlags } from '../join/join.ts'

const command = program('brine-minion', 'Connect to a master and run its jobs.', [
  'brine-minion',
  'brine-minion -c /etc/brine -l info',
  'echo TOKEN | brine-minion --join 192.0.2.1:4606 --master-finger 5f:1c:...    # as brine-key --join prints it',
])
  .option('--join <masters>', 'enrol with the token on standard input, start the service, and exit')
  .option('--master-finger <fingerprint>', "with --join: the fingerprint that the master's key must have")
  .option('--publish-port <port>', "with --join: the master's bus port, if it is not one below the request port")
  .option('--id <id>', "with --join: this minion's name; the host's full name unless given")
  .option('--from-salt <dir>', "for migrate.minions: take over the settings in Salt's folder, print the key, and exit")
  .option('--master-port <port>', "with --from-salt: the master's request port")

tuneForLongLife()

runDaemon(command, {
  role: 'minion',
  aliased: ['brine-call'],
  async errand() {
    const flags = command.opts<DaemonFlags & Partial<JoinFlags & SaltHandover>>()
    const { join, masterFinger, publishPort, id, fromSalt, masterPort } = flags
    if ((fromSalt ?? masterPort) !== undefined) {
      if (!(fromSalt && id && masterFinger && masterPort && publishPort) || join !== undefined)
        return command.error(
          'error: --from-salt needs --id, --master-finger, --master-port and --publish-port, and no --join',
        )
      const { configureFromSalt } = await import('../join/from-salt.ts')
      return configureFromSalt({ ...flags, fromSalt, id, masterFinger, masterPort, publishPort })
    }
    if (join && masterFinger) return (await import('../join/join.ts')).joinMaster({ ...flags, join, masterFinger })
    if ((join ?? masterFinger ?? publishPort ?? id) === undefined) return undefined
    return command.error('error: --join and --master-finger go together, and --id and --publish-port need them')
  },
  async load(directory, overrides) {
    const { config, warnings } = await loadMinionConfig(directory, overrides)
    if (config.masterless)
      throw new BrineError('invalid', 'a masterless minion needs no daemon; run brine-call --local')
    config.opts.set('__cli', 'salt-minion')
    return { options: config.options, warnings, start: (log) => Minion.start(config, log) }
  },
})

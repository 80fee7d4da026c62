#!/usr/bin/env node
import { inspectConfigWithSdb } from '../../../modules/secrets/sdb/load-config.ts'
import { runDaemon } from '../../../shared/cli/daemon.ts'
import { program } from '../../../shared/cli/program.ts'
import { throwFaults } from '../../../shared/config/faults.ts'
import { startUpFaults } from '../../automation/start-up-faults.ts'
import { masterConfigOf } from '../../core/config.ts'
import { Master } from '../../daemon/master.ts'

const command = program('brine-master', 'Send jobs to minions, serve them files and pillar, and keep their reports.', [
  'brine-master',
  'brine-master -c /etc/brine -l info',
])

runDaemon(command, {
  role: 'master',
  aliased: ['brine', 'brine-key', 'brine-run', 'brine-cp'],
  async load(directory, overrides) {
    const inspected = await inspectConfigWithSdb(directory, 'master', overrides)
    throwFaults([...inspected.faults, ...(await startUpFaults(inspected))])
    const config = masterConfigOf(inspected)
    return { options: config.options, warnings: config.warnings, start: (log) => Master.start(config, log) }
  },
})

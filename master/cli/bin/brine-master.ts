#!/usr/bin/env node
import { runDaemon } from '../../../shared/cli/daemon.ts'
import { program } from '../../../shared/cli/program.ts'
import { loadMasterConfig } from '../../core/config.ts'
import { Master } from '../../daemon/master.ts'

const command = program('brine-master', 'Send jobs to minions, serve them files and pillar, and keep their reports.', [
  'brine-master',
  'brine-master -c /etc/brine -l info',
])

runDaemon(command, {
  role: 'master',
  aliased: ['brine', 'brine-key', 'brine-run', 'brine-cp'],
  load(directory, overrides) {
    const config = loadMasterConfig(directory, overrides)
    return { options: config.options, warnings: config.warnings, start: (log) => Master.start(config, log) }
  },
})

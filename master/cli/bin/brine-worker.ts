#!/usr/bin/env node
import { runDaemon } from '../../../shared/cli/daemon.ts'
import { program } from '../../../shared/cli/program.ts'
import { WorkerDaemon } from '../../cluster/workers/worker-daemon.ts'
import { openMasterConfig } from '../../core/config.ts'

const command = program(
  'brine-worker',
  "Render pillar for the masters of a cluster. It reads a master's configuration.",
  ['brine-worker', 'brine-worker -c /etc/brine -l info'],
)

runDaemon(command, {
  role: 'master',
  async load(directory, overrides) {
    const config = await openMasterConfig(directory, overrides)
    // The file's `pidfile` is that of a master, which may be running beside it.
    const options = overrides.has('pidfile') ? config.options : { ...config.options, pidfile: undefined }
    return { options, warnings: config.warnings, start: (log) => WorkerDaemon.start(config, log) }
  },
})

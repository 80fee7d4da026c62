#!/usr/bin/env node
import { describe } from '../../modules/core/meta/describe.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { Exit, exitWhenWritten, runCommand } from '../../shared/cli/exit.ts'
import { type OutputFlags, openPrinter, withOutputFlags } from '../../shared/cli/printer.ts'
import { type CommonFlags, program } from '../../shared/cli/program.ts'
import { openLog } from '../../shared/log/open-log.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { MasterClient } from '../operator/client.ts'
import { startRunner } from '../runners/call.ts'
import { RUNNERS } from '../runners/catalog.ts'

interface Flags extends CommonFlags, OutputFlags {
  readonly doc?: boolean
}

const command = withOutputFlags(
  program('brine-run', 'Orchestrate the fleet, and ask the master about its jobs, its minions and its health.', [
    'brine-run manage.status',
    'brine-run jobs.list_jobs count=10',
    'brine-run jobs.lookup_jid 20260102030405060708',
    'brine-run state.orchestrate deploy test=True',
    "brine-run state.event 'salt/job/*' pretty=True",
    'brine-run doctor',
    'brine-run --doc',
  ])
    .argument('[function]')
    .argument('[arguments...]')
    .option('-d, --doc', 'describe the functions whose name begins so, or all of them'),
)

void runCommand('brine-run', async () => {
  const flags = command.parse().opts<Flags>()
  const [name = '', ...words] = command.args
  const documented = flags.doc ? [...RUNNERS.values()].filter((runner) => runner.name.startsWith(name)) : []
  if (documented.length > 0) {
    process.stdout.write(documented.map((runner) => `${runner.name}\n\n${describe(runner)}\n`).join('\n\n'))
    return Exit.success
  }
  if (name === '') return command.error("error: missing required argument 'function'; --doc lists them")

  const config = loadMasterConfig(flags.configDir)
  const log = openLog({ log_level: flags.logLevel ?? 'warning' })
  const caller = { config, log, master: new MasterClient(config.paths), depth: 0 }
  const { value, status, format, text, show } = await startRunner({ fun: name, ...parseArguments(words) }, caller)
  if (show !== undefined) return show((natural) => openPrinter(flags, config.opts, natural))
  const formatAsked = flags.out ?? flags.output ?? flags.outFile
  if (text !== undefined && formatAsked === undefined) process.stdout.write(text)
  else (await openPrinter(flags, config.opts, format)).print(value)
  return status
}).then(exitWhenWritten)

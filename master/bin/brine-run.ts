#!/usr/bin/env node
import { describe } from '../../modules/core/meta/describe.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import { type OutputFlags, openPrinter, withOutputFlags } from '../../shared/cli/printer.ts'
import { type CommonFlags, program } from '../../shared/cli/program.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { didYouMean } from '../../shared/errors/suggest.ts'
import { bind } from '../../shared/params/bind.ts'
import { fromPlain } from '../../shared/values/convert.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { MasterClient } from '../operator/client.ts'
import { RUNNERS } from '../runners/catalog.ts'
import type { RunnerContext } from '../runners/runner.ts'

interface Flags extends CommonFlags, OutputFlags {
  readonly doc?: boolean
}

const command = withOutputFlags(
  program('brine-run', 'Ask the master about its jobs, its minions and its health.', [
    'brine-run manage.status',
    'brine-run jobs.list_jobs count=10',
    'brine-run jobs.lookup_jid 20260102030405060708',
    'brine-run doctor',
    'brine-run --doc',
  ])
    .argument('[function]')
    .argument('[arguments...]')
    .option('-d, --doc', 'describe the functions whose name begins so, or all of them'),
)

await runCommand('brine-run', async () => {
  const flags = command.parse().opts<Flags>()
  const [name = '', ...words] = command.args
  const documented = flags.doc ? [...RUNNERS.values()].filter((runner) => runner.name.startsWith(name)) : []
  if (documented.length > 0) {
    process.stdout.write(documented.map((runner) => `${runner.name}\n\n${describe(runner)}\n`).join('\n\n'))
    return Exit.success
  }
  if (name === '') return command.error("error: missing required argument 'function'; --doc lists them")
  const runner = RUNNERS.get(name)
  if (runner === undefined)
    throw new BrineError('not_found', `'${name}' is not available.${didYouMean(name, RUNNERS.keys())}`)

  const config = loadMasterConfig(flags.configDir)
  const { positional, named } = parseArguments(words)
  const preferred: { format: string; text?: string; show?: Parameters<RunnerContext['takeOver']>[0] } = {
    format: 'nested',
  }
  const result = await runner.run(bind(runner, positional, named), {
    config,
    master: new MasterClient(config.paths),
    preferFormat: (format) => Object.assign(preferred, { format }),
    preferText: (text) => Object.assign(preferred, { text }),
    takeOver: (show) => Object.assign(preferred, { show }),
  })
  if (preferred.show !== undefined) return preferred.show((natural) => openPrinter(flags, config.opts, natural))
  const formatAsked = flags.out ?? flags.output ?? flags.outFile
  if (preferred.text !== undefined && formatAsked === undefined) process.stdout.write(preferred.text)
  else (await openPrinter(flags, config.opts, preferred.format)).print(fromPlain(result))
  return Exit.success
})

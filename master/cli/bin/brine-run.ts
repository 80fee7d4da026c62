#!/usr/bin/env node
import { buffer } from 'node:stream/consumers'
import { Option } from 'commander'
import { printable } from '../../../shared/base/text/terminal.ts'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import {
  type ArgumentFlags,
  parseCommandLine,
  unparsedNames,
  withArgumentFlags,
} from '../../../shared/cli/command-line.ts'
import { Exit, exitWhenWritten, runCommand } from '../../../shared/cli/exit.ts'
import { type LogFileFlags, logOverridesOf, withLogFileFlags } from '../../../shared/cli/log-flags.ts'
import { isForProgram, type OutputFlags, openPrinter, withOutputFlags } from '../../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds, program } from '../../../shared/cli/program.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { openLog } from '../../../shared/system/log/open-log.ts'
import { tuneForShortLife } from '../../../shared/system/process/v8-tuning.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { documentation, startInBackground, startRunner } from '../../automation/runners/call.ts'
import { MasterClient } from '../../control/client/client.ts'
import { openMasterConfig } from '../../core/config.ts'
import { asOperator, withSignInFlags } from '../operator.ts'

interface Flags extends CommonFlags, OutputFlags, ArgumentFlags, LogFileFlags {
  readonly timeout?: number
  readonly doc?: boolean
  readonly async?: boolean
  readonly forMinion?: boolean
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
    .option('--async', 'hand it to the master as a job, print its id and do not wait')
    .option('-d, --doc', 'describe the functions whose name begins so, or all of them')
    .option('-t, --timeout <seconds>', 'how long a runner waits for a minion that is not connected', parseSeconds)
    // For `saltutil.runner`: the arguments come encoded on standard input, and the result goes out as a job's would.
    .addOption(new Option('--for-minion').hideHelp())
    .addOption(new Option('--quiet', 'print no result').implies({ out: 'quiet' })),
)
withSignInFlags(withLogFileFlags(withArgumentFlags(command)))

async function openCaller({ configDir, timeout }: Flags, log: Logger): Promise<RunnerCaller> {
  const config = await openMasterConfig(configDir, Dict.of({ timeout }))
  return { config, log, master: new MasterClient(config.paths), depth: 0 }
}

async function run(call: Call, flags: Flags, caller: RunnerCaller): Promise<number> {
  const { opts } = caller.config
  const reader = isForProgram(flags, opts) ? { mayUnmask: true } : undefined
  if (flags.async) {
    const jid = await startInBackground(call, caller)
    if (reader === undefined) process.stdout.write(`Executed command with job ID: ${jid}\n`)
    else (await openPrinter(flags, opts, 'nested')).print(Dict.of({ jid }))
    return Exit.success
  }
  const start = caller.master.isRestricted
    ? (await import('../restricted-runner.ts')).startRestrictedRunner
    : startRunner
  const { value, status, withheld, format, text, show } = await start(call, { ...caller, program: reader })
  if (show !== undefined) return show((natural) => openPrinter(flags, opts, natural))
  const formatAsked = flags.out ?? flags.outFile
  if (text !== undefined && formatAsked === undefined) process.stdout.write(text)
  else (await openPrinter(flags, opts, format)).print(value)
  if (withheld !== undefined) process.stderr.write(printable(`ERROR: ${withheld}\n`))
  return status
}

tuneForShortLife()

void runCommand('brine-run', async () => {
  const flags = parseCommandLine(command).opts<Flags>()
  const [name = '', ...words] = command.args
  const log = await openLog({ ...logOverridesOf(flags), log_level: flags.logLevel ?? 'warning' }, 'command')
  if (flags.doc) {
    process.stdout.write(await documentation(name, () => openCaller(flags, log)))
    return Exit.success
  }
  if (name === '') return command.error("error: missing required argument 'function'; --doc lists them")

  if (flags.forMinion) {
    const { runForMinion } = await import('../../automation/runners/for-minion.ts')
    const { payload, failed } = await runForMinion(name, await buffer(process.stdin), await openCaller(flags, log))
    process.stdout.write(payload)
    return failed ? Exit.failed : Exit.success
  }
  const call = { fun: name, ...parseArguments(words, unparsedNames(flags)) }
  const reading = { overrides: Dict.of({ timeout: flags.timeout }) }
  return asOperator(command, reading, (config, master) => run(call, flags, { config, log, master, depth: 0 }))
}).then(exitWhenWritten)

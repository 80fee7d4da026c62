#!/usr/bin/env node
import { resolve } from 'node:path'
import { parseArguments } from '../../shared/cli/arguments.ts'
import {
  type ArgumentFlags,
  parseCommandLine,
  unparsedNames,
  withArgumentFlags,
} from '../../shared/cli/command-line.ts'
import { Exit, exitWhenWritten, runCommand } from '../../shared/cli/exit.ts'
import { type LogFileFlags, logOverridesOf, withLogFileFlags } from '../../shared/cli/log-flags.ts'
import {
  isForProgram,
  naturalFormat,
  type OutputFlags,
  openPrinter,
  withOutputFlags,
} from '../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds, program } from '../../shared/cli/program.ts'
import { checkRunningAs } from '../../shared/config/running-as.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'
import { openLog } from '../../shared/system/log/open-log.ts'
import { startRecordingPrograms } from '../../shared/system/process/program-records.ts'
import { tuneForShortLife } from '../../shared/system/process/v8-tuning.ts'
import { callLocally, callWithMaster } from '../call/call.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'

interface Flags extends CommonFlags, OutputFlags, ArgumentFlags, LogFileFlags {
  readonly local?: boolean
  readonly master?: string
  readonly id?: string
  readonly return?: string
  readonly fileRoot?: string[]
  readonly pillarRoot?: string[]
  readonly moduleDirs?: string[]
  readonly cachedir?: string
  readonly timeout?: number
  readonly returnEvent: boolean
  readonly metadata?: boolean
  readonly retcodePassthrough?: boolean
  readonly grains?: boolean
  readonly doc?: boolean
}

const addFolder = (folder: string, earlier: string[] = []): string[] => [...earlier, resolve(folder)]

const command = withOutputFlags(
  program('brine-call', 'Run a function on this machine, with a master or without one.', [
    'brine-call state.apply test=True',
    'brine-call --local --file-root ./states --pillar-root ./pillar state.apply',
    'brine-call --local sys.doc cmd.run',
  ])
    .argument('[function]')
    .argument('[arguments...]')
    .option('--local', 'use files and pillar on this machine, and no master')
    .option('--master <host>', 'the master to use')
    .option('--id <id>', 'the minion id to use')
    .option('--file-root <dir>', 'the base environment of a masterless run; may be repeated', addFolder)
    .option('--pillar-root <dir>', 'the same for pillar', addFolder)
    .option('-m, --module-dirs <dir>', 'a folder of more modules; may be repeated', addFolder)
    .option('--cachedir <dir>', 'where to cache files')
    .option('-t, --timeout <seconds>', "how long to wait for the master's answer to a sign-in", parseSeconds)
    .option('--no-return-event', "keep the result out of the master's history and events")
    .option('--metadata', 'print the result with its job id, return code and call')
    .option('--return <returners>', "also give the result to these returners of Salt's")
    .option('--retcode-passthrough', "exit with the function's own return code")
    .option('-g, --grains', 'print the grains')
    .option('-d, --doc', 'print the documentation of a module or function'),
)
withLogFileFlags(withArgumentFlags(command))

function overridesOf(flags: Flags): Dict {
  return Dict.of({
    file_client: flags.local ? 'local' : undefined,
    master: flags.master,
    id: flags.id,
    return: flags.return,
    ...logOverridesOf(flags),
    module_dirs: flags.moduleDirs,
    cachedir: flags.cachedir && resolve(flags.cachedir),
    auth_timeout: flags.timeout,
    pub_ret: flags.returnEvent ? undefined : false,
    file_roots: flags.fileRoot && Dict.of({ base: flags.fileRoot }),
    pillar_roots: flags.pillarRoot && Dict.of({ base: flags.pillarRoot }),
  })
}

tuneForShortLife()

void runCommand('brine-call', async () => {
  const flags = parseCommandLine(command).opts<Flags>()
  const [fun, ...words] = [
    ...(flags.grains ? ['grains.items'] : []),
    ...(flags.doc ? ['sys.doc'] : []),
    ...command.args,
  ]
  if (fun === undefined) return command.error("error: missing required argument 'function'")
  const { config, warnings } = await loadMinionConfig(flags.configDir, overridesOf(flags))
  // Anyone else has no more rights than the configuration asks for.
  if (process.geteuid?.() === 0) checkRunningAs(config.options.user, flags.configDir, 'minion', 'run this with sudo -u')
  const log = await openLog(config.options, 'command')
  for (const warning of warnings) log.warning(warning)
  if (!config.masterless && (flags.fileRoot || flags.pillarRoot))
    return command.error('error: --file-root and --pillar-root need --local')
  config.opts.set('__cli', 'salt-call').set('local', config.masterless)

  startRecordingPrograms(config.paths.data)
  const printer = await openPrinter(flags, config.opts, flags.metadata ? 'nested' : naturalFormat(fun))
  const call = { fun, ...parseArguments(words, unparsedNames(flags)) }
  const { jid, value, retcode, real } = await (config.masterless ? callLocally : callWithMaster)(call, config, log)
  const showsReal = real !== undefined && isForProgram(flags, config.opts) && !isStateRun(fun)
  const shown = showsReal ? real.value : value
  const withMetadata = Dict.of({ jid, return: shown, retcode, id: config.id, fun, fun_args: words })
  printer.print(Dict.of({ local: flags.metadata ? withMetadata : shown }), retcode !== 0)
  if (retcode === 0) return Exit.success
  // An exit status is one byte, and a failure must not wrap round to zero.
  return (flags.retcodePassthrough && retcode & 0xff) || Exit.failed
}).then(exitWhenWritten)

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { type Command, Option } from 'commander'
import type { MaybePromise } from '../base/async/maybe-promise.ts'
import { type Role, readReadableFiles } from '../config/config-files.ts'
import { ConfigError, type ConfigFault, faultsOf, throwFaults } from '../config/faults.ts'
import { checkRunningAs } from '../config/running-as.ts'
import { Dict } from '../data/values/dict.ts'
import { LOG_FORMATS, type LogFormat } from '../system/log/formats.ts'
import type { Logger } from '../system/log/logger.ts'
import { type LogOptions, openLog } from '../system/log/open-log.ts'
import { runProgram } from '../system/process/run-program.ts'
import { parseCommandLine } from './command-line.ts'
import { Exit, runCommand } from './exit.ts'
import { type LogFileFlags, logOverridesOf, withLogFileFlags } from './log-flags.ts'
import type { CommonFlags } from './program.ts'
import { type AliasFlags, aliasOption, changeSaltAliases } from './salt-aliases.ts'

export interface DaemonFlags extends CommonFlags, AliasFlags, LogFileFlags {
  readonly daemon?: boolean
  readonly pidFile?: string
  readonly user?: string
  readonly logFormat?: LogFormat
}

export interface Daemon {
  /** Rejects if the daemon meets a fault that it must not run on with. */
  readonly failed?: Promise<never>
  stop(): Promise<void>
}

interface DaemonProgram {
  /** Whose configuration it reads. */
  readonly role: Role
  /** The commands that its `--salt-aliases` gives their Salt names. */
  readonly aliased?: readonly string[]
  /** If its own flags ask for something in place of the daemon, does that and gives the exit status. */
  errand?(): Promise<number | undefined>
  load(directory: string, overrides: Dict): MaybePromise<ConfiguredDaemon>
}

interface ConfiguredDaemon {
  readonly options: LogOptions & { readonly pidfile?: string }
  readonly warnings: readonly string[]
  start(log: Logger): Promise<Daemon>
}

/** The whole life of a daemon's process, from its command line to its exit status. */
export function runDaemon(command: Command, { role, aliased = [], errand, load }: DaemonProgram): void {
  addDaemonFlags(command, aliased)
  void runCommand(command.name(), async () => {
    const flags = parseCommandLine(command).opts<DaemonFlags>()
    if (flags.saltAliases) return changeSaltAliases(flags.saltAliases, aliased)
    const status = await errand?.()
    if (status !== undefined) return status
    // The process that has been put in the background is told apart by its channel to this one.
    if (flags.daemon && process.send === undefined) return startInBackground()

    const wrongUser = userFaults(flags, role, command.name())
    const { options, warnings, start } = await Promise.resolve()
      .then(() => load(flags.configDir, overridesOf(flags)))
      .catch((error: unknown) => {
        throw error instanceof ConfigError ? new ConfigError([...error.faults, ...wrongUser]) : error
      })
    throwFaults(wrongUser)
    const log = await openLog(options, 'daemon')
    for (const warning of warnings) log.warning(warning)
    return serve(() => start(log), options.pidfile)
  })
}

function userFaults({ configDir: directory, user: asked }: DaemonFlags, role: Role, unit: string): ConfigFault[] {
  const user = asked ?? readReadableFiles(directory, role).settings.get('user')
  if (typeof user !== 'string') return []
  const remedy = `start it as that user. Under systemd, run 'systemctl edit ${unit}' and add:\n  [Service]\n  User=${user}`
  return faultsOf('user', () => checkRunningAs(user, directory, role, remedy))
}

function addDaemonFlags(command: Command, aliased: readonly string[]): void {
  withLogFileFlags(command)
    .option('-d, --daemon', 'go to the background once started; set log_file to keep the log')
    .option('--pid-file <file>', 'write the process id to this file')
    .option('-u, --user <user>', 'refuse to start as any other user')
    .addOption(new Option('--log-format <format>', 'how to write the log').choices(LOG_FORMATS))
  if (aliased.length > 0) command.addOption(aliasOption(aliased))
}

function overridesOf(flags: DaemonFlags): Dict {
  const { logFormat, pidFile, user } = flags
  return Dict.of({ ...logOverridesOf(flags), log_format: logFormat, pidfile: pidFile && resolve(pidFile), user })
}

/** Runs this command again, detached, and returns once it has started or failed to. */
async function startInBackground(): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  })
  child.stderr?.pipe(process.stderr)
  const [outcome] = await Promise.race([once(child, 'message'), once(child, 'close')])
  if (outcome !== 'started') return Number(outcome ?? Exit.failed)
  child.stderr?.destroy()
  child.disconnect()
  child.unref()
  return Exit.success
}

/** Starts a daemon, and keeps it running until it is told to stop, or fails. */
async function serve(start: () => Promise<Daemon>, pidfile: string | undefined): Promise<number> {
  const notifySocket = process.env.NOTIFY_SOCKET
  // No program that the daemon or a job starts may report to systemd in the daemon's name.
  delete process.env.NOTIFY_SOCKET
  const daemon = await start()
  const stopSignal = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')])
  try {
    if (pidfile !== undefined) {
      await mkdir(dirname(pidfile), { recursive: true })
      await writeFile(pidfile, `${process.pid}\n`)
    }
    process.send?.('started')
    if (notifySocket !== undefined)
      await runProgram(['systemd-notify', '--ready'], { env: { ...process.env, NOTIFY_SOCKET: notifySocket } })
    await Promise.race([stopSignal, daemon.failed ?? stopSignal])
    return Exit.success
  } finally {
    await daemon.stop()
    if (pidfile !== undefined) await rm(pidfile, { force: true })
  }
}

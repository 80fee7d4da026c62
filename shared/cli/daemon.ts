import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { type Command, Option } from 'commander'
import { LOG_FORMATS, type LogFormat } from '../log/formats.ts'
import { runProgram } from '../process/run-program.ts'
import { Dict } from '../values/dict.ts'
import { Exit } from './exit.ts'
import type { CommonFlags } from './program.ts'

export interface DaemonFlags extends CommonFlags {
  readonly daemon?: boolean
  readonly pidFile?: string
  readonly logFile?: string
  readonly logFormat?: LogFormat
}

export interface Daemon {
  /** Rejects if the daemon meets a fault that it must not run on with. */
  readonly failed?: Promise<never>
  stop(): Promise<void>
}

export function withDaemonFlags(command: Command): Command {
  return command
    .option('-d, --daemon', 'go to the background once started; set log_file to keep the log')
    .option('--pid-file <file>', 'write the process id to this file')
    .option('--log-file <file>', 'log to this file too')
    .addOption(new Option('--log-format <format>', 'how to write the log').choices(LOG_FORMATS))
}

export function daemonOverrides(flags: DaemonFlags): Dict {
  return Dict.of({
    log_level: flags.logLevel,
    log_format: flags.logFormat,
    log_file: flags.logFile,
    pidfile: flags.pidFile,
  })
}

/** Whether this process should hand over to `startInBackground`, rather than being the one that it started. */
export function wantsBackground(flags: DaemonFlags): boolean {
  return flags.daemon === true && process.send === undefined
}

/** Runs this command again, detached, and returns once it has started or failed to. */
export async function startInBackground(): Promise<number> {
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

/** Keeps a started daemon running until it is told to stop, or fails. */
export async function serve(daemon: Daemon, pidfile: string | undefined): Promise<number> {
  const stopSignal = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')])
  const notifySocket = process.env.NOTIFY_SOCKET
  // A program that a job starts must not report to systemd in the daemon's name.
  delete process.env.NOTIFY_SOCKET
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

import { fstatSync } from 'node:fs'
import { logFile, standardError } from './destinations.ts'
import { dated, forJournal, type LogFormat, plain } from './formats.ts'
import { LogWriter } from './log-writer.ts'
import {
  createLogger,
  isLogged,
  type Logger,
  type LogLevel,
  type LogSink,
  mostVerbose,
  silentLogger,
} from './logger.ts'

export interface LogOptions {
  readonly log_level: LogLevel
  readonly log_format?: LogFormat
  readonly log_file?: string
  readonly log_level_logfile?: LogLevel
}

/** The level below which nothing is logged anywhere. */
function thresholdOf({ log_level, log_file, log_level_logfile = log_level }: LogOptions): LogLevel {
  return log_file === undefined ? log_level : mostVerbose(log_level, log_level_logfile)
}

/**
 * Logs to standard error, and to `log_file` if there is one. A daemon or its job never waits for either. A command
 * writes to standard error as it does its other output, in order and losing nothing.
 */
export async function openLog(options: LogOptions, kind: 'daemon' | 'command'): Promise<Logger> {
  const { log_level, log_file, log_level_logfile = log_level } = options
  // Loaded only now, since it would add to the start of every command.
  const json = options.log_format === 'json' ? (await import('./json-format.ts')).json : undefined
  const format = writesToJournal() ? forJournal(json ?? plain) : (json ?? plain)
  const toStderr: LogSink =
    kind === 'daemon'
      ? sinkOf(new LogWriter(standardError, format, silentLogger))
      : (...entry) => process.stderr.write(format(...entry))
  const stderr = createLogger(log_level, toStderr)
  if (log_file === undefined) return stderr
  const toFile = sinkOf(new LogWriter(logFile(log_file), json ?? dated, stderr))
  return createLogger(thresholdOf(options), (...entry) => {
    if (isLogged(entry[0], log_level)) toStderr(...entry)
    if (isLogged(entry[0], log_level_logfile)) toFile(...entry)
  })
}

function sinkOf(writer: LogWriter): LogSink {
  // Node emits this after an uncaught error too. The file comes first, since standard error is told what it lost.
  process.prependListener('exit', () => writer.finish())
  return (...entry) => writer.write(entry)
}

/** A process inherits the variable even where its standard error leads elsewhere, so systemd has it name the stream. */
function writesToJournal(): boolean {
  if (process.env.JOURNAL_STREAM === undefined) return false
  const { dev, ino } = fstatSync(2, { bigint: true })
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`
}

import { appendFileSync, fstatSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { messageOf } from '../../base/errors/brine-error.ts'
import { dated, type Formatter, forJournal, json, type LogFormat, plain } from './formats.ts'
import { createLogger, type Logger, type LogLevel, type LogSink, mostVerbose } from './logger.ts'

export interface LogOptions {
  readonly log_level: LogLevel
  readonly log_format?: LogFormat
  readonly log_file?: string
  readonly log_level_logfile?: LogLevel
}

/** Logs to standard error, and to `log_file` if there is one. */
export function openLog({ log_level, log_format, log_file, log_level_logfile = log_level }: LogOptions): Logger {
  const [consoleFormat, fileFormat] = log_format === 'json' ? [json, json] : [plain, dated]
  const format = writesToJournal() ? forJournal(consoleFormat) : consoleFormat
  const terminal = createLogger(log_level, (level, message) => process.stderr.write(format(level, message)))
  if (log_file === undefined) return terminal
  const file = createLogger(log_level_logfile, fileSink(log_file, fileFormat, terminal))
  return createLogger(mostVerbose(log_level, log_level_logfile), (level, message) => {
    terminal[level](message)
    file[level](message)
  })
}

/** A process inherits the variable even where its standard error leads elsewhere, so systemd has it name the stream. */
function writesToJournal(): boolean {
  if (process.env.JOURNAL_STREAM === undefined) return false
  const { dev, ino } = fstatSync(2, { bigint: true })
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`
}

/** Opens the file for each line, so that it can be rotated under a running daemon. */
function fileSink(path: string, format: Formatter, fallback: Logger): LogSink {
  let failing = false
  return (level, message) => {
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o750 })
      appendFileSync(path, format(level, message), { mode: 0o600 })
      failing = false
    } catch (error) {
      if (!failing) fallback.error(`cannot write the log: ${messageOf(error)}`)
      failing = true
    }
  }
}

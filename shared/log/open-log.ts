import { appendFileSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { messageOf } from '../errors/brine-error.ts'
import { printable } from '../output/terminal.ts'
import { createLogger, type Logger, type LogLevel, type LogSink } from './logger.ts'

export interface LogOptions {
  readonly log_level: LogLevel
  readonly log_file?: string
  readonly log_level_logfile?: LogLevel
}

/** Logs to standard error, and to `log_file` if there is one. */
export function openLog({ log_level, log_file, log_level_logfile = log_level }: LogOptions): Logger {
  const terminal = createLogger(log_level, (level, message) => process.stderr.write(line(level, message)))
  if (log_file === undefined) return terminal
  const file = createLogger(log_level_logfile, fileSink(log_file, terminal))
  return createLogger('all', (level, message) => {
    terminal[level](message)
    file[level](message)
  })
}

function line(level: string, message: string): string {
  return `[${level.toUpperCase()}] ${printable(message).replaceAll('\n', '\n  ')}\n`
}

/** Opens the file for each line, so that it can be rotated under a running daemon. */
function fileSink(path: string, fallback: Logger): LogSink {
  let failing = false
  return (level, message) => {
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o750 })
      appendFileSync(path, `${new Date().toISOString()} ${line(level, message)}`, { mode: 0o600 })
      failing = false
    } catch (error) {
      if (!failing) fallback.error(`cannot write the log: ${messageOf(error)}`)
      failing = true
    }
  }
}

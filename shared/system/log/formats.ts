import { printable } from '../../base/text/terminal.ts'
import type { LogEntry } from './logger.ts'

export const LOG_FORMATS = ['text', 'json'] as const
export type LogFormat = (typeof LOG_FORMATS)[number]

/** One message as it is written, with its final newline. */
export type Formatter = (...entry: LogEntry) => string

const SYSLOG_PRIORITIES = { error: 3, warning: 4, info: 6, debug: 7 }

/** Further lines are indented, so that text from a minion cannot pass for a message of its own. */
const indented = (message: string): string => printable(message).replaceAll('\n', '\n  ')

export const plain: Formatter = (level, message) => `[${level.toUpperCase()}] ${indented(message)}\n`

export const dated: Formatter = (level, message) => `${new Date().toISOString()} ${plain(level, message)}`

/** The journal makes an entry of each line, and takes its priority from a prefix, which it removes. */
export function forJournal(format: Formatter): Formatter {
  return (level, message, fields) =>
    format(level, message, fields).replace(/[^\n]*\n/g, `<${SYSLOG_PRIORITIES[level]}>$&`)
}

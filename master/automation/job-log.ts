// The log of one of the master's jobs travels in its report, as warnings, to the command that waits for it.

import {
  createLogger,
  isLogged,
  type Logger,
  type LogLevel,
  mostVerbose,
  type Severity,
  writeEntry,
} from '../../shared/system/log/logger.ts'

const MAX_LENGTH = 2 ** 20
const LINE = /^(debug|info|warning|error): (.*)$/s

/** A log that passes everything on to `outer`, and keeps in `lines` what a command at `level` would have printed. */
export function keepLog(outer: Logger, level: LogLevel): { log: Logger; lines: string[] } {
  const lines: string[] = []
  let length = 0
  const log = createLogger(mostVerbose(outer.level, level), (...entry) => {
    writeEntry(outer, entry)
    const [severity, message] = entry
    if (!isLogged(severity, level) || length > MAX_LENGTH) return
    length += message.length
    lines.push(length > MAX_LENGTH ? "warning: the rest of the job's log is left out" : `${severity}: ${message}`)
  })
  return { log, lines }
}

export function replayLog(lines: readonly string[], log: Logger): void {
  for (const line of lines) {
    const [, severity = 'warning', message = line] = LINE.exec(line) ?? []
    log[severity as Severity](message)
  }
}

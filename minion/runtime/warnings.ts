import { createLogger, type Logger, mostVerbose, writeEntry } from '../../shared/system/log/logger.ts'

const MAX_WARNINGS = 20
const MAX_LENGTH = 2000

/** The first few different warnings and errors that a job logs. */
export class Warnings {
  readonly #messages = new Set<string>()
  #hasMore = false

  /** Wraps `log`, so that its warnings and errors are also kept here. */
  noting(log: Logger): Logger {
    return createLogger(mostVerbose(log.level, 'warning'), (level, message, fields) => {
      writeEntry(log, [level, message, fields])
      if (level !== 'warning' && level !== 'error') return
      const shortened = message.slice(0, MAX_LENGTH)
      if (this.#messages.size < MAX_WARNINGS) this.#messages.add(shortened)
      else this.#hasMore ||= !this.#messages.has(shortened)
    })
  }

  all(): string[] {
    return [...this.#messages, ...(this.#hasMore ? ["there are more warnings in the minion's log"] : [])]
  }
}

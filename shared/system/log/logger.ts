/** Salt's level names, most talkative first. */
export const LOG_LEVELS = [
  'all',
  'garbage',
  'trace',
  'debug',
  'profile',
  'info',
  'warning',
  'error',
  'critical',
  'quiet',
] as const
export type LogLevel = (typeof LOG_LEVELS)[number]

/** The levels that a message can have. The others are only thresholds. */
export type Severity = 'debug' | 'info' | 'warning' | 'error'

/** What a message is about. Under `log_format: json` each is a key of its own. */
export interface LogFields {
  readonly jid?: string
  readonly minion?: string
}

/** Messages never hold environments or standard input. What may hold a secret goes through `Secrets.maskLog`. */
export interface Logger {
  /** Messages below this level are discarded. */
  readonly level: LogLevel
  /** A function is called only if its message will be logged. */
  debug(message: string | (() => string)): void
  info(message: string): void
  warning(message: string): void
  error(message: string): void
  /** The same log, with these fields added to every message. */
  child(fields: LogFields): Logger
}

/** One message as plain data, which can be sent to another thread or process. */
export type LogEntry = readonly [level: Severity, message: string, fields?: LogFields]

export type LogSink = (...entry: LogEntry) => void

export function isLogged(level: LogLevel, threshold: LogLevel): boolean {
  return LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(threshold)
}

/** The threshold that lets through all that either of these does. */
export function mostVerbose(a: LogLevel, b: LogLevel): LogLevel {
  return isLogged(a, b) ? b : a
}

const discard = (): void => {}

export function createLogger(threshold: LogLevel, sink: LogSink, fields?: LogFields): Logger {
  const at = (level: Severity): Logger['debug'] => {
    if (!isLogged(level, threshold)) return discard
    return (message) => sink(level, typeof message === 'function' ? message() : message, fields)
  }
  return {
    level: threshold,
    debug: at('debug'),
    info: at('info'),
    warning: at('warning'),
    error: at('error'),
    child: (added) => createLogger(threshold, sink, { ...fields, ...added }),
  }
}

/** Passes on an entry that another logger has made. */
export function writeEntry(log: Logger, [level, message, fields]: LogEntry): void {
  const bound = fields === undefined ? log : log.child(fields)
  bound[level](message)
}

export const silentLogger: Logger = createLogger('quiet', discard)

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

/** Messages never hold pillar values, command lines, environments or standard input. */
export interface Logger {
  debug(message: string): void
  info(message: string): void
  warning(message: string): void
  error(message: string): void
}

export type LogSink = (level: keyof Logger, message: string) => void

export function createLogger(threshold: LogLevel, sink: LogSink): Logger {
  const at = (level: keyof Logger) =>
    LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(threshold) ? () => {} : (message: string) => sink(level, message)
  return { debug: at('debug'), info: at('info'), warning: at('warning'), error: at('error') }
}

export const silentLogger: Logger = createLogger('quiet', () => {})

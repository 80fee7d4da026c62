import { pino } from 'pino'
import { printable } from '../../base/text/terminal.ts'
import type { Formatter } from './formats.ts'

// pino's own destinations are not used. The asynchronous one retries a full pipe for ever when the process exits, and
// keeps its file open, so that rotation would need a signal.
let line = ''

const logger = pino(
  {
    customLevels: { debug: 20, info: 30, warning: 40, error: 50 },
    useOnlyCustomLevels: true,
    level: 'debug',
    messageKey: 'message',
    // A line begins with the time, where pino would put the level. The level follows with the other keys.
    formatters: { level: () => ({}) },
    timestamp: () => `"time":"${new Date().toISOString()}"`,
    base: null,
  },
  {
    write(text) {
      line = text
    },
  },
)

export const json: Formatter = (level, message, fields) => {
  const { jid, minion } = fields ?? {}
  logger[level]({ level, pid: process.pid, jid, minion: minion && printable(minion) }, printable(message))
  return line
}

import { Cron } from 'croner'
import { BrineError, messageOf } from '../base/errors/brine-error.ts'

/** The first time after `after` at which something is due, if there is one. Times are in milliseconds since 1970. */
export type Timing = (after: number) => number | undefined

const TIME_OF_DAY = /^(?:(sun|mon|tue|wed|thu|fri|sat)[a-z]*\s+)?(\d\d?)(?::(\d\d))?(?::(\d\d))?\s*([ap]m)?$/i
const DATE_AND_TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z|[-+]\d\d:\d\d)?)?$/

export function cronTiming(pattern: string): Timing {
  try {
    const cron = new Cron(pattern)
    return (after) => cron.nextRun(new Date(after))?.getTime()
  } catch (error) {
    throw new BrineError('invalid', `'${pattern}' is not a cron pattern: ${messageOf(error)}`)
  }
}

export function isHourly(pattern: string): boolean {
  const fields = pattern.trim().split(/\s+/)
  return fields[0] === '@hourly' || fields.at(-4) === '*'
}

/** `5:00pm` is daily, `Monday 17:00` weekly, and `2027-01-02 03:04` once; all in local time. */
export function whenTiming(text: string): Timing {
  if (DATE_AND_TIME.test(text)) {
    const moment = parseMoment(text)
    return (after) => (moment > after ? moment : undefined)
  }
  const { weekday = '*', hour, minute, second } = parseTimeOfDay(text)
  return cronTiming(`${second} ${minute} ${hour} * * ${weekday}`)
}

export function parseMoment(text: string): number {
  // A date alone would be read as UTC.
  const moment = DATE_AND_TIME.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN
  if (Number.isNaN(moment)) throw new BrineError('invalid', `'${text}' is not a date such as 2027-01-02 03:04`)
  return moment
}

/** Whether a moment's time of day lies from `start` to `end`, which may be on the next day. */
export function dailyRange(start: string, end: string): (moment: number) => boolean {
  const [from, to] = [start, end].map((text) => {
    const { weekday, hour, minute, second } = parseTimeOfDay(text)
    if (weekday !== undefined) throw new BrineError('unsupported', `a range takes times of day, not '${text}'`)
    return hour * 3600 + minute * 60 + second
  }) as [number, number]
  return (moment) => {
    const date = new Date(moment)
    const now = date.getHours() * 3600 + date.getMinutes() * 60 + date.getSeconds()
    return from <= to ? from <= now && now <= to : from <= now || now <= to
  }
}

function parseTimeOfDay(text: string): { weekday?: string; hour: number; minute: number; second: number } {
  const [, weekday, hours, minutes, seconds, half] = TIME_OF_DAY.exec(text.trim()) ?? []
  const [minute, second] = [Number(minutes ?? 0), Number(seconds ?? 0)]
  const hour = half === undefined ? Number(hours) : (Number(hours) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0)
  // A bare number is most likely 17:00 that YAML read as base 60.
  if ((minutes ?? half) === undefined || Number(hours) > (half ? 12 : 23) || minute > 59 || second > 59) {
    throw new BrineError(
      'invalid',
      `'${text}' is not a time such as 5:00pm, 'Monday 17:00' or 2027-01-02 03:04 (quote it in YAML)`,
    )
  }
  return { weekday: weekday?.toUpperCase(), hour, minute, second }
}

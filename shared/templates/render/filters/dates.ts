import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectText } from '../../../data/python/expect.ts'
import { str } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import { native } from '../../jinja/values/native.ts'
import { strftime } from './strftime.ts'

const DAYS_FROM_TODAY = new Map(Object.entries({ yesterday: -1, today: 0, midnight: 0, tomorrow: 1 }))
const UNITS = ['year', 'month', 'day', 'hour', 'min', 'sec']
const OFFSET = /^([-+]?\d+) *(year|month|week|day|hour|min|sec)(?:ute|ond)?s?( ago)?$/
const NUMERIC_DATE =
  /^(\d{4})(?:[-/](\d\d?)[-/](\d\d?)|(0[1-9]|1[0-2])([0-3]\d))(?:[t ](\d\d?):(\d\d)(?::(\d\d))?(?:\.\d+)? ?(?:z|[-+][\d:]+)?)?$/
const WORDY_DATE = /^(?:\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?,?) \d{4}\b|^\d\d?\/\d\d?\/\d{4}\b/

function fromFields([year = 0, month = 0, day = 0, ...time]: readonly number[]): Date {
  return new Date(year, month - 1, day, ...time)
}

function fromNow(text: string): Date | undefined {
  const now = new Date()
  const fields = [
    now.getFullYear(),
    now.getMonth() + 1,
    now.getDate(),
    now.getHours(),
    now.getMinutes(),
    now.getSeconds(),
  ]
  if (text === 'now') return now
  const days = DAYS_FROM_TODAY.get(text)
  if (days !== undefined) return new Date(now.getFullYear(), now.getMonth(), now.getDate() + days)
  const [, amount, unit = '', ago] = OFFSET.exec(text) ?? []
  if (amount === undefined) return undefined
  const step = Number(amount) * (unit === 'week' ? 7 : 1) * (ago ? -1 : 1)
  return fromFields(fields.map((field, index) => (UNITS[index] === unit.replace('week', 'day') ? field + step : field)))
}

/** A date that is written out is taken as local time, whatever zone follows it, as in Salt. */
function parseDate(value: Value): Date | undefined {
  const text = value === null ? 'now' : str(value).trim().toLowerCase()
  const fields = typeof value === 'number' ? undefined : NUMERIC_DATE.exec(text)?.slice(1).filter(Boolean)
  if (fields !== undefined) return fromFields(fields.map(Number))
  if (/^-?\d+(?:\.\d*)?$/.test(text)) return new Date(Number(text) * 1000)
  return WORDY_DATE.test(text) ? new Date(text) : fromNow(text)
}

const formatDate = native(['date', 'format?'], (value, format = '%Y-%m-%d', context) => {
  context.noteImpure('the clock and time zone')
  const date = parseDate(value)
  if (date === undefined || Number.isNaN(date.getTime()))
    throw new BrineError('invalid', 'expected a Unix time, a date such as 2024-01-31, or words such as "3 days ago"')
  return strftime(date, expectText(format, 'the format'))
})

export const DATE_FILTERS = { strftime: formatDate, date_format: formatDate }

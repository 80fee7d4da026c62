import { refine, text } from '../../../shared/data/params/types.ts'

const DAY_MS = 86_400_000

/** In UTC, as `2030-01-31 23:59:00`. */
export function formatTime(date: Date): string {
  return date.toISOString().slice(0, 19).replace('T', ' ')
}

export function parseTime(written: string): Date | undefined {
  const date = new Date(`${written.replace(' ', 'T')}Z`)
  return Number.isNaN(date.getTime()) || formatTime(date) !== written || date.getUTCFullYear() < 1950 ? undefined : date
}

export const time = refine(text, 'a time in UTC, such as 2030-01-31 23:59:00', parseTime)

export function daysFromNow(days: number): Date {
  return new Date(Date.now() + days * DAY_MS)
}

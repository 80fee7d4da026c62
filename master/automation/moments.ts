import { parseMoment } from '../../shared/schedule/times.ts'

const UNIT_MS = new Map(Object.entries({ s: 1000, m: 60_000, h: 3600_000, d: 86_400_000 }))

/** Reads a local date and time, or an age such as `90m`, as milliseconds since 1970. */
export function momentOf(written: string): number {
  const [, amount, unit = ''] = /^(\d+)([smhd])$/.exec(written) ?? []
  if (amount === undefined) return parseMoment(written)
  return Math.max(0, Date.now() - Number(amount) * (UNIT_MS.get(unit) ?? 0))
}

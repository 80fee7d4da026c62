import { integer, type ValueType } from '../../../shared/data/params/types.ts'

/** The most members to report: Salt's `trim_output`. */
export const trimLimit: ValueType<number> = {
  label: 'true, false or a number',
  read(value) {
    const limit = typeof value === 'boolean' ? Number(value) * 100 : integer.read(value)
    return limit === 0 ? Number.POSITIVE_INFINITY : limit
  },
}

/** As Salt reports the members of a zip archive. */
export function trimWithNote(names: readonly string[], limit: number): readonly string[] {
  return names.length > limit ? [...names.slice(0, limit), `List trimmed after ${limit} files.`] : names
}

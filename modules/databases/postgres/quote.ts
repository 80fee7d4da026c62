import { withoutNul } from '../sql.ts'

export function identifier(name: string): string {
  return `"${withoutNul(name).replaceAll('"', '""')}"`
}

/** The `E` form means the same whatever `standard_conforming_strings` is. */
export function literal(value: string): string {
  return `E'${withoutNul(value).replace(/['\\]/g, '$&$&')}'`
}

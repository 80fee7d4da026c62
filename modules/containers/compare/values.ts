import { fieldsOf, isList, type Json } from '../engine/shapes.ts'

export type Difference = { readonly old: Json; readonly new: Json }
export type Differences = Record<string, Difference>

/** Without the engine's many ways to say nothing, and with keys in order. Undefined if nothing is left. */
function essence(value: Json | undefined): Json | undefined {
  if (isList(value)) return value.length === 0 ? undefined : value.map((item) => essence(item) ?? null)
  if (typeof value !== 'object' || value === null) return value || undefined
  const entries = Object.keys(value)
    .sort()
    .flatMap((key) => (essence(value[key]) === undefined ? [] : [[key, essence(value[key])]]))
  return entries.length === 0 ? undefined : Object.fromEntries(entries)
}

export function isSame(first: Json | undefined, second: Json | undefined): boolean {
  return JSON.stringify(essence(first)) === JSON.stringify(essence(second))
}

export function isEmpty(value: Json | undefined): boolean {
  return essence(value) === undefined
}

/** For a list whose order and repeats mean nothing. */
export function unordered(items: readonly Json[]): string[] {
  return [...new Set(items.map((item) => JSON.stringify(essence(item) ?? null)))].sort()
}

/** For a dict in which a key counts even if its value is empty. */
export function entriesOf(value: Json | undefined): string[] {
  return Object.entries(fieldsOf(value))
    .map(([key, item]) => `${key}=${JSON.stringify(item)}`)
    .sort()
}

export function difference(old: Json | undefined, wanted: Json | undefined): Difference {
  return { old: old ?? null, new: wanted ?? null }
}

/** Leaves out the groups that have no entries. */
export function nonEmpty<T extends object>(groups: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(groups).filter(([, group]) => Object.keys(group).length > 0))
}

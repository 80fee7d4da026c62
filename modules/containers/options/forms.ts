// The ways in which Salt lets container and network options be written.
import { isIP } from 'node:net'
import { BrineError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { optional, type Param, type Params } from '../../../shared/data/params/params.ts'
import { anything, integer, listOf, refine, text, type ValueType } from '../../../shared/data/params/types.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import type { Fields } from '../engine/shapes.ts'

export function form<T>(label: string, read: (value: Value) => T | undefined): ValueType<T> {
  return refine(anything, label, read)
}

/** Undefined if any item is. */
export function every<T, R>(items: readonly T[] | undefined, convert: (item: T) => R | undefined): R[] | undefined {
  const converted = items?.map(convert)
  return converted?.every((item) => item !== undefined) ? converted : undefined
}

/** A list, or text with commas. */
export function itemsIn(value: Value): readonly Value[] {
  if (typeof value !== 'string') return sequenceItems(value) ?? (value === false ? [] : [value])
  return value.trim() === '' ? [] : value.split(',').map((item) => item.trim())
}

export const words = form('a list, or text with commas', (value) => every(itemsIn(value), text.read))

/** A dict, or a list of dicts that add up to one. */
export const mapping = form('a dict, or a list of dicts', (value) => {
  const parts = value instanceof Dict ? [value] : sequenceItems(value)
  return parts?.every((part) => part instanceof Dict) ? new Dict(parts.flatMap((part) => [...part])) : undefined
})

export const apiFields = refine(mapping, mapping.label, (value) => toPlain(value) as Fields)

/** `alone` gives the value of a key that is written without one. Without it, that is refused. */
export function pairs(delimiter: string, alone?: (key: string) => string): ValueType<Map<string, string | null>> {
  function entriesOf(item: Value): [string, string | null][] | undefined {
    if (item instanceof Dict) return Array.from(item, ([key, value]) => [str(key), value === null ? null : str(value)])
    const written = text.read(item) ?? ''
    const at = written.indexOf(delimiter)
    if (at > 0) return [[written.slice(0, at).trim(), written.slice(at + 1).trim()]]
    return alone && written ? [[written, alone(written)]] : undefined
  }
  return form(`a dict, or a list of key${delimiter}value`, (value) => {
    const entries = every(itemsIn(value), entriesOf)
    return entries && new Map(entries.flat())
  })
}

function asFields(type: ReturnType<typeof pairs>): ValueType<Record<string, string>> {
  return refine(type, type.label, (map) => Object.fromEntries(Array.from(map, ([key, value]) => [key, value ?? ''])))
}

export const settings = asFields(pairs('='))
export const labels = asFields(pairs('=', () => ''))

/** As the engine takes them: a list of text, each a key, the delimiter and a value. */
export function joinedPairs(delimiter: string, alone?: (key: string) => string): ValueType<string[]> {
  const type = pairs(delimiter, alone)
  return refine(type, type.label, (map) =>
    Array.from(map, ([key, value]) => (value === null ? key : key + delimiter + value)),
  )
}

export const commandWords = form('a command line, or a list of its words', (value) => {
  const line = text.read(value)
  return line === undefined ? listOf(text).read(value) : unlessRefused(() => splitWords(line))
})

export const byteCount = refine(text, 'a number of bytes, or a size such as 512m', (size) => {
  const [, amount, unit = ''] = /^(-?\d+(?:\.\d+)?) ?([kmgt]?)i?b?$/.exec(size.toLowerCase()) ?? []
  return amount === undefined ? undefined : Math.trunc(Number(amount) * 1024 ** (unit ? 'kmgt'.indexOf(unit) + 1 : 0))
})

export const absolutePath = refine(text, 'an absolute path', (path) => (path.startsWith('/') ? path : undefined))

/** Each `PATH:AMOUNT`, or a dict with `Path` and `field`. */
export function perDevice(field: string, amount: ValueType<number> = integer): ValueType<Fields[]> {
  return form(`a list of PATH:${field.toUpperCase()}`, (value) =>
    every(itemsIn(value), (item) => {
      const [path, given] = item instanceof Dict ? [item.get('Path'), item.get(field)] : str(item).split(/:(?!.*:)/)
      const [Path, number] = [absolutePath.read(path ?? null), amount.read(given ?? null)]
      return Path === undefined || number === undefined ? undefined : { Path, [field]: number }
    }),
  )
}

/** The API's own names for the keys of a dict, which may be written as Docker's Python library has them. */
export function capitalised(value: Dict): Fields {
  const named = Array.from(value, ([key, item]) => [
    str(key).replace(/(?:^|_)([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    toPlain(item),
  ])
  return Object.fromEntries(named)
}

/** Declares other names for some parameters. */
export function aliasParams(params: Params, aliases: Readonly<Record<string, string>>): Record<never, Param> {
  const declared = Object.entries(aliases).map(([alias, name]) => {
    const param = params[name]
    return [alias, optional(param && 'type' in param ? param.type : anything, `Another name for \`${name}\`.`)]
  })
  return Object.fromEntries(declared)
}

/** The arguments, with each that was given under an alias moved to its own name. */
export function withoutAliases<T extends { ignore_collisions: boolean }>(
  args: T,
  aliases: Readonly<Record<string, string>>,
): T {
  const moved: Record<string, unknown> = { ...args }
  for (const [alias, name] of Object.entries(aliases)) {
    if (moved[alias] !== undefined && moved[name] !== undefined && !args.ignore_collisions)
      throw new BrineError('invalid', `'${alias}' is an alias for '${name}', they cannot both be used`)
    moved[name] ??= moved[alias]
  }
  return moved as T
}

export function requireAddresses(option: string, addresses: readonly string[]): void {
  const wrong = addresses.find((address) => isIP(address) === 0)
  if (wrong !== undefined) throw new BrineError('invalid', `${option}: '${wrong}' is not a valid IP address`)
}

// How the value of an extension is written: as in OpenSSL's configuration, or as a list or a dict.
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { flag, integer, readAs, refine } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'

/** Sets `critical` apart. Text becomes a list of what stands between its commas, and a dict stays one. */
export function readNotation(given: Value): { critical: boolean; value: Value[] | Dict } {
  if (given instanceof Dict) {
    const value = given.copy()
    value.delete('critical')
    return { critical: readAs(flag, given.get('critical') ?? false, "'critical'"), value }
  }
  const items =
    typeof given === 'string'
      ? given
          .replace(/^\s*critical\s/, 'critical,')
          .split(',')
          .map((word) => word.trim())
      : asItems(given)
  return { critical: items.includes('critical'), value: items.filter((item) => item !== 'critical' && item !== '') }
}

/** Each `name:value`, and each entry of a dict. A bare word has the value true. */
export function pairsOf(value: Value, separator = ':'): [string, Value][] {
  return asItems(value).flatMap((item): [string, Value][] => {
    if (item instanceof Dict) return Array.from(item, ([name, each]) => [str(name), each])
    const written = str(item)
    const at = written.indexOf(separator)
    return [at < 0 ? [written, true] : [written.slice(0, at).trim(), written.slice(at + 1).trim()]]
  })
}

/** The pairs by name, in any case. Throws for a name that is not known, which would otherwise be dropped. */
export function fieldsOf<const Name extends string>(
  value: Value,
  known: readonly Name[],
): Partial<Record<Name, Value>> {
  const fields: Partial<Record<Name, Value>> = {}
  for (const [name, each] of pairsOf(value)) {
    const field = known[indexOfWord(name, known)]
    if (field !== undefined && each !== null) fields[field] = each
  }
  return fields
}

export function indexOfWord(word: Value, known: readonly string[]): number {
  const index = known.findIndex((each) => each !== '' && each.toLowerCase() === str(word).toLowerCase())
  if (index < 0) throw new BrineError('invalid', `'${str(word)}' is none of ${known.filter(Boolean).join(', ')}`)
  return index
}

/** A number with the bit of each word set, where the first of `known` is the lowest. */
export function toBits(words: Value, known: readonly string[]): number {
  return asItems(words).reduce<number>((bits, word) => bits | (1 << indexOfWord(word, known)), 0)
}

export function fromBits(bits: number, known: readonly string[]): string[] {
  return known.filter((_word, index) => (bits & (1 << index)) !== 0)
}

const COUNT = refine(integer, 'a whole number that is not negative', (number) => (number >= 0 ? number : undefined))

export function countOf(value: Value | undefined, name: string): number | undefined {
  return value === undefined ? undefined : readAs(COUNT, value, name)
}

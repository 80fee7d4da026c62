import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Masked, Secrets } from './secrets.ts'

/** These give data under the names that people chose for it. */
const NAMED_DATA =
  /^(?:(?:pillar|grains|config|environ|sdb)\.(?:get|items?|data|raw|fetch|option)|test\.(?:kw)?arg|shadow\.info)$/

/** Masks what a function gave, in the way that suits that function. */
export function maskResult(
  result: Value,
  { fun, positional, named }: { fun: string; positional: readonly Value[]; named: Dict },
  secrets: Secrets,
): Masked {
  if (!NAMED_DATA.test(fun)) return secrets.separate(result)
  const key = positional[0] ?? named.get('key')
  if (!/\.(?:get|fetch|option|raw)$/.test(fun) || typeof key !== 'string') return secrets.separate(result, 'by key')
  // `pillar.get db:password` gives a value without the keys that make it a secret.
  const path = key.split(':')
  const nested = path.reduceRight<Value>((inner, name) => new Dict([[name, inner]]), result)
  const { value, hidden } = secrets.separate(nested, 'by key')
  return { hidden, value: path.reduce((outer) => (outer instanceof Dict ? (outer.values()[0] ?? null) : outer), value) }
}

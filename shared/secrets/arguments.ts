import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Secret } from './forms.ts'
import { secretsIn } from './stored.ts'

/** The functions that are commonly given a secret by position, and the names of their arguments up to that one. */
export const POSITIONAL_NAMES: ReadonlyMap<string, readonly string[]> = new Map([
  ['shadow.gen_password', ['password']],
  ['shadow.set_password', ['name', 'password']],
  ['hashutil.hmac_compute', ['string', 'shared_secret']],
  ['hashutil.hmac_signature', ['string', 'shared_secret']],
  ['hashutil.github_signature', ['string', 'shared_secret']],
  ...['create', 'exists', 'chpass'].map((verb): [string, string[]] => [
    `mysql.user_${verb}`,
    ['user', 'host', 'password', 'password_hash'],
  ]),
])

/** These take a key and then its value. */
const SETTERS = /^(?:grains\.(?:set|setval|append)|environ\.setval|sdb\.set)$/

/** A call's positional arguments, each under its name where that is known, so that `secret_keys` can judge it. */
export function namedPositionals({ fun, positional }: { fun: string; positional: readonly Value[] }): Dict[] {
  const names: readonly Value[] = SETTERS.test(fun) ? ['key', positional[0] ?? null] : (POSITIONAL_NAMES.get(fun) ?? [])
  return positional.map((value, index) => new Dict([[typeof names[index] === 'string' ? names[index] : '', value]]))
}

/** These store whatever they are given, apart from where it goes, which is their first argument. */
const STORERS = /^(?:sdb\.set|vault\.write_(?:secret|raw))$/

/** The secrets that a call hands to a store of them, under whatever names. */
export function secretsToStore({
  fun,
  positional,
  named,
}: {
  fun: string
  positional: readonly Value[]
  named: Dict
}): Secret[] {
  if (!STORERS.test(fun)) return []
  const values = [...named].flatMap(([name, value]) => (name === 'path' || name === 'uri' ? [] : [value]))
  return secretsIn([...positional.slice(1), ...values])
}

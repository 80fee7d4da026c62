import { traverse } from '../data/traverse.ts'
import { Dict } from '../data/values/dict.ts'
import { sequenceItems, type Value } from '../data/values/value.ts'
import type { Secret } from './forms.ts'
import { secretsUnderKeys } from './secret-keys.ts'

const ANY_SECRET = ['secret']

/** The option in which a loaded configuration lists the places, each a list of keys, that `sdb://` filled in. */
export const SDB_PLACES = '__sdb_places'

/** What to mask of data that came from a store of secrets: all of it, as if it were under a key named `secret`. */
export function secretsIn(data: Value): Secret[] {
  return secretsUnderKeys(Dict.of({ secret: data }), ANY_SECRET)
}

/** The secrets that `sdb://` put in a configuration. */
export function configuredSecrets(opts: Dict): Secret[] {
  const places = sequenceItems(opts.get(SDB_PLACES) ?? null) ?? []
  return places.flatMap((keys) => secretsIn(traverse(opts, sequenceItems(keys) ?? []) ?? null))
}

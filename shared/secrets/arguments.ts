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
  ['x509.create_private_key', ['algo', 'keysize', 'passphrase']],
  ['x509.encode_private_key', ['private_key', 'encoding', 'passphrase', 'private_key_passphrase']],
  ['x509.create_certificate', ['ca_server', 'signing_policy', 'encoding', 'append_certs', 'pkcs12_passphrase']],
  [
    'x509.encode_certificate',
    ['certificate', 'encoding', 'append_certs', 'private_key', 'private_key_passphrase', 'pkcs12_passphrase'],
  ],
  ['x509.create_csr', ['private_key', 'private_key_passphrase']],
  ['x509.create_crl', ['signing_private_key', 'revoked', 'signing_cert', 'signing_private_key_passphrase']],
  ['x509.get_private_key_size', ['private_key', 'passphrase']],
  ['x509.get_public_key', ['key', 'passphrase']],
  ['x509.verify_private_key', ['private_key', 'public_key', 'passphrase']],
  ['x509.verify_signature', ['certificate', 'signing_pub_key', 'signing_pub_key_passphrase']],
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

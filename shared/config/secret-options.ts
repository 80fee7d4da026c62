import { defaulted, type Params } from '../data/params/params.ts'
import { oneOrMore, text } from '../data/params/types.ts'

/** A bare `key` is too often public, or no key at all. */
const KINDS_OF_KEY = 'api app access account auth client encryption hmac jwt license session shared signing'.split(' ')

export const SECRET_OPTIONS = {
  secret_keys: defaulted(
    oneOrMore(text),
    [
      ...['*password*', '*passwd*', '*passphrase*', '*secret*', '*token*', '*private?key*', '*privatekey*'],
      ...[
        '*pass',
        'pass_*',
        '*_pass_*',
        '*pw',
        '*pwd',
        '*psk',
        '*credential*',
        '*creds',
        'masterauth',
        '*erlang_cookie',
      ],
      ...KINDS_OF_KEY.map((kind) => `*${kind}_key*`),
      ...['*apikey*', '*authkey*', '*accesskey*', '*privkey*', '*presharedkey*'],
    ],
    'Wildcards, in any case. What is under a pillar key, a grain or an argument that matches one is masked in output.',
  ),
} satisfies Params

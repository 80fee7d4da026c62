import { defaulted, type Params } from '../params/params.ts'
import { oneOrMore, text } from '../params/types.ts'

export const SECRET_OPTIONS = {
  secret_keys: defaulted(
    oneOrMore(text),
    ['*password*', '*passwd*', '*passphrase*', '*secret*', '*token*', '*private?key*', '*privatekey*'],
    'Wildcards, in any case. What is under a pillar key or an argument that matches one is masked in output.',
  ),
} satisfies Params

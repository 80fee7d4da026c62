import { createHash, randomInt, randomUUID } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, flag, integer, listOf, oneOf, text, type ValueType } from '../../../shared/data/params/types.ts'
import { sample as drawSample, PythonRandom } from '../../../shared/data/python/random.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { type Int, isInt } from '../../../shared/data/values/value.ts'
import { cryptSalt, hashPassword } from '../../accounts/users/passwords.ts'
import { hashName, textOrBytes } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'

const MAX_LENGTH = 1_000_000

const ALPHABETS = [
  ['lowercase', 'abcdefghijklmnopqrstuvwxyz'],
  ['uppercase', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'],
  ['digits', '0123456789'],
  ['punctuation', '!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~'],
  ['whitespace', ' \t\n\r\v\f'],
] as const

/** The number 1 and the text '1' are different seeds. */
const seedType: ValueType<string | Int> = {
  label: 'text or a whole number',
  read: (value) => (typeof value === 'string' || isInt(value) ? value : undefined),
}

const SAME_AGAIN = 'The same seed always gives the same result, which is also the one that Salt gives.'
const ITEMS = required(listOf(anything), 'The items.')

export const getStr = defineFunction({
  name: 'random.get_str',
  summary: 'Gives random text that is fit for a password.',
  effect: 'reads',
  params: {
    length: defaulted(integer, 20, 'How many characters.'),
    chars: optional(text, 'Uses only these characters.'),
    lowercase: defaulted(flag, true, 'Uses a to z.'),
    uppercase: defaulted(flag, true, 'Uses A to Z.'),
    digits: defaulted(flag, true, 'Uses 0 to 9.'),
    punctuation: defaulted(flag, true, 'Uses ASCII punctuation.'),
    whitespace: defaulted(flag, false, 'Uses white space.'),
    printable: defaulted(flag, false, 'Uses all of these.'),
  },
  run(args) {
    const classes = ALPHABETS.filter(([name]) => args.printable || args[name]).map(([, chars]) => chars)
    const alphabet = [...new Set((!args.printable && args.chars) || classes.join(''))]
    if (alphabet.length === 0) throw new BrineError('invalid', 'random.get_str has no characters to choose from')
    if (args.length > MAX_LENGTH) throw new BrineError('limit', `random.get_str gives at most ${MAX_LENGTH} characters`)
    return Array.from({ length: args.length }, () => alphabet[randomInt(alphabet.length)]).join('')
  },
})

export const randInt = defineFunction({
  name: 'random.rand_int',
  summary: 'Gives a random whole number.',
  effect: 'reads',
  params: {
    start: defaulted(integer, 1, 'The lowest.'),
    end: defaulted(integer, 10, 'The highest.'),
    seed: optional(seedType, SAME_AGAIN),
  },
  run: ({ start, end, seed }) => start + new PythonRandom(seed).below(end - start + 1),
})

export const seed = defineFunction({
  name: 'random.seed',
  summary: 'Gives a number that looks random but is always the same for this minion.',
  examples: ["- minute: {{ salt['random.seed'](60) }}"],
  effect: 'pure',
  params: {
    range: defaulted(integer, 10, 'The number is below this.'),
    hash: optional(seedType, "A seed to use in place of the minion's id."),
  },
  run: ({ range, hash }, { grains }) => new PythonRandom(hash ?? str(grains.get('id') ?? '')).below(range),
})

export const sample = defineFunction({
  name: 'random.sample',
  summary: 'Picks some items of a list at random.',
  effect: 'reads',
  params: { value: ITEMS, size: required(integer, 'How many.'), seed: optional(text, SAME_AGAIN) },
  run: ({ value, size, seed }) => drawSample(value, size, seed),
})

export const shuffle = defineFunction({
  name: 'random.shuffle',
  summary: 'Gives the items of a list in random order.',
  effect: 'reads',
  params: { value: ITEMS, seed: optional(text, SAME_AGAIN) },
  run: ({ value, seed }) => drawSample(value, value.length, seed),
})

export const hash = defineFunction({
  name: 'random.hash',
  summary: 'Gives a hash, in hex.',
  effect: 'pure',
  params: { value: required(textOrBytes, 'The input.'), algorithm: defaulted(hashName, 'sha512', 'The hash.') },
  run: ({ value, algorithm }) => createHash(algorithm).update(value).digest('hex'),
})

export const shadowHash = defineFunction({
  name: 'random.shadow_hash',
  summary: 'Gives a password hash that is fit for /etc/shadow.',
  effect: 'reads',
  params: {
    crypt_salt: optional(cryptSalt, 'The salt. Left out, a random one.'),
    password: optional(text, 'The password. Left out, a random one that nobody knows.'),
    algorithm: defaulted(oneOf('sha256', 'sha512'), 'sha512', 'The scheme.'),
  },
  run: ({ crypt_salt, password = randomUUID(), algorithm }) => hashPassword(password, algorithm, crypt_salt),
})

export const strEncode = defineFunction({
  name: 'random.str_encode',
  summary: 'Encodes text.',
  effect: 'pure',
  params: {
    value: required(textOrBytes, 'The input.'),
    encoder: defaulted(oneOf('base64'), 'base64', 'The encoding.'),
  },
  run: ({ value, encoder }) => Buffer.from(value).toString(encoder),
})

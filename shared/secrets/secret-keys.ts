import { compileGlob } from '../data/python/glob.ts'
import { Dict } from '../data/values/dict.ts'
import { isInt, sequenceItems, type Value } from '../data/values/value.ts'
import { Walk } from '../data/values/walk.ts'
import { isLongEnough, isMaskable, MIN_SECRET_LENGTH, type Secret } from './forms.ts'
import { embeddedSecrets, FORM_HINT } from './patterns.ts'

/**
 * What the keys above a value say of it. `about` is a setting that concerns a secret, such as `password_encryption`.
 * `doubtful` looks like a setting but lies among secrets, such as `secrets:port`, and counts only if it is long text.
 */
export type Sensitivity = 'plain' | 'secret' | 'about' | 'doubtful'

const wordsOf = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/))

const SETTING_SUFFIXES = wordsOf(`file filename path dir directory folder location source url uri endpoint server host
  port name names username owner group mode type types encryption algorithm algo method methods scheme cipher format
  encoding length len size bits num count limit min max ttl timeout interval expiry expire expires expiration lifetime
  validity duration age days hours minutes seconds rotation policy authentication required enabled disabled command cmd
  script helper header field column attribute attr param prompt prefix provider backend engine driver plugin class
  version issuer audience scope scopes attempts retries history complexity strength regex pattern filter query arn ref
  files paths dirs env var variable store mount namespace region bucket manager hashing hasher encoder alg rules check`)
const SETTING_PREFIXES = wordsOf('use enable disable require allow permit manage generate enforce update min max num')
/** Words that only happen to hold one of the default patterns. */
const LOOKALIKES =
  /(?:by|com|sur|tres|over|under|multi)pass|(?:cgi|wsgi|grpc)_pass|tokeni[sz]|secretar|passwordless|nopasswd/g
const SETTING_VALUES = wordsOf(`yes no true false on off none null nil auto default enabled disabled required optional
  always never latest installed present absent files compat x * ! !! !*`)
const PATH =
  /^(?:(?:salt|file):\/\/|~\/|\.\.?\/|\/(?:etc|var|run|srv|opt|home|root|usr|tmp|mnt|dev|data|bin|sbin)\b)\S*$|^(?:\/[\w.@+-]+)+\.[a-z]{2,6}$/
/** Longer text, or text with other characters, is data that serves as a key: a path, or a state's tag. */
const NAME = /^[\p{L}\d_ .:@-]{1,100}$/u
const MAX_VERDICTS = 10_000

const compiled = new WeakMap<readonly string[], SecretKeys>()

/** The option `secret_keys`: which names stand for a secret. */
export class SecretKeys {
  /** Finds a part of each such name in a text, so that the rest of it need not be looked at. */
  readonly hint: RegExp
  /** A text in which this finds nothing has no secret that is known by its form. */
  readonly anyForm: RegExp
  /** Each with a word that it needs, so that few are ever compiled. */
  readonly #patterns: readonly { readonly glob: string; readonly word: string }[]
  /** Rules out most keys at one look. */
  readonly #anyWord: RegExp
  readonly #verdicts = new Map<string, Sensitivity>()

  static of(patterns: readonly string[]): SecretKeys {
    const keys = compiled.get(patterns) ?? new SecretKeys(patterns)
    compiled.set(patterns, keys)
    return keys
  }

  private constructor(patterns: readonly string[]) {
    this.#patterns = patterns
      .map((pattern) => pattern.toLowerCase())
      .map((glob) => ({ glob, word: longestWordOf(glob) }))
    this.#anyWord = new RegExp(this.#patterns.map(({ word }) => word).join('|'))
    const hints = new Set(this.#patterns.map(({ word }) => word).filter(Boolean))
    this.hint = new RegExp([...hints].join('|') || '(?!)', 'gi')
    this.anyForm = new RegExp(`${this.hint.source}|${FORM_HINT}`, 'i')
  }

  sensitivityOf(key: Value, outer: Sensitivity = 'plain'): Sensitivity {
    if (typeof key !== 'string') return outer
    let own = this.#verdicts.get(key)
    if (own === undefined) {
      if (this.#verdicts.size > MAX_VERDICTS) this.#verdicts.clear()
      own = this.#judge(key)
      this.#verdicts.set(key, own)
    }
    if (own !== 'plain' || outer === 'plain') return own
    if (!SETTING_SUFFIXES.has(splitName(key).at(-1) ?? '')) return 'secret'
    return outer === 'about' ? 'about' : 'doubtful'
  }

  namesSecret(name: string): boolean {
    return this.sensitivityOf(name) === 'secret'
  }

  /** Whether what is written after `name=` in a text is a secret. */
  isAssignedSecret(name: string, value: string): boolean {
    return !isPlace(name, value) && isSecretValue(value, this.sensitivityOf(name))
  }

  #judge(key: string): Sensitivity {
    const lowered = key.toLowerCase()
    if (!this.#anyWord.test(lowered)) return 'plain'
    const matchers = this.#patterns.filter(({ word }) => lowered.includes(word)).map(({ glob }) => compileGlob(glob))
    if (matchers.length === 0) return 'plain'
    const words = splitName(key)
    const matching = matchers.filter((matches) => [lowered, words.join('_')].some((name) => matches(name)))
    if (matching.length === 0) return 'plain'
    // A pattern that needs the telling word, such as `*_file`, was written for just this kind of key.
    const holdsWithout = (rest: string): boolean => matching.every((matches) => matches(rest))
    if (SETTING_SUFFIXES.has(words.at(-1) ?? '') && holdsWithout(words.slice(0, -1).join('_'))) return 'about'
    if (SETTING_PREFIXES.has(words[0] ?? '') && holdsWithout(words.slice(1).join('_'))) return 'about'
    const rest = words.join('_').replace(LOOKALIKES, '')
    const isLookalike = rest !== words.join('_') && !matchers.some((matches) => matches(rest))
    return isLookalike ? 'plain' : 'secret'
  }
}

/** `dbPassword`, `db-password` and `DB_PASSWORD` have the same words. */
function splitName(key: string): string[] {
  return key
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter(Boolean)
}

function longestWordOf(pattern: string): string {
  const words = pattern.replace(/\[.*?\]/g, '*').match(/[a-z\d]+/g) ?? []
  return words.reduce((longest, word) => (word.length >= longest.length ? word : longest), '')
}

export function isName(key: Value): boolean {
  return typeof key !== 'string' || NAME.test(key)
}

export function isPath(text: string): boolean {
  return PATH.test(text)
}

/** Two names that stand for a password, or else for where nginx sends requests and for the shell's folder. */
function isPlace(name: Value, value: string): boolean {
  if (name === 'proxy_pass') return value.includes('://')
  return typeof name === 'string' && /^(?:old)?pwd$/i.test(name) && value.startsWith('/')
}

/** A switch, a path or a small number is no secret under any key. */
export function isSecretValue(value: Value, sensitivity: Sensitivity): boolean {
  if (sensitivity === 'plain' || sensitivity === 'about') return false
  if (value instanceof Uint8Array) return value.length > 0
  if (sensitivity === 'doubtful') return typeof value === 'string' && isLongEnough(value) && !isPath(value)
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'bigint') return false
  const text = String(value).trim()
  return !/^-?\d{0,3}$/.test(text) && !SETTING_VALUES.has(text.toLowerCase()) && !isPath(text)
}

/** The secrets in some data: what is below a key that matches one of the wildcards, and what is known by its form. */
export function secretsUnderKeys(data: Value, patterns: readonly string[]): Secret[] {
  const keys = SecretKeys.of(patterns)
  const found: Secret[] = []
  forEachScalar(data, keys, (value, sensitivity, key) => {
    if (isSecretValue(value, sensitivity) && !isPlace(key, String(value))) {
      const secret = value instanceof Uint8Array ? value : String(value)
      if (isMaskable(secret)) found.push(secret)
    } else if (typeof value === 'string' && keys.anyForm.test(value)) found.push(...embeddedSecrets(value))
  })
  return found
}

/** All the text and bytes of at least this length, keys apart. */
export function stringsIn(data: Value, minLength = MIN_SECRET_LENGTH): Secret[] {
  const found: Secret[] = []
  forEachScalar(data, undefined, (value) => {
    if ((typeof value === 'string' || value instanceof Uint8Array) && value.length >= minLength) found.push(value)
  })
  return found
}

/** All the whole numbers that are long enough to be masked, as text. */
export function longNumbersIn(data: Value): string[] {
  const found: string[] = []
  forEachScalar(data, undefined, (value) => {
    if (isInt(value) && isMaskable(String(value))) found.push(String(value))
  })
  return found
}

function forEachScalar(
  data: Value,
  keys: SecretKeys | undefined,
  found: (value: Value, sensitivity: Sensitivity, key: Value) => void,
): void {
  const walk = new Walk()
  function visit(value: Value, sensitivity: Sensitivity, key: Value): void {
    const items = sequenceItems(value)
    if (value instanceof Dict) {
      walk.within(value.size, () => {
        value.forEach((item, name) => {
          visit(item, keys?.sensitivityOf(name, sensitivity) ?? sensitivity, name)
        })
      })
    } else if (items !== undefined) {
      walk.within(items.length, () => {
        for (const item of items) visit(item, sensitivity, key)
      })
    } else found(value, sensitivity, key)
  }
  visit(data, 'plain', null)
}

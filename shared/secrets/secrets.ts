import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import { PyObject, Tuple, type Value } from '../data/values/value.ts'
import { Walk } from '../data/values/walk.ts'
import { createLogger, type LogEntry, type Logger, writeEntry } from '../system/log/logger.ts'
import { joinSpans, type Span } from './finder.ts'
import { asLatin1, MIN_SHORT_LENGTH, type Secret } from './forms.ts'
import { KnownSecrets } from './known-secrets.ts'
import { MASK } from './mask.ts'
import { MAX_KEY_LENGTH, openKeyAt, spansByForm } from './patterns.ts'
import { maskReplacedFields, maskReplacedLines, type OnHidden } from './replaced.ts'
import {
  isName,
  isSecretValue,
  longNumbersIn,
  SecretKeys,
  type Sensitivity,
  secretsUnderKeys,
  stringsIn,
} from './secret-keys.ts'

/** A value as it is shown, and the parts of the real one that were masked. With none, it is the real one. */
export interface Masked<T = Value> {
  readonly value: T
  readonly hidden: readonly Secret[]
}

/**
 * `by key` also masks whatever stands under a secret's name, however short. That suits data that people have named. In
 * other results a key is as likely to be the package `passwd`.
 */
export type Reach = 'by value' | 'by key'

const ignore: OnHidden = () => {}

const MAX_CLEAN_TEXTS = 10_000
const MAX_CLEAN_LENGTH = 256

/**
 * The secrets that one run has met. Nothing that a run works with is masked: only copies, for showing. Those that are
 * known by their form, such as private keys, are masked without having been met.
 */
export class Secrets {
  readonly #known = new KnownSecrets()
  readonly #names: SecretKeys
  /** Short texts that hold none of the secrets met so far. Results repeat their keys, and a job masks each result twice. */
  readonly #clean = new Set<string>()

  /** `keys` is the option `secret_keys`. */
  constructor(readonly keys: readonly string[]) {
    this.#names = SecretKeys.of(keys)
  }

  get isEmpty(): boolean {
    return this.#known.isEmpty
  }

  add(secrets: Iterable<Secret>): this {
    for (const secret of secrets) {
      this.#known.add(secret)
      this.#clean.clear()
    }
    return this
  }

  addUnderKeys(data: Value): this {
    return this.add(secretsUnderKeys(data, this.keys))
  }

  mask(value: Dict, reach?: Reach): Dict
  mask(value: Value, reach?: Reach): Value
  mask(value: Value, reach?: Reach): Value {
    return this.separate(value, reach).value
  }

  separate(value: Dict, reach?: Reach): Masked<Dict>
  separate(value: Value, reach?: Reach): Masked
  separate(value: Value, reach: Reach = 'by value'): Masked {
    const hidden = new Set<Secret>()
    const onHidden = (secret: Secret): void => {
      hidden.add(secret)
    }
    const walk = new Walk()
    const visit = (item: Value, sensitivity: Sensitivity): Value => {
      if (typeof item === 'string' && sensitivity === 'plain') return this.maskText(item, onHidden)
      if (item instanceof PyObject) return visit(item.toData(), sensitivity)
      if (item instanceof Dict) {
        const under = (key: Value): Sensitivity =>
          reach === 'by key' && isName(key) ? this.#names.sensitivityOf(key, sensitivity) : sensitivity
        return walk.within(item.size, () => maskDict(item, visit, under, onHidden))
      }
      if (!Array.isArray(item) && !(item instanceof Tuple)) return this.#maskScalar(item, sensitivity, onHidden)
      const items = Array.isArray(item) ? item : item.items
      const masked = walk.within(items.length, () => items.map((each) => visit(each, sensitivity)))
      if (masked.every((each, index) => each === items[index])) return item
      return Array.isArray(item) ? masked : new Tuple(masked)
    }
    return { value: visit(value, 'plain'), hidden: [...hidden] }
  }

  maskText(text: string, onHidden = ignore): string {
    const masked = this.#replace(text, onHidden)
    return masked === text ? text : maskReplacedLines(masked, onHidden)
  }

  /** The lines of a text, masked. A secret of several lines leaves a mask on each, so that they keep their numbers. */
  maskLines(text: string): string[] {
    return withMasks(text, this.#spans(text), ignore, (secret) => secret.replace(/[^\n]+/g, MASK)).split('\n')
  }

  maskLog(log: Logger): Logger {
    return createLogger(log.level, (...entry) => writeEntry(log, this.maskEntry(entry)))
  }

  maskEntry([level, message, fields]: LogEntry): LogEntry {
    const masked = Object.entries(fields ?? {}).map(([name, value]) => [name, value && this.maskText(value)])
    return [level, this.maskText(message), fields && Object.fromEntries(masked)]
  }

  /** Names the secrets that are in a job's arguments, so that the history, events and minions can mask them. */
  markArguments<T extends { positional: readonly Value[]; named: Dict }>(given: T): T {
    const secrets = this.foundIn([[...given.positional], given.named])
    return secrets.length === 0 ? given : { ...given, secrets }
  }

  /** Splits what a stream has written into what can be shown, masked, and an end that may yet turn out to be a secret. */
  maskSoFar(text: string): { shown: string; held: string } {
    const spans = this.#spans(text)
    const settled = this.#known.settledLength(text)
    let cut = Math.min(settled, openKeyAt(text) ?? settled, this.#unfinishedAt(text))
    for (let last = -1; last !== cut; ) {
      last = cut
      // What is held is searched again without what came before it, so no word or assignment is cut either.
      cut = Math.min(this.#unfinishedAt(text.slice(0, cut)), spans.find(([, end]) => cut < end)?.[0] ?? cut)
    }
    if (text.length - cut > MAX_KEY_LENGTH)
      cut = spans.find(([start, end]) => start < settled && settled < end)?.[0] ?? settled
    const shown = spans.filter(([, end]) => end <= cut)
    return { shown: withMasks(text.slice(0, cut), shown, ignore), held: text.slice(cut) }
  }

  /** The parts of these values that are secrets which it has met. They tell nothing that the data does not. */
  foundIn(data: Value): Secret[] {
    if (this.isEmpty) return []
    const found = [...stringsIn(data, MIN_SHORT_LENGTH), ...longNumbersIn(data)].flatMap((item) =>
      joinSpans(this.#known.spans(typeof item === 'string' ? item : asLatin1(item))).map(([start, end]) =>
        item.slice(start, end),
      ),
    )
    return [...new Set(found)]
  }

  /** Where the last word of a text begins, or its last line, if that has the look of leading up to a secret. */
  #unfinishedAt(text: string): number {
    const start = Math.max(text.lastIndexOf('\n') + 1, text.length - MAX_KEY_LENGTH)
    const line = text.slice(start)
    if (line.search(this.#names.hint) >= 0 || /:\/\/|-----|\$|uthorization|mysql|mariadb|curl /.test(line)) return start
    let at = text.length
    while (at > start && /[\w:/-]/.test(text.charAt(at - 1))) at--
    return at
  }

  #spans(text: string): Span[] {
    if (text.length < MIN_SHORT_LENGTH) return []
    const known = this.#known.spans(text)
    const spans = this.#names.anyForm.test(text) ? known.concat(spansByForm(text, this.#names)) : known
    return spans.length > 1 ? joinSpans(spans) : spans
  }

  #replace(text: string, onHidden: OnHidden): string {
    const isShort = text.length <= MAX_CLEAN_LENGTH
    if (isShort && this.#clean.has(text)) return text
    const spans = this.#spans(text)
    if (spans.length > 0) return withMasks(text, spans, onHidden)
    if (this.#clean.size >= MAX_CLEAN_TEXTS) this.#clean.clear()
    if (isShort) this.#clean.add(text)
    return text
  }

  #maskScalar(value: Value, sensitivity: Sensitivity, onHidden: (secret: Secret) => void): Value {
    if (value !== MASK && isSecretValue(value, sensitivity)) {
      onHidden(value instanceof Uint8Array ? value : str(value))
      return MASK
    }
    if (typeof value === 'string') return this.maskText(value, onHidden)
    if (value instanceof Uint8Array) {
      const text = asLatin1(value)
      const masked = this.#replace(text, (part) => onHidden(Buffer.from(part, 'latin1')))
      return masked === text ? value : Buffer.from(masked, 'latin1')
    }
    if (this.isEmpty || (typeof value !== 'number' && typeof value !== 'bigint') || value < 100_000) return value
    return this.#replace(String(value), onHidden) === MASK ? MASK : value
  }
}

function withMasks(
  text: string,
  spans: readonly Span[],
  onHidden: OnHidden,
  maskOf = (_secret: string): string => MASK,
): string {
  let [masked, from] = ['', 0]
  for (const [start, end] of spans) {
    const secret = text.slice(start, end)
    onHidden(secret)
    masked += text.slice(from, start) + maskOf(secret)
    from = end
  }
  return from === 0 ? text : masked + text.slice(from)
}

/** Keys that differ only in their secrets are kept apart by a number after the first mask. */
function maskDict(
  dict: Dict,
  mask: (value: Value, sensitivity: Sensitivity) => Value,
  sensitivityOf: (key: Value) => Sensitivity,
  onHidden: OnHidden,
): Dict {
  let changes: Map<Value, [key: Value, item: Value]> | undefined
  dict.forEach((item, key) => {
    const maskedKey = mask(key, 'plain')
    const maskedItem = mask(item, sensitivityOf(key))
    if (maskedKey === key && maskedItem === item) return
    changes ??= new Map()
    changes.set(key, [maskedKey, maskedItem])
  })
  if (changes === undefined) return dict

  const masked = new Dict()
  masked.ordered = dict.ordered
  const numbers = new Map<string, number>()
  for (const [key, original] of dict) {
    const [maskedKey, item] = changes.get(key) ?? [key, original]
    let shown = maskedKey
    const text = str(shown)
    while (shown !== key && text.includes(MASK) && (masked.has(shown) || dict.has(shown))) {
      const number = (numbers.get(text) ?? 1) + 1
      numbers.set(text, number)
      shown = text.replace(MASK, `${MASK}#${number}`)
    }
    masked.set(shown, item)
  }
  maskReplacedFields(masked, onHidden)
  return masked
}

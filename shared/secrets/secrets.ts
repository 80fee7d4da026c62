import { createLogger, type Logger } from '../log/logger.ts'
import { decodeArguments, encodeArguments } from '../protocol/job.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import { PyObject, Tuple, type Value } from '../values/value.ts'
import { Walk } from '../values/walk.ts'
import { Finder } from './finder.ts'
import { asLatin1, formsOf, MIN_SECRET_LENGTH, type Secret } from './forms.ts'
import { MASK } from './mask.ts'
import { maskReplacedFields, maskReplacedLines } from './replaced.ts'
import { secretsUnderKeys, stringsIn } from './secret-keys.ts'

/** The secrets that one run has met. Nothing that a run works with is masked: only copies, as they leave it. */
export class Secrets {
  readonly #known = new Set<Secret>()
  /** Their forms are worked out only when there is something to search. */
  readonly #unindexed: Secret[] = []
  #finder: Finder | undefined

  /** `keys` is the option `secret_keys`. */
  constructor(readonly keys: readonly string[]) {}

  add(secrets: Iterable<Secret>): this {
    for (const secret of secrets) {
      if (!this.#known.has(secret)) this.#unindexed.push(secret)
      this.#known.add(secret)
    }
    return this
  }

  addUnderKeys(data: Value): this {
    return this.add(secretsUnderKeys(data, this.keys))
  }

  mask(value: Dict): Dict
  mask(value: Value): Value
  mask(value: Value): Value {
    return this.#known.size === 0 ? value : this.#maskAt(value, new Walk())
  }

  maskText(text: string): string {
    const masked = this.#replace(text)
    return masked === text ? text : maskReplacedLines(masked)
  }

  /** For a run that a minion began itself, whose arguments the master only records. */
  maskArguments(encoded: Uint8Array): Uint8Array {
    const { positional, named } = decodeArguments(encoded)
    return encodeArguments({ positional: positional.map((item) => this.mask(item)), named: this.mask(named) })
  }

  maskLog(log: Logger): Logger {
    return createLogger('all', (level, message) => log[level](this.maskText(message)))
  }

  /** Splits what a stream has written into what can be shown, masked, and an end that may yet turn out to be a secret. */
  maskSoFar(text: string): { shown: string; held: string } {
    const cut = this.#index()?.settledLength(text) ?? text.length
    return { shown: this.#replace(text.slice(0, cut)), held: text.slice(cut) }
  }

  /** The parts of these values that would be masked. They tell nothing that the data does not. */
  foundIn(data: Value): Secret[] {
    const finder = this.#index()
    if (finder === undefined) return []
    const found = stringsIn(data).flatMap((item) =>
      finder.spans(typeof item === 'string' ? item : asLatin1(item)).map(([start, end]) => item.slice(start, end)),
    )
    return [...new Set(found)]
  }

  #index(): Finder | undefined {
    for (const secret of this.#unindexed) {
      for (const form of formsOf(secret)) {
        this.#finder ??= new Finder()
        this.#finder.add(form)
      }
    }
    this.#unindexed.length = 0
    return this.#finder
  }

  #replace(text: string): string {
    if (text.length < MIN_SECRET_LENGTH) return text
    let [masked, from] = ['', 0]
    for (const [start, end] of this.#index()?.spans(text) ?? []) {
      masked += text.slice(from, start) + MASK
      from = end
    }
    return from === 0 ? text : masked + text.slice(from)
  }

  #maskAt(value: Value, walk: Walk): Value {
    if (typeof value === 'string') return this.maskText(value)
    if (value instanceof Uint8Array) {
      const text = asLatin1(value)
      const masked = this.#replace(text)
      return masked === text ? value : Buffer.from(masked, 'latin1')
    }
    const inner = (item: Value): Value => this.#maskAt(item, walk)
    if (Array.isArray(value)) return walk.within(value.length, () => value.map(inner))
    if (value instanceof Tuple) return walk.within(value.items.length, () => new Tuple(value.items.map(inner)))
    if (value instanceof PyObject) return inner(value.toData())
    return value instanceof Dict ? walk.within(value.size, () => maskDict(value, inner)) : value
  }
}

/** Keys that differ only in their secrets are kept apart by a number after the first mask. */
function maskDict(dict: Dict, mask: (value: Value) => Value): Dict {
  const masked = new Dict()
  masked.ordered = dict.ordered
  const numbers = new Map<string, number>()
  dict.forEach((item, key) => {
    let shown = mask(key)
    const text = str(shown)
    while (shown !== key && text.includes(MASK) && (masked.has(shown) || dict.has(shown))) {
      const number = (numbers.get(text) ?? 1) + 1
      numbers.set(text, number)
      shown = text.replace(MASK, `${MASK}#${number}`)
    }
    masked.set(shown, mask(item))
  })
  maskReplacedFields(masked)
  return masked
}

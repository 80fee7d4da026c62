import { DocumentError } from '../../base/errors/document-error.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import type { Token } from './tokens.ts'

/** Collects the entries of one mapping under Salt's rules: no key twice, and merged entries first. */
export class MappingBuilder {
  readonly #own = new Dict()
  #merged: { source: Dict; offset: number }[] | undefined

  /** `start` is the first token of the key. */
  add(key: Value, value: Value, start: Token): void {
    if (key === '<<' && start.kind === 'plain') {
      this.#addMerge(value, start.offset)
      return
    }
    if (key instanceof Dict || Array.isArray(key))
      throw new DocumentError('a key cannot be a list or a dict; is this a {{ }} that was not rendered?', start.offset)
    const size = this.#own.size
    if (this.#own.set(key, value).size === size) throw new DocumentError('duplicate key', start.offset, str(key))
  }

  finish(): Dict {
    if (this.#merged === undefined) return this.#own
    const dict = new Dict()
    for (const { source, offset } of this.#merged) {
      for (const [key, value] of source) {
        if (this.#own.has(key)) continue
        if (dict.has(key)) throw new DocumentError('two merged dicts have the same key', offset, str(key))
        dict.set(key, value)
      }
    }
    return dict.update(this.#own)
  }

  #addMerge(value: Value, offset: number): void {
    this.#merged ??= []
    for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
      if (!(source instanceof Dict)) throw new DocumentError("'<<' takes a dict or a list of dicts", offset)
      this.#merged.push({ source, offset })
    }
  }
}

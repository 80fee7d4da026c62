import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { bindArguments } from '../../../data/python/arguments.ts'
import { invalid } from '../../../data/python/errors.ts'
import { iterate, sizeOf } from '../../../data/python/iterate.ts'
import { equals } from '../../../data/values/compare.ts'
import type { Dict } from '../../../data/values/dict.ts'
import type { Value } from '../../../data/values/value.ts'
import { type CallContext, NativeFunction, native, TemplateCallable } from './native.ts'

export interface LoopOptions {
  readonly depth: number
  /** The loop's `if` clause. It runs as late as it can, so it sees what the body did for earlier items. */
  readonly accepts?: (item: Value) => MaybePromise<boolean>
  readonly recurse?: (iterable: Value) => MaybePromise<Value>
}

/** The state of a `for`, and its `loop` variable. */
export class LoopState extends TemplateCallable {
  readonly typeName = 'LoopContext'
  readonly #iterator: Iterator<Value>
  /** The accepted items so far. It runs ahead of `#index` only when the template asks what is to come. */
  readonly #items: Value[] = []
  #index = -1
  #length: number | undefined
  #lastSeen: Value[] | undefined

  constructor(
    private readonly iterable: Value,
    private readonly options: LoopOptions,
    private readonly context: CallContext,
  ) {
    super()
    this.#iterator = iterate(iterable)[Symbol.iterator]()
  }

  /** Moves to the next item, if there is one. */
  advance(): MaybePromise<Value | undefined> {
    return this.#itemAt(++this.#index)
  }

  override attribute(name: string): MaybePromise<Value | undefined> {
    const index = this.#index
    switch (name) {
      case 'index':
        return index + 1
      case 'index0':
        return index
      case 'first':
        return index === 0
      case 'last':
        return andThen(this.#itemAt(index + 1), (next) => next === undefined)
      case 'length':
        return this.#count()
      case 'revindex':
        return andThen(this.#count(), (length) => length - index)
      case 'revindex0':
        return andThen(this.#count(), (length) => length - index - 1)
      case 'depth':
        return this.options.depth + 1
      case 'depth0':
        return this.options.depth
      case 'previtem':
        return this.#orUndefined(this.#items[index - 1], 'there is no previous item')
      case 'nextitem':
        return andThen(this.#itemAt(index + 1), (next) => this.#orUndefined(next, 'there is no next item'))
      case 'cycle':
      case 'changed':
        return new NativeFunction(
          name,
          native(['*values'], (values) => (name === 'cycle' ? this.#cycle(values) : this.#changed(values))),
        )
      default:
        return undefined
    }
  }

  override length(): number {
    const count = this.#count()
    if (typeof count === 'number') return count
    // The count's own outcome no longer matters, but it must not become an unhandled rejection.
    count.catch(() => undefined)
    throw invalid("use loop.length where the loop's condition calls a function")
  }

  override isTruthy(): boolean {
    return true
  }

  override repr(): string {
    return `<LoopContext ${this.#index + 1}/${this.length()}>`
  }

  invoke(positional: readonly Value[], named: Dict | undefined): MaybePromise<Value> {
    if (this.options.recurse === undefined)
      throw invalid("The loop must have the 'recursive' marker to be called recursively.")
    return this.options.recurse(...bindArguments('loop', ['iterable'] as const, positional, named))
  }

  #itemAt(index: number): MaybePromise<Value | undefined> {
    while (this.#items.length <= index) {
      const { done, value } = this.#iterator.next()
      if (done) break
      const accepted = this.options.accepts?.(value) ?? true
      if (accepted instanceof Promise)
        return accepted.then((yes) => {
          if (yes) this.#items.push(value)
          return this.#itemAt(index)
        })
      if (accepted) this.#items.push(value)
    }
    return this.#items[index]
  }

  #count(): MaybePromise<number> {
    if (this.options.accepts === undefined) this.#length ??= sizeOf(this.iterable)
    return this.#length ?? andThen(this.#itemAt(Number.MAX_SAFE_INTEGER), () => this.#items.length)
  }

  #cycle(values: readonly Value[]): Value {
    if (values.length === 0) throw invalid('no items for cycling given')
    return values[this.#index % values.length] ?? null
  }

  #changed(values: Value[]): boolean {
    const changed = this.#lastSeen === undefined || !equals(this.#lastSeen, values)
    this.#lastSeen = values
    return changed
  }

  #orUndefined(item: Value | undefined, reason: string): Value {
    return item === undefined ? this.context.undefined(reason) : item
  }
}

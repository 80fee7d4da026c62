import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { invalid } from '../../../data/python/errors.ts'
import { Dict } from '../../../data/values/dict.ts'
import { repr } from '../../../data/values/repr.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { type CallContext, TemplateCallable } from '../values/native.ts'
import type { Code, Frame, Surroundings } from './frame.ts'
import { Scope } from './scope.ts'

interface MacroDefinition {
  /** Null for the body of a `call` block. */
  readonly name: string | null
  readonly parameters: readonly string[]
  /** Which of `varargs`, `kwargs` and `caller` the body reads. A macro accepts only the extras that it reads. */
  readonly specials: ReadonlySet<string>
  /** It starts with one boolean on the stack for each parameter: whether the call gave it. */
  readonly code: Code
}

export class Macro extends TemplateCallable {
  readonly typeName = 'Macro'
  readonly #surroundings: Surroundings

  constructor(
    private readonly definition: MacroDefinition,
    private readonly definer: Frame,
  ) {
    super()
    this.#surroundings = definer.surroundings()
  }

  invoke(positional: readonly Value[], named: Dict | undefined, context: CallContext): MaybePromise<Value> {
    const { parameters, code } = this.definition
    const scope = new Scope(this.#surroundings.scope)
    const unbound = named?.copy()
    const given = parameters.map((name, index) => {
      const value = index < positional.length ? positional[index] : unbound?.take(name)
      scope.set(name, value === undefined ? context.undefined(`parameter '${name}' was not provided`) : value)
      return value !== undefined
    })
    this.#bindExtras(scope, positional.slice(parameters.length), unbound, context)
    return andThen(this.definer.capture(code, { ...this.#surroundings, scope }, given), (output) =>
      output.toValue(context.autoescape),
    )
  }

  #bindExtras(scope: Scope, rest: Value[], keywords: Dict | undefined, context: CallContext): void {
    const { name, parameters, specials } = this.definition
    if (specials.has('caller')) scope.set('caller', keywords?.take('caller') ?? context.undefined('No caller defined'))
    if (specials.has('kwargs')) scope.set('kwargs', keywords ?? new Dict())
    else if (keywords?.has('caller'))
      throw invalid(`macro ${repr(name)} is used in a call block, but never calls caller()`)
    else if (keywords !== undefined && keywords.size > 0)
      throw invalid(`macro ${repr(name)} takes no keyword argument ${repr(keywords.keys()[0] ?? null)}`)
    if (specials.has('varargs')) scope.set('varargs', new Tuple(rest))
    else if (rest.length > 0) throw invalid(`macro ${repr(name)} takes not more than ${parameters.length} argument(s)`)
  }

  override attribute(name: string): Value | undefined {
    const { definition } = this
    if (name === 'name') return definition.name
    if (name === 'arguments') return new Tuple(definition.parameters)
    if (name === 'catch_kwargs') return definition.specials.has('kwargs')
    if (name === 'catch_varargs') return definition.specials.has('varargs')
    return name === 'caller' ? definition.specials.has(name) || definition.parameters.includes(name) : undefined
  }

  override repr(): string {
    return `<Macro ${this.definition.name === null ? 'anonymous' : repr(this.definition.name)}>`
  }
}

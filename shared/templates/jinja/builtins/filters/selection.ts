import { andThen, type MaybePromise } from '../../../../base/async/maybe-promise.ts'
import { type BrineError, hasCode } from '../../../../base/errors/brine-error.ts'
import { bindArguments } from '../../../../data/python/arguments.ts'
import { invalid } from '../../../../data/python/errors.ts'
import { expectText } from '../../../../data/python/expect.ts'
import { Generator, iterate } from '../../../../data/python/iterate.ts'
import { PySet } from '../../../../data/python/set.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import type { Dict } from '../../../../data/values/dict.ts'
import type { Value } from '../../../../data/values/value.ts'
import { type CallContext, type Native, native } from '../../values/native.ts'
import { attributeGetter, eachInTurn, type Getter, keyGetter } from './item-keys.ts'

/**
 * A generator of what `convert` gives for each item, less the undefined. A conversion may be asynchronous, so all are
 * done at once. A fault is kept until a consumer gets that far, as it would be in Python: `| first` may never meet it.
 */
function generate(source: Value, convert: (item: Value) => MaybePromise<Value | undefined>): MaybePromise<Value> {
  const results: Value[] = []
  const finish = (fault?: unknown): Value => {
    if (fault !== undefined && !hasCode(fault, 'invalid')) throw fault
    return new Generator(fault === undefined ? results : followedByFault(results, fault))
  }
  try {
    const done = eachInTurn(isTruthy(source) ? iterate(source) : [], (item) =>
      andThen(convert(item), (result) => {
        if (result !== undefined) results.push(result)
      }),
    )
    return done instanceof Promise ? done.then(() => finish(), finish) : finish()
  } catch (fault) {
    return finish(fault)
  }
}

function* followedByFault(results: readonly Value[], fault: BrineError): Iterable<Value> {
  yield* results
  throw fault
}

function mapper([name, ...args]: readonly Value[], named: Dict, context: CallContext): Getter {
  if (name !== undefined) return (item) => context.filter(expectText(name, "a filter's name"), [item, ...args], named)
  if (!named.has('attribute')) throw invalid('map requires a filter argument')
  const [attribute, fallback] = bindArguments('map', ['attribute', 'default?'] as const, [], named)
  return attributeGetter(attribute, context, fallback)
}

function selecting(wanted: boolean, byAttribute: boolean): Native {
  return native(['value', '*args', '**kwargs'], (value, args, named, context) => {
    const path = byAttribute ? args.shift() : null
    if (path === undefined) throw invalid('Missing parameter for attribute name')
    const get = attributeGetter(path, context)
    const [name, ...rest] = args
    const test: Getter = (subject) =>
      name === undefined ? subject : context.test(expectText(name, "a test's name"), [subject, ...rest], named)
    return generate(value, (item) =>
      andThen(andThen(get(item), test), (verdict) => (isTruthy(verdict) === wanted ? item : undefined)),
    )
  })
}

export const SELECTION_FILTERS = {
  map: native(['value', '*args', '**kwargs'], (value, args, named, context) =>
    generate(value, mapper(args, named, context)),
  ),
  reject: selecting(false, false),
  rejectattr: selecting(false, true),
  select: selecting(true, false),
  selectattr: selecting(true, true),
  unique: native(['value', 'case_sensitive?', 'attribute?'], (value, caseSensitive = false, path = null, context) => {
    const keyOf = keyGetter(path, caseSensitive, context)
    const seen = new PySet()
    return generate(new Generator(iterate(value)), (item) =>
      andThen(keyOf(item), (key) => {
        if (seen.contains(key)) return undefined
        seen.add(key)
        return item
      }),
    )
  }),
}

import { DictView } from '../../../data/python/dict-view.ts'
import { textOf } from '../../../data/python/expect.ts'
import { isIterable, sizeOf } from '../../../data/python/iterate.ts'
import { Markup } from '../../../data/python/markup.ts'
import { binary, type ComparisonOperator, comparison } from '../../../data/python/methods/operators.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import { PySet } from '../../../data/python/set.ts'
import { boundedStr } from '../../../data/python/size-limits.ts'
import { isLowerCase, isUpperCase } from '../../../data/python/text.ts'
import { equals } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { isFloat, isInt, isNumeric, type Value } from '../../../data/values/value.ts'
import { type Native, type NativeKind, native, TemplateCallable } from '../values/native.ts'
import { Undefined } from '../values/undefined.ts'

function predicate(holds: (value: Value) => boolean): Native {
  return native(['value'], holds)
}

function comparing(operator: ComparisonOperator, ...names: string[]): [string, Native][] {
  const test = native(['value', operator === 'in' ? 'seq' : 'other'], (a, b) => comparison(operator, a, b))
  return [operator, ...names].map((name) => [name, test])
}

function naming(kind: NativeKind): Native {
  return native(['value'], (value, context) => context.has(kind, textOf(value) ?? ''))
}

function isSequence(value: Value): boolean {
  if (value instanceof Undefined) return !value.strict
  return !(value instanceof PySet || value instanceof DictView) && sizeOf(value) !== undefined
}

function isCallable(value: Value): boolean {
  return value instanceof TemplateCallable || (value instanceof ScriptObject && value.call !== undefined)
}

export const BUILTIN_TESTS: ReadonlyMap<string, Native> = new Map([
  ...Object.entries({
    boolean: predicate((value) => typeof value === 'boolean'),
    callable: predicate(isCallable),
    defined: predicate((value) => !(value instanceof Undefined)),
    divisibleby: native(['value', 'num'], (value, divisor) => equals(binary('%', value, divisor), 0)),
    escaped: predicate((value) => value instanceof Markup),
    even: predicate((value) => equals(binary('%', value, 2), 0)),
    false: predicate((value) => value === false),
    filter: naming('filter'),
    float: predicate(isFloat),
    integer: predicate(isInt),
    iterable: predicate(isIterable),
    lower: predicate((value) => isLowerCase(boundedStr(value))),
    mapping: predicate((value) => value instanceof Dict),
    none: predicate((value) => value === null),
    number: predicate(isNumeric),
    odd: predicate((value) => equals(binary('%', value, 2), 1)),
    sameas: native(['value', 'other'], (value, other) => value === other),
    sequence: predicate(isSequence),
    string: predicate((value) => textOf(value) !== undefined),
    test: naming('test'),
    true: predicate((value) => value === true),
    undefined: predicate((value) => value instanceof Undefined),
    upper: predicate((value) => isUpperCase(boundedStr(value))),
  }),
  ...comparing('==', 'eq', 'equalto'),
  ...comparing('!=', 'ne'),
  ...comparing('<', 'lt', 'lessthan'),
  ...comparing('<=', 'le'),
  ...comparing('>', 'gt', 'greaterthan'),
  ...comparing('>=', 'ge'),
  ...comparing('in'),
])

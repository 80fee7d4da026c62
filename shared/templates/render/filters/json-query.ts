import { compile, type JSONValue, TreeInterpreter } from '@jmespath-community/jmespath'
import { BrineError } from '../../../base/errors/brine-error.ts'
import { dumpJson } from '../../../data/json/dump.ts'
import { loadJson } from '../../../data/json/load.ts'
import { expectText } from '../../../data/python/expect.ts'
import { checkPrintedSize } from '../../../data/python/size-limits.ts'
import { compare, equals, isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import {
  float,
  isFloat,
  isNumeric,
  magnitude,
  PyObject,
  sequenceItems,
  type Value,
} from '../../../data/values/value.ts'
import { native } from '../../jinja/values/native.ts'

type Node = ReturnType<typeof compile>
type NodeOf<Type extends Node['type']> = Extract<Node, { type: Type }>

/**
 * Evaluates the library's syntax tree. The library works on JSON, where 1.0 is 1, large integers are rounded and keys are
 * text in another order. So all that hands data on is done here, and the library only computes new values.
 */
function evaluate(node: Node, given: Value): Value {
  const value = given instanceof PyObject ? given.toData() : given
  const left = (): Value => ('left' in node ? evaluate(node.left, value) : null)
  const right = (of: Value): Value => ('right' in node ? evaluate(node.right, of) : null)
  const project = (items: readonly Value[] | undefined): Value =>
    items?.map(right).filter((item) => item !== null) ?? null
  switch (node.type) {
    case 'Current':
    case 'Identity':
      return value
    case 'Field':
      return value instanceof Dict ? fieldOf(value, node.name) : null
    case 'Index':
      return sequenceItems(value)?.at(node.value) ?? null
    case 'Slice':
      return slice(node, value)
    case 'IndexExpression':
    case 'Pipe':
      return right(left())
    case 'Subexpression': {
      const base = left()
      return base === null ? null : right(base)
    }
    case 'Projection': {
      const base = left()
      const isSlice = node.left.type === 'IndexExpression' && node.left.right.type === 'Slice'
      return isSlice && typeof base === 'string' ? right(base) : project(sequenceItems(base))
    }
    case 'ValueProjection': {
      const base = left()
      return project(base instanceof Dict ? base.values() : undefined)
    }
    case 'FilterProjection':
      return project(sequenceItems(left())?.filter((item) => holds(evaluate(node.condition, item))))
    case 'Flatten':
      return sequenceItems(evaluate(node.child, value))?.flatMap((item) => sequenceItems(item) ?? [item]) ?? null
    case 'MultiSelectList':
      return value === null ? null : node.children.map((child) => evaluate(child, value))
    case 'MultiSelectHash':
      return value === null ? null : new Dict(node.children.map((pair) => [pair.name, evaluate(pair.value, value)]))
    case 'OrExpression':
    case 'AndExpression': {
      const first = left()
      return holds(first) === (node.type === 'OrExpression') ? first : right(value)
    }
    case 'NotExpression':
      return !holds(evaluate(node.child, value))
    case 'Comparator':
      return compared(node.name, left(), right(value))
    case 'Function':
      return call(node, value)
    default:
      return byLibrary(node, value)
  }
}

function fieldOf(dict: Dict, name: string): Value {
  return dict.get(name) ?? dict.get(dict.keys().find((key) => str(key) === name) ?? name) ?? null
}

function slice(node: NodeOf<'Slice'>, value: Value): Value {
  const items = sequenceItems(value)
  if (items === undefined) return byLibrary(node, value)
  const places = TreeInterpreter.search(node, [...items.keys()]) as number[]
  return places.map((place) => items[place] ?? null)
}

/** In JMESPath, zero is true. */
function holds(value: Value): boolean {
  return isNumber(value) || isTruthy(value)
}

function isNumber(value: Value): boolean {
  return isNumeric(value) && typeof value !== 'boolean'
}

function areOrdered(values: readonly Value[]): boolean {
  return values.every(isNumber) || values.every((value) => typeof value === 'string')
}

function compared(operator: NodeOf<'Comparator'>['name'], a: Value, b: Value): Value {
  if (operator === 'EQ' || operator === 'NE')
    return (isNumber(a) === isNumber(b) && equals(a, b)) === (operator === 'EQ')
  if (!areOrdered([a, b])) return null
  const order = compare(a, b)
  return { GT: order > 0, GTE: order >= 0, LT: order < 0, LTE: order <= 0 }[operator]
}

/** Each gives undefined for arguments of the wrong type. `each` applies the call's `&expression`. */
type Builtin = (args: readonly Value[], each: (item: Value) => Value) => Value | undefined

const sorted: Builtin = ([list], each) => {
  const keyed = sequenceItems(list)?.map((item) => ({ item, key: each(item) }))
  if (keyed === undefined || !areOrdered(keyed.map(({ key }) => key))) return undefined
  return keyed.sort((a, b) => compare(a.key, b.key)).map(({ item }) => item)
}

/** Of equal items, the first. */
function extreme(end: 0 | -1): Builtin {
  return (args, each) => {
    const items = sequenceItems(sorted(args, each))
    const best = items?.at(end)
    if (items === undefined || best === undefined) return items && null
    return items.find((item) => equals(each(item), each(best)))
  }
}

/** With the number of arguments that each takes, where that is fixed. */
const BUILTINS = new Map<string, readonly [Builtin, number?]>([
  ['sort', [sorted, 1]],
  ['sort_by', [sorted, 2]],
  ['min', [extreme(0), 1]],
  ['min_by', [extreme(0), 2]],
  ['max', [extreme(-1), 1]],
  ['max_by', [extreme(-1), 2]],
  ['map', [([, list], each) => sequenceItems(list)?.map(each), 2]],
  ['reverse', [([list]) => sequenceItems(list)?.toReversed(), 1]],
  ['keys', [([dict]) => (dict instanceof Dict ? dict.keys() : undefined), 1]],
  ['values', [([dict]) => (dict instanceof Dict ? dict.values() : undefined), 1]],
  [
    'merge',
    [(args) => (args.every((arg) => arg instanceof Dict) ? new Dict(args.flatMap((arg) => [...arg])) : undefined)],
  ],
  ['not_null', [(args) => args.find((arg) => arg !== null) ?? null]],
  ['to_array', [([value = null]) => (sequenceItems(value) ? value : [value]), 1]],
  ['to_number', [([value = null]) => numberIn(value), 1]],
  ['to_string', [([value = null]) => (isNumber(value) ? dumpJson(value) : undefined), 1]],
])

function numberIn(value: Value): Value | undefined {
  if (typeof value === 'string' && /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(value)) return loadJson(value)
  return isNumber(value) ? value : undefined
}

function call(node: NodeOf<'Function'>, value: Value): Value {
  const args = node.children.map((child) => (child.type === 'ExpressionReference' ? null : evaluate(child, value)))
  const reference = node.children.find((child) => child.type === 'ExpressionReference')
  const each = (item: Value): Value => (reference && 'child' in reference ? evaluate(reference.child, item) : item)
  const [builtin, count = args.length] = BUILTINS.get(node.name) ?? []
  const own = count === args.length ? builtin?.(args, each) : undefined
  if (own !== undefined) return own

  const children = node.children.map(
    (child, index): Node =>
      child.type === 'ExpressionReference' ? child : { type: 'Literal', value: toJson(args[index] ?? null) },
  )
  const result = byLibrary({ ...node, children }, null)
  const operands = args.flatMap((arg) => sequenceItems(arg) ?? [arg])
  const givesFloat = node.name === 'avg' || (['sum', 'abs'].includes(node.name) && operands.some(isFloat))
  return givesFloat && isNumeric(result) ? float(Number(magnitude(result))) : result
}

function toJson(value: Value): JSONValue {
  return JSON.parse(dumpJson(value))
}

/** The result goes through JSON text, so that nothing but data can come back from the library. */
function byLibrary(node: Node, value: Value): Value {
  const result = node.type === 'Literal' ? node.value : TreeInterpreter.search(node, toJson(value))
  return loadJson(JSON.stringify(result) ?? 'null')
}

function query(data: Value, expression: string): Value {
  try {
    const tree = compile(expression)
    // Only the library keeps track of `$` and of variables.
    return /"type":"(Root|LetExpression)"/.test(JSON.stringify(tree)) ? byLibrary(tree, data) : evaluate(tree, data)
  } catch {
    // The library's messages may quote the data.
    throw new BrineError('invalid', 'json_query: the expression is not valid JMESPath, or does not fit the data')
  }
}

export const QUERY_FILTERS = {
  json_query: native(['data', 'expr'], (data, expression) => {
    checkPrintedSize(data)
    return query(data, expectText(expression, 'the expression'))
  }),
}

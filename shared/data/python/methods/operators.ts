import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { compare, equals } from '../../values/compare.ts'
import { Dict } from '../../values/dict.ts'
import { isNumeric, sequenceItems, Tuple, typeName, type Value } from '../../values/value.ts'
import { arithmetic, type BinaryOperator, negate } from '../arithmetic.ts'
import { isSetLike } from '../dict-view.ts'
import { wrongType } from '../errors.ts'
import { indexOf, textOf } from '../expect.ts'
import { percentFormat } from '../format/percent.ts'
import { isIterable, iterate } from '../iterate.ts'
import { escapeHtml, Markup, markedLike } from '../markup.ts'
import { ScriptObject } from '../script-object.ts'
import { PySet } from '../set.ts'
import { checkItemCount, checkPrintedSize, checkSize, checkTextLength, isContainer } from '../size-limits.ts'
import { repeatText } from '../text.ts'

type OrderOperator = '<' | '<=' | '>' | '>='
export type ComparisonOperator = OrderOperator | '==' | '!=' | 'in' | 'not in'

export function binary(operator: BinaryOperator, a: Value, b: Value): Value {
  if (isNumeric(a) && isNumeric(b)) return arithmetic(operator, a, b)
  const result = onCollections(operator, a, b)
  if (result !== undefined) return result
  const [left, right] = [typeName(a), typeName(b)]
  if (operator === '+' && ['str', 'list', 'tuple'].includes(left))
    throw wrongType(`can only concatenate ${left} (not "${right}") to ${left}`, b)
  throw wrongType(`unsupported operand type(s) for ${operator}: '${left}' and '${right}'`, a, b)
}

export function unary(operator: '+' | '-', value: Value): Value {
  if (!isNumeric(value)) throw wrongType(`bad operand type for unary ${operator}: '${typeName(value)}'`, value)
  return operator === '-' ? negate(value) : arithmetic('*', value, 1)
}

function onCollections(operator: BinaryOperator, a: Value, b: Value): Value | undefined {
  if (operator === '+') return concatenate(a, b)
  if (operator === '*') return repeat(a, b) ?? repeat(b, a)
  if (operator === '%' && (typeof a === 'string' || a instanceof Markup)) return percentFormat(a, b)
  if (operator === '-' && subtractsAsSets(a, b)) return new PySet(iterate(a)).difference(new PySet(iterate(b)))
  return undefined
}

/** A dict view takes any iterable on its other side; a set insists on another set. */
function subtractsAsSets(a: Value, b: Value): boolean {
  if (a instanceof PySet && b instanceof PySet) return true
  return [a, b].some((side) => isSetLike(side) && !(side instanceof PySet))
}

function concatenate(a: Value, b: Value): Value | undefined {
  if (typeof a === 'string' && typeof b === 'string') return checkSize(a + b)
  if (Array.isArray(a) && Array.isArray(b)) return checkSize(a.concat(b))
  if (a instanceof Tuple && b instanceof Tuple) return checkSize(new Tuple(a.items.concat(b.items)))
  if (a instanceof Uint8Array && b instanceof Uint8Array) return checkSize(Buffer.concat([a, b]))
  if (textOf(a) === undefined || textOf(b) === undefined) return undefined
  return new Markup(checkSize(escapeHtml(a).text + escapeHtml(b).text))
}

function repeat(sequence: Value, times: Value): Value | undefined {
  const given = indexOf(times)
  if (given === undefined) return undefined
  const count = Math.max(given, 0)
  const text = textOf(sequence)
  if (text !== undefined) return markedLike(sequence, repeatText(text, count))
  if (sequence instanceof Uint8Array) return Buffer.alloc(checkTextLength(sequence.length * count), sequence)
  const items = sequenceItems(sequence)
  if (items === undefined) return undefined
  const length = checkItemCount(items.length * count)
  const repeated = Array.from({ length }, (_, index) => items[index % items.length] ?? null)
  return sequence instanceof Tuple ? new Tuple(repeated) : repeated
}

export function comparison(operator: ComparisonOperator, a: Value, b: Value): MaybePromise<boolean> {
  // Comparing two containers walks them as printing would.
  if (isContainer(a) && isContainer(b)) checkPrintedSize(a)
  if (operator === '==') return equals(a, b)
  if (operator === '!=') return !equals(a, b)
  if (operator === 'in') return contains(b, a)
  if (operator === 'not in') return andThen(contains(b, a), (found) => !found)
  const sign = order(a, b, operator)
  if (operator === '<') return sign < 0
  if (operator === '>') return sign > 0
  return operator === '<=' ? sign <= 0 : sign >= 0
}

/** Like `compare`, and it knows that sets are ordered by inclusion and that other objects have no order. */
export function order(a: Value, b: Value, operator: OrderOperator = '<'): number {
  if (!isUnordered(a) && !isUnordered(b)) return compare(a, b, operator)
  if (!isSetLike(a) || !isSetLike(b))
    throw wrongType(`'${operator}' not supported between instances of '${typeName(a)}' and '${typeName(b)}'`, a, b)
  const [left, right] = [new PySet(a.iterate()), new PySet(b.iterate())]
  return left.isSubsetOf(right) || right.isSubsetOf(left) ? left.length() - right.length() : Number.NaN
}

function isUnordered(value: Value): boolean {
  return value instanceof ScriptObject && value.iterate !== undefined && !(value instanceof Markup)
}

/** Sorts stably by precomputed keys. As in Python, equal items keep their order in reverse too. */
export function sortByKeys<T>(items: readonly T[], keys: readonly Value[], reverse: boolean): T[] {
  return items
    .map((item, index) => ({ item, key: keys[index] ?? null }))
    .sort((a, b) => (reverse ? order(b.key, a.key) : order(a.key, b.key)))
    .map(({ item }) => item)
}

/** Python's `item in container`. */
function contains(container: Value, item: Value): MaybePromise<boolean> {
  if (container instanceof Dict) return container.has(item)
  const text = textOf(container)
  if (text !== undefined) {
    const part = textOf(item)
    if (part === undefined)
      throw wrongType(`'in <string>' requires string as left operand, not ${typeName(item)}`, item)
    return text.includes(part)
  }
  if (container instanceof ScriptObject && container.contains !== undefined) return container.contains(item)
  if (container instanceof Uint8Array && !isNumeric(item)) {
    if (item instanceof Uint8Array) return Buffer.from(container).includes(Buffer.from(item))
    throw wrongType(`a bytes-like object is required, not '${typeName(item)}'`, item)
  }
  if (!isIterable(container)) throw wrongType(`argument of type '${typeName(container)}' is not iterable`, container)
  for (const member of iterate(container)) if (equals(member, item)) return true
  return false
}

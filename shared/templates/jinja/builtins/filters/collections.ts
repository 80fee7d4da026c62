import { andThen } from '../../../../base/async/maybe-promise.ts'
import { DictView } from '../../../../data/python/dict-view.ts'
import { invalid } from '../../../../data/python/errors.ts'
import { expectInt, expectText, textOf } from '../../../../data/python/expect.ts'
import { Generator, iterate, lengthOf, listOf } from '../../../../data/python/iterate.ts'
import { escapeHtml, Markup } from '../../../../data/python/markup.ts'
import { attributeOf } from '../../../../data/python/methods/attributes.ts'
import { binary } from '../../../../data/python/methods/operators.ts'
import { boundedStr, checkItemCount } from '../../../../data/python/size-limits.ts'
import { sliceOf } from '../../../../data/python/subscript.ts'
import { joinText } from '../../../../data/python/text.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import { Dict } from '../../../../data/values/dict.ts'
import { sequenceItems, type Value } from '../../../../data/values/value.ts'
import { getItem, orMissing } from '../../values/look-up.ts'
import { native } from '../../values/native.ts'
import { Undefined } from '../../values/undefined.ts'
import { attributeGetter, mapInTurn } from './item-keys.ts'

function batch(items: readonly Value[], size: number, fill: Value): Value[][] {
  if (size < 1) throw invalid('batch() needs a size of at least 1')
  const rows: Value[][] = []
  for (let start = 0; start < items.length; start += size) rows.push(items.slice(start, start + size))
  const last = rows.at(-1)
  if (fill !== null && last !== undefined) while (last.length < checkItemCount(size)) last.push(fill)
  return rows
}

function columns(items: readonly Value[], count: number, fill: Value): Value[][] {
  if (count === 0) throw invalid('slice() needs at least 1 slice')
  const height = Math.floor(items.length / count)
  const taller = items.length % count
  const startOf = (index: number): number => index * height + Math.min(index, taller)
  return Array.from({ length: checkItemCount(count) }, (_, index) => {
    const column = items.slice(startOf(index), startOf(index + 1))
    return fill !== null && index >= taller ? [...column, fill] : column
  })
}

function join(items: readonly Value[], separator: Value, autoescape: boolean): Value {
  const escapes = autoescape && (separator instanceof Markup || items.some((item) => item instanceof Markup))
  const show = (value: Value): string => (escapes ? escapeHtml(value).text : boundedStr(value))
  const text = joinText(items.map(show), show(separator))
  return escapes ? new Markup(text) : text
}

const length = native(['value'], lengthOf)

const orDefault = native(['value', 'default_value?', 'boolean?'], (value, fallback = '', boolean = false) =>
  value instanceof Undefined || (isTruthy(boolean) && !isTruthy(value)) ? fallback : value,
)

export const COLLECTION_FILTERS = {
  attr: native(['obj', 'name'], (object, name, context) =>
    orMissing(attributeOf(object, expectText(name)), object, name, context),
  ),
  batch: native(
    ['value', 'linecount', 'fill_with?'],
    (value, size, fill = null) => new Generator(batch(listOf(value), expectInt(size), fill)),
  ),
  count: length,
  d: orDefault,
  default: orDefault,
  first: native(['seq'], (value, context) => {
    const [first = context.undefined('No first item, sequence was empty.')] = iterate(value)
    return first
  }),
  items: native(['value'], (value) => {
    if (value instanceof Undefined) return new Generator([])
    if (!(value instanceof Dict)) throw invalid('Can only get item pairs from a mapping.')
    return new Generator(new DictView(value, 'items').iterate())
  }),
  join: native(['value', 'd?', 'attribute?'], (value, separator = '', path = null, context) => {
    const items = path === null ? listOf(value) : mapInTurn(iterate(value), attributeGetter(path, context))
    return andThen(items, (found) => join(found, separator, context.autoescape))
  }),
  last: native(['seq'], (value, context) => {
    const last = (sequenceItems(value) ?? listOf(value)).at(-1)
    return last === undefined ? context.undefined('No last item, sequence was empty.') : last
  }),
  length,
  list: native(['value'], listOf),
  random: native(['seq'], (value, context) => {
    context.noteImpure('random')
    const size = lengthOf(value)
    if (size === 0) return context.undefined('No random item, sequence was empty.')
    return getItem(value, Math.floor(Math.random() * size), context)
  }),
  reverse: native(['value'], (value) => {
    if (textOf(value) !== undefined) return sliceOf(value, null, null, -1)
    const reversed = listOf(value).reverse()
    return value instanceof Generator ? reversed : new Generator(reversed)
  }),
  slice: native(
    ['value', 'slices', 'fill_with?'],
    (value, count, fill = null) => new Generator(columns(listOf(value), expectInt(count), fill)),
  ),
  sum: native(['iterable', 'attribute?', 'start?'], (value, path = null, start = 0, context) => {
    if (textOf(start) !== undefined) throw invalid("sum() can't sum strings; use the join filter")
    return andThen(mapInTurn(iterate(value), attributeGetter(path, context)), (items) =>
      items.reduce((total, item) => binary('+', total, item), start),
    )
  }),
}

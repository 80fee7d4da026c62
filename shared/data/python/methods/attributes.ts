import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import { Dict } from '../../values/dict.ts'
import { str } from '../../values/repr.ts'
import { isNumeric, Tuple, typeName, type Value } from '../../values/value.ts'
import { wrongType } from '../errors.ts'
import { braceFormat } from '../format/braces.ts'
import { stripTags, unescapeHtml } from '../html.ts'
import { listOf } from '../iterate.ts'
import { escapeHtml, Markup, markedLike } from '../markup.ts'
import { ScriptObject } from '../script-object.ts'
import { PySet } from '../set.ts'
import { BYTES_METHODS, mapLeaves } from './bytes.ts'
import { DICT_METHODS, ORDERED_DICT_METHODS } from './dict.ts'
import { LIST_METHODS, TUPLE_METHODS } from './list.ts'
import { BoundMethod, bindMethod, type Method, methodsOn, methodTable } from './method.ts'
import { numberAttribute } from './number.ts'
import { SET_METHODS } from './set.ts'
import { STR_METHODS } from './str.ts'

/** `value.name`, or undefined. Names are looked up in tables alone, never among JavaScript's properties. */
export function attributeOf(value: Value, name: string): MaybePromise<Value | undefined> {
  if (value instanceof Dict) return bindMethod(value.ordered ? ORDERED_DICT_METHODS : DICT_METHODS, value, name)
  if (typeof value === 'string') return bindMethod(STR_METHODS, value, name) ?? bindMethod(FORMAT_METHODS, value, name)
  if (Array.isArray(value)) return bindMethod(LIST_METHODS, value, name)
  if (value instanceof Markup) return markupAttribute(value, name)
  if (value instanceof PySet) return bindMethod(SET_METHODS, value, name)
  if (value instanceof ScriptObject) return value.attribute?.(name)
  if (value instanceof NamedTuple && value.fields.includes(name)) return value.items[value.fields.indexOf(name)]
  if (value instanceof Tuple) return bindMethod(TUPLE_METHODS, value.items, name)
  if (value instanceof Uint8Array) return bindMethod(BYTES_METHODS, value, name)
  return isNumeric(value) ? numberAttribute(value, name) : undefined
}

export class NamedTuple extends Tuple {
  constructor(
    readonly fields: readonly string[],
    items: readonly Value[],
  ) {
    super(items)
  }
}

const textMethod = methodsOn<string | Markup>()

function format(template: string | Markup, positional: readonly Value[], named: Dict): Value {
  const escapes = template instanceof Markup
  return markedLike(template, braceFormat(str(template), { positional, named, escapes, attributeOf }))
}

const FORMAT_METHODS = methodTable<string | Markup>({
  format: textMethod(['*args', '**kwargs'], format),
  format_map: textMethod(['mapping'], (self, mapping) => {
    if (!(mapping instanceof Dict)) throw wrongType(`format_map() needs a mapping, not ${typeName(mapping)}`, mapping)
    return format(self, [], mapping)
  }),
})

const MARKUP_METHODS = methodTable<string | Markup>({
  striptags: textMethod([], (self) => stripTags(str(self))),
  unescape: textMethod([], (self) => unescapeHtml(str(self))),
})

function markupAttribute(markup: Markup, name: string): Value | undefined {
  const method = STR_METHODS.get(name)
  if (method !== undefined) return new BoundMethod(markup, name, onMarkup(method))
  return bindMethod(FORMAT_METHODS, markup, name) ?? bindMethod(MARKUP_METHODS, markup, name)
}

/** A method of str that escapes the text that it inserts, and gives Markup. */
function onMarkup(method: Method<string>): Method<Markup> {
  return (self, name, positional, named) => {
    const args = positional.map((argument, index) => {
      if (name === 'join') return listOf(argument).map(escapeHtml)
      return name === 'replace' && index === 1 ? escapeHtml(argument) : argument
    })
    const result = method(self.text, name, args, named)
    return mapLeaves(result, (leaf) => (typeof leaf === 'string' ? new Markup(leaf) : leaf))
  }
}

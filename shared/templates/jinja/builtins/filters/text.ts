import { invalid, wrongType } from '../../../../data/python/errors.ts'
import { expectInt, expectText, optionalInt, optionalText, textOf } from '../../../../data/python/expect.ts'
import { percentFormat } from '../../../../data/python/format/percent.ts'
import { prettyPrint } from '../../../../data/python/format/pretty.ts'
import { wrapText } from '../../../../data/python/format/wrap.ts'
import { lengthOf } from '../../../../data/python/iterate.ts'
import { escapeHtml, Markup, markedLike } from '../../../../data/python/markup.ts'
import { binary } from '../../../../data/python/methods/operators.ts'
import { compileRegex } from '../../../../data/python/regex.ts'
import { boundedStr } from '../../../../data/python/size-limits.ts'
import {
  capitalize,
  joinText,
  pad,
  repeatText,
  replaceText,
  sliceText,
  split,
  splitLines,
  strip,
} from '../../../../data/python/text.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import { Tuple, typeName, type Value } from '../../../../data/values/value.ts'
import { type Native, native } from '../../values/native.ts'

/** Changes a value's text. Markup stays Markup. */
function edited(value: Value, edit: (text: string) => string): string | Markup {
  return markedLike(value, edit(boundedStr(value)))
}

function editing(edit: (text: string) => string): Native {
  return native(['s'], (value) => edited(value, edit))
}

function indent(text: string, margin: string, first: boolean, blank: boolean): string {
  const lines = splitLines(`${text}\n`).map((line, index) =>
    (index === 0 ? first : blank || line !== '') ? margin + line : line,
  )
  return joinText(lines, '\n')
}

function titleWord(word: string): string {
  return sliceText(word, 0, 1).toUpperCase() + sliceText(word, 1).toLowerCase()
}

export const TEXT_FILTERS = {
  capitalize: editing(capitalize),
  center: native(['value', 'width?'], (value, width = 80) =>
    edited(value, (text) => pad(text, expectInt(width), 'both')),
  ),
  format: native(['value', '*args', '**kwargs'], (value, args, named) => {
    if (args.length > 0 && named.size > 0)
      throw invalid("can't handle positional and keyword arguments at the same time")
    return percentFormat(markedLike(value, boundedStr(value)), named.size > 0 ? named : new Tuple(args))
  }),
  indent: native(['s', 'width?', 'first?', 'blank?'], (value, width = 4, first = false, blank = false) => {
    const text = textOf(value)
    if (text === undefined) throw wrongType(`indent() needs a str, not ${typeName(value)}`, value)
    const margin = textOf(width) ?? repeatText(' ', expectInt(width))
    return markedLike(value, indent(text, margin, isTruthy(first), isTruthy(blank)))
  }),
  lower: editing((text) => text.toLowerCase()),
  pprint: native(['value'], (value) => prettyPrint(value)),
  replace: native(['s', 'old', 'new', 'count?'], (value, old, replacement, count, { autoescape }) => {
    const escapes = autoescape && [value, old, replacement].some((part) => part instanceof Markup)
    const show = (part: Value): string => (escapes ? escapeHtml(part).text : boundedStr(part))
    const text = replaceText(show(value), boundedStr(old), show(replacement), optionalInt(count))
    return escapes ? new Markup(text) : text
  }),
  string: editing((text) => text),
  title: native(['s'], (value) => boundedStr(value).replace(/[^-\s({[<]+/g, titleWord)),
  trim: native(['value', 'chars?'], (value, chars) =>
    edited(value, (text) => strip(text, 'both', optionalText(chars))),
  ),
  truncate: native(
    ['s', 'length?', 'killwords?', 'end?', 'leeway?'],
    (value, length = 255, killWords = false, end = '...', leeway) => {
      const room = expectInt(length) - lengthOf(end)
      const tolerance = optionalInt(leeway) ?? 5
      if (room < 0) throw invalid('truncate() needs a length of at least that of its end')
      if (tolerance < 0) throw invalid('truncate() needs a leeway of at least 0')
      if (lengthOf(value) <= expectInt(length) + tolerance) return value
      const cut = sliceText(expectText(value), 0, room)
      return binary('+', markedLike(value, isTruthy(killWords) ? cut : (split(cut, ' ', 1, 'right')[0] ?? '')), end)
    },
  ),
  upper: editing((text) => text.toUpperCase()),
  wordcount: native(['s'], (value) => compileRegex('\\w+').finditer(boundedStr(value)).length),
  wordwrap: native(
    ['s', 'width?', 'break_long_words?', 'wrapstring?', 'break_on_hyphens?'],
    (value, width = 79, longWords = true, separator, hyphens = true, context) => {
      const options = {
        width: expectInt(width),
        breakLongWords: isTruthy(longWords),
        breakOnHyphens: isTruthy(hyphens),
      }
      const newline = optionalText(separator) ?? context.newlineSequence
      const paragraphs = splitLines(expectText(value)).map((line) => joinText(wrapText(line, options), newline))
      return joinText(paragraphs, newline)
    },
  ),
}

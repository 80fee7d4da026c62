import { isTruthy } from '../../values/compare.ts'
import { Dict } from '../../values/dict.ts'
import { repr } from '../../values/repr.ts'
import { isInt, Tuple, typeName, type Value } from '../../values/value.ts'
import { encodeText } from '../encodings.ts'
import { invalid, wrongType } from '../errors.ts'
import { expectInt, expectText, optionalInt, optionalText, textOf } from '../expect.ts'
import { characterOf } from '../format/spec.ts'
import { listOf } from '../iterate.ts'
import {
  capitalize,
  characters,
  isLowerCase,
  isUpperCase,
  joinText,
  pad,
  repeatText,
  replaceText,
  type Side,
  sliceText,
  split,
  splitLines,
  strip,
} from '../text.ts'
import { methodsOn, methodTable } from './method.ts'

const method = methodsOn<string>()

/** The pattern is compiled on first use: Unicode classes are slow to build, and few templates need them. */
function matching(source: string) {
  let pattern: RegExp | undefined
  return method([], (self) => {
    pattern ??= new RegExp(`^${source}$`, 'u')
    return pattern.test(self)
  })
}

function stripping(side: Side) {
  return method(['chars?'], (self, chars) => strip(self, side, optionalText(chars)))
}

function splitting(from: Side) {
  return method(['sep?', 'maxsplit?'], (self, sep, most = -1) => split(self, optionalText(sep), expectInt(most), from))
}

function padding(side: Side) {
  return method(['width', 'fillchar?'], (self, width, fill = ' ') => {
    if (characters(expectText(fill)).length !== 1)
      throw invalid('The fill character must be exactly one character long')
    return pad(self, expectInt(width), side, expectText(fill))
  })
}

function partitioning(from: Side) {
  return method(['sep'], (self, sep) => {
    const [before = '', after] = split(self, expectText(sep), 1, from)
    if (after !== undefined) return new Tuple([before, expectText(sep), after])
    return new Tuple(from === 'left' ? [self, '', ''] : ['', '', self])
  })
}

/** `text[start:end]` and where it begins; undefined where the bounds cross, since not even '' is found there. */
function region(text: string, start: Value | undefined, end: Value | undefined) {
  const { length } = characters(text)
  const resolve = (bound: number): number => (bound < 0 ? Math.max(0, bound + length) : bound)
  const from = resolve(optionalInt(start) ?? 0)
  const to = Math.min(length, resolve(optionalInt(end) ?? length))
  return from > to ? undefined : { from, text: sliceText(text, from, to) }
}

function finding(search: 'indexOf' | 'lastIndexOf', required: boolean) {
  return method(['sub', 'start?', 'end?'], (self, sub, start, end) => {
    const part = region(self, start, end)
    const at = part?.text[search](expectText(sub)) ?? -1
    if (part !== undefined && at >= 0) return part.from + characters(part.text.slice(0, at)).length
    if (required) throw invalid('substring not found')
    return -1
  })
}

function affixTest(test: 'startsWith' | 'endsWith') {
  const subject = `${test.toLowerCase()} first arg`
  return method(['affix', 'start?', 'end?'], (self, affix, start, end) => {
    const text = region(self, start, end)?.text
    return (affix instanceof Tuple ? affix.items : [affix]).some((one) => text?.[test](expectText(one, subject)))
  })
}

function title(text: string): string {
  return text.replace(/\p{Cased}+/gu, capitalize)
}

function expandTabs(text: string, size: number): string {
  let column = 0
  const parts = text.split(/([\t\n\r])/).map((part) => {
    const expanded = part === '\t' ? repeatText(' ', size > 0 ? size - (column % size) : 0) : part
    column = part === '\n' || part === '\r' ? 0 : column + characters(expanded).length
    return expanded
  })
  return joinText(parts, '')
}

function codeOf(char: string): number {
  if (characters(char).length !== 1) throw invalid('string keys in translate table must be of length 1')
  return char.codePointAt(0) ?? 0
}

function translationTable(from: Value, to: Value | undefined, dropped: Value): Dict {
  if (from instanceof Dict && to === undefined)
    return new Dict(Array.from(from, ([key, value]) => [isInt(key) ? key : codeOf(expectText(key)), value]))
  const sources = Array.from(expectText(from), codeOf)
  const targets = Array.from(expectText(to ?? null), codeOf)
  if (sources.length !== targets.length) throw invalid('the first two maketrans arguments must have equal length')
  const table = new Dict(sources.map((code, index) => [code, targets[index] ?? null]))
  return table.update(Array.from(expectText(dropped), (char) => [codeOf(char), null]))
}

function translate(text: string, table: Value): string {
  if (!(table instanceof Dict)) throw wrongType(`the table must be a dict, not ${typeName(table)}`, table)
  const parts = Array.from(text, (char) => {
    const target = table.get(codeOf(char))
    if (target === undefined) return char
    return isInt(target) ? characterOf(BigInt(target)) : (optionalText(target) ?? '')
  })
  return joinText(parts, '')
}

/** All of str's methods but `format` and `format_map`, which look up attributes and so live with that look-up. */
export const STR_METHODS = methodTable<string>({
  capitalize: method([], capitalize),
  casefold: method([], (self) => self.toUpperCase().toLowerCase().replaceAll('ς', 'σ')),
  center: padding('both'),
  count: method(['sub', 'start?', 'end?'], (self, sub, start, end) => {
    const text = region(self, start, end)?.text
    if (text === undefined) return 0
    return expectText(sub) === '' ? characters(text).length + 1 : text.split(expectText(sub)).length - 1
  }),
  encode: method(['encoding?', 'errors?'], (self, encoding = 'utf-8', errors = 'strict') =>
    encodeText(self, expectText(encoding), expectText(errors)),
  ),
  endswith: affixTest('endsWith'),
  expandtabs: method(['tabsize?'], (self, size = 8) => expandTabs(self, expectInt(size))),
  find: finding('indexOf', false),
  index: finding('indexOf', true),
  isalnum: matching('[\\p{L}\\p{N}]+'),
  isalpha: matching('\\p{L}+'),
  isascii: matching('\\p{ASCII}*'),
  isdecimal: matching('\\p{Nd}+'),
  isdigit: matching('[\\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]+'),
  isidentifier: matching('[\\p{XID_Start}_]\\p{XID_Continue}*'),
  islower: method([], isLowerCase),
  isnumeric: matching('\\p{N}+'),
  isprintable: method([], (self) => !/\\[^\\']/.test(repr(self.replaceAll('\\', '')))),
  isspace: method([], (self) => self !== '' && strip(self) === ''),
  istitle: method([], (self) => self === title(self) && self !== self.toLowerCase()),
  isupper: method([], isUpperCase),
  join: method(['iterable'], (self, iterable) => {
    const parts = listOf(iterable).map((item, index) => {
      const text = textOf(item)
      if (text !== undefined) return text
      throw wrongType(`sequence item ${index}: expected str instance, ${typeName(item)} found`, item)
    })
    return joinText(parts, self)
  }),
  ljust: padding('right'),
  lower: method([], (self) => self.toLowerCase()),
  lstrip: stripping('left'),
  maketrans: method(['x', 'y?', 'z?'], (_self, from, to, dropped = '') => translationTable(from, to, dropped)),
  partition: partitioning('left'),
  removeprefix: method(['prefix'], (self, prefix) =>
    self.startsWith(expectText(prefix)) ? self.slice(expectText(prefix).length) : self,
  ),
  removesuffix: method(['suffix'], (self, suffix) =>
    self.endsWith(expectText(suffix)) ? self.slice(0, self.length - expectText(suffix).length) : self,
  ),
  replace: method(['old', 'new', 'count?'], (self, old, replacement, count = -1) =>
    replaceText(
      self,
      expectText(old, 'replace() argument 1'),
      expectText(replacement, 'replace() argument 2'),
      expectInt(count),
    ),
  ),
  rfind: finding('lastIndexOf', false),
  rindex: finding('lastIndexOf', true),
  rjust: padding('left'),
  rpartition: partitioning('right'),
  rsplit: splitting('right'),
  rstrip: stripping('right'),
  split: splitting('left'),
  splitlines: method(['keepends?'], (self, keepEnds) => splitLines(self, isTruthy(keepEnds))),
  startswith: affixTest('startsWith'),
  strip: stripping('both'),
  swapcase: method([], (self) =>
    self.replace(/./gsu, (char) => (isLowerCase(char) ? char.toUpperCase() : char.toLowerCase())),
  ),
  title: method([], title),
  translate: method(['table'], translate),
  upper: method([], (self) => self.toUpperCase()),
  zfill: method(['width'], (self, width) => {
    const sign = /^[+-]?/.exec(self)?.[0] ?? ''
    return sign + pad(self.slice(sign.length), expectInt(width) - sign.length, 'left', '0')
  }),
})

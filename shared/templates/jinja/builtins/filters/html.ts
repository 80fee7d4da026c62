import { percentEncode } from '../../../../base/text/encodings.ts'
import { dumpJson, unicodeEscape } from '../../../../data/json/dump.ts'
import { invalid, wrongType } from '../../../../data/python/errors.ts'
import { optionalInt, optionalText, textOf } from '../../../../data/python/expect.ts'
import { stripTags } from '../../../../data/python/html.ts'
import { entriesOf, isIterable, listOf } from '../../../../data/python/iterate.ts'
import { escapeHtml, Markup } from '../../../../data/python/markup.ts'
import { boundedStr, checkPrintedSize } from '../../../../data/python/size-limits.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import { Dict } from '../../../../data/values/dict.ts'
import { typeName, type Value } from '../../../../data/values/value.ts'
import { native } from '../../values/native.ts'
import { Undefined } from '../../values/undefined.ts'
import { urlize } from './urlize.ts'

function urlQuote(value: Value, inQuery: boolean): string {
  const encoded = percentEncode(value instanceof Uint8Array ? value : boundedStr(value))
  return inQuery ? encoded.replaceAll('%20', '+') : encoded.replaceAll('%2F', '/')
}

function xmlAttributes(attributes: Dict): string[] {
  return [...attributes]
    .filter(([, value]) => value !== null && !(value instanceof Undefined))
    .map(([name, value]) => {
      if (/[\t-\r />=]/.test(boundedStr(name))) throw invalid('Invalid character in attribute name')
      return `${escapeHtml(name).text}="${escapeHtml(value).text}"`
    })
}

const escaped = native(['s'], escapeHtml)

export const HTML_FILTERS = {
  e: escaped,
  escape: escaped,
  forceescape: native(['value'], (value) => escapeHtml(boundedStr(value))),
  safe: native(['value'], (value) => new Markup(boundedStr(value))),
  striptags: native(['value'], (value) => stripTags(boundedStr(value))),
  tojson: native(['value', 'indent?'], (value, indent) => {
    checkPrintedSize(value)
    const json = dumpJson(value, { indent: textOf(indent) ?? optionalInt(indent), sortKeys: true, ensureAscii: true })
    return new Markup(json.replace(/[<>&']/g, unicodeEscape))
  }),
  urlencode: native(['value'], (value) => {
    if (textOf(value) !== undefined || !isIterable(value)) return urlQuote(value, false)
    return entriesOf(value)
      .map(([key, item]) => `${urlQuote(key, true)}=${urlQuote(item, true)}`)
      .join('&')
  }),
  urlize: native(
    ['value', 'trim_url_limit?', 'nofollow?', 'target?', 'rel?', 'extra_schemes?'],
    (value, limit, nofollow = false, target, rel, schemes = null, { autoescape }) => {
      const html = urlize(escapeHtml(value).text, {
        limit: optionalInt(limit),
        target: optionalText(target),
        rel: `noopener ${isTruthy(nofollow) ? 'nofollow' : ''} ${optionalText(rel) ?? ''}`,
        extraSchemes: schemes === null ? [] : listOf(schemes).map(boundedStr),
      })
      return autoescape ? new Markup(html) : html
    },
  ),
  xmlattr: native(['d', 'autospace?'], (value, autospace = true, { autoescape }) => {
    if (!(value instanceof Dict)) throw wrongType(`'${typeName(value)}' object has no attribute 'items'`, value)
    const attributes = xmlAttributes(value).join(' ')
    const text = isTruthy(autospace) && attributes !== '' ? ` ${attributes}` : attributes
    return autoescape ? new Markup(text) : text
  }),
}

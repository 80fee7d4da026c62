import { BrineError } from '../../../base/errors/brine-error.ts'
import { Markup } from '../../../data/python/markup.ts'
import { checkPrintedSize } from '../../../data/python/size-limits.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import { deeper } from '../../../data/values/walk.ts'
import { native } from '../../jinja/values/native.ts'

const ENTITIES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' }

const escapeXml = (value: Value): string => str(value).replace(/[&<>"]/g, (char) => ENTITIES[char] ?? char)
const nests = (value: Value): boolean => value instanceof Dict || Array.isArray(value)

function nameOf(key: Value): string {
  if (/^[\p{L}_][\p{L}\d_.:-]*$/u.test(str(key))) return str(key)
  throw new BrineError('invalid', 'xml: a key is not a valid XML name')
}

/** A list repeats its element. In a dict, scalars are attributes and the rest are children. */
function elementLines(key: Value, value: Value, depth: number): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => elementLines(key, item, deeper(depth)))
  const name = nameOf(key)
  if (!(value instanceof Dict))
    return [value === '' || value === null ? `<${name}/>` : `<${name}>${escapeXml(value)}</${name}>`]
  const attributes = [...value].flatMap(([field, item]) =>
    nests(item) ? [] : [` ${nameOf(field)}="${escapeXml(item)}"`],
  )
  const children = [...value].flatMap(([field, item]) => (nests(item) ? elementLines(field, item, deeper(depth)) : []))
  const opening = `<${name}${attributes.join('')}`
  return children.length === 0 ? [`${opening}/>`] : [`${opening}>`, ...children.map((line) => ` ${line}`), `</${name}>`]
}

export const XML_FILTERS = {
  xml: native(['value'], (value) => {
    const [root, ...others] = value instanceof Dict ? value : []
    if (root === undefined || others.length > 0 || Array.isArray(root[1]))
      throw new BrineError('invalid', 'xml takes a dict with one key, which names the root element')
    checkPrintedSize(value)
    return new Markup(['<?xml version="1.0" ?>', ...elementLines(...root, 0), ''].join('\n'))
  }),
}

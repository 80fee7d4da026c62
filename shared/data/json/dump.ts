import { BrineError } from '../../base/errors/brine-error.ts'
import { compare } from '../values/compare.ts'
import { Dict } from '../values/dict.ts'
import { repr } from '../values/repr.ts'
import { isNumeric, PyObject, sequenceItems, typeName, type Value } from '../values/value.ts'
import { deeper } from '../values/walk.ts'

export interface JsonOptions {
  /** Spaces, or the text itself, for each level. Left out, everything goes on one line. */
  readonly indent?: number | string
  /** What goes between items, and between a key and its value. */
  readonly separators?: readonly [item: string, key: string]
  readonly sortKeys?: boolean
  /** Escapes all but ASCII. Off unless asked for, as in Salt; Python's own default is on. */
  readonly ensureAscii?: boolean
  /** For output that any parser must read: NaN, the infinities and every key become text, and keys sort as text. */
  readonly portable?: boolean
}

const NOT_FINITE: Readonly<Record<string, string>> = { nan: 'NaN', inf: 'Infinity', '-inf': '-Infinity' }

/** Python's `json.dumps`. Bytes are written as the UTF-8 text that they hold. */
export function dumpJson(value: Value, options: JsonOptions = {}): string {
  const indent = typeof options.indent === 'number' ? ' '.repeat(Math.max(options.indent, 0)) : options.indent
  const [itemSeparator, keySeparator] = options.separators ?? [indent === undefined ? ', ' : ',', ': ']

  function write(item: Value, depth: number): string {
    if (typeof item === 'string') return quote(item)
    if (item === null || isNumeric(item)) {
      const text = literal(item)
      return options.portable && /NaN|Infinity/.test(text) ? quote(text) : text
    }
    if (item instanceof Uint8Array) return quote(Buffer.from(item).toString())
    const inner = deeper(depth)
    if (item instanceof PyObject) return write(item.toData(), inner)
    if (!(item instanceof Dict)) {
      const parts = (sequenceItems(item) ?? []).map((each) => write(each, inner))
      return `[${join(parts, depth)}]`
    }
    const entries = options.portable ? Array.from(item, withTextKey) : [...item]
    if (options.sortKeys) entries.sort(([a], [b]) => compare(a, b))
    const parts = entries.map(([key, each]) => quote(keyText(key)) + keySeparator + write(each, inner))
    return `{${join(parts, depth)}}`
  }

  function join(parts: string[], depth: number): string {
    if (indent === undefined || parts.length === 0) return parts.join(itemSeparator)
    const margin = `\n${indent.repeat(depth)}`
    return margin + indent + parts.join(itemSeparator + margin + indent) + margin
  }

  function quote(text: string): string {
    const quoted = JSON.stringify(text)
    return options.ensureAscii ? quoted.replace(/[^ -~]/g, unicodeEscape) : quoted
  }

  return write(value, 0)
}

export function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
}

function literal(value: Value): string {
  if (value === null || typeof value === 'boolean') return String(value)
  const text = repr(value)
  return NOT_FINITE[text] ?? text
}

function withTextKey([key, item]: readonly [Value, Value]): [Value, Value] {
  return [sequenceItems(key) === undefined ? keyText(key) : repr(key), item]
}

function keyText(key: Value): string {
  if (typeof key === 'string') return key
  if (key === null || isNumeric(key)) return literal(key)
  if (key instanceof PyObject) return keyText(key.toData())
  if (key instanceof Uint8Array) return Buffer.from(key).toString()
  throw new BrineError('invalid', `a JSON key must be text, a number, a boolean or None (got ${typeName(key)})`)
}

import type { Dict } from './dict.ts'
import { PyObject, Tuple, type Value, WholeFloat } from './value.ts'

/** Python's `str()`. */
export function str(value: Value): string {
  if (typeof value === 'string') return value
  return value instanceof PyObject ? value.str() : repr(value)
}

/** Python's `repr()`. */
export function repr(value: Value): string {
  return reprWithin(value, [])
}

export function reprFloat(value: number): string {
  if (Number.isNaN(value)) return 'nan'
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf'
  if (Object.is(value, -0)) return '-0.0'
  const size = Math.abs(value)
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2')
  return Number.isInteger(value) ? `${value}.0` : String(value)
}

function reprWithin(value: Value, enclosing: Value[]): string {
  if (value === null) return 'None'
  if (typeof value === 'string') return quote(value, /[\\'"]|(?! )[\p{C}\p{Z}]/gu)
  if (typeof value === 'boolean') return value ? 'True' : 'False'
  if (typeof value === 'bigint') return String(value)
  if (typeof value === 'number') return Number.isSafeInteger(value) ? String(value) : reprFloat(value)
  if (value instanceof WholeFloat) return reprFloat(value.value)
  if (value instanceof Uint8Array) return `b${quote(Buffer.from(value).toString('latin1'), /[\\'"]|[^ -~]/g)}`
  if (value instanceof PyObject) return value.repr()
  if (enclosing.includes(value)) return Array.isArray(value) ? '[...]' : '{...}'
  enclosing.push(value)
  const text = reprContainer(value, (item) => reprWithin(item, enclosing))
  enclosing.pop()
  return text
}

function reprContainer(container: Value[] | Tuple | Dict, show: (item: Value) => string): string {
  if (Array.isArray(container)) return `[${container.map(show).join(', ')}]`
  if (container instanceof Tuple)
    return `(${container.items.map(show).join(', ')}${container.items.length === 1 ? ',' : ''})`
  return `{${Array.from(container, ([key, item]) => `${show(key)}: ${show(item)}`).join(', ')}}`
}

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' }

function quote(text: string, special: RegExp): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'"
  const body = text.replace(special, (char) => {
    if (char === '"' || char === "'") return char === mark ? `\\${char}` : char
    return SHORT_ESCAPES[char] ?? hexEscape(char.codePointAt(0) ?? 0)
  })
  return mark + body + mark
}

/** How Python writes a character by its number: `\xe9`, `\u20ac` or `\U0001f600`. */
export function hexEscape(code: number): string {
  const [letter, width] = code < 0x100 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8]
  return `\\${letter}${code.toString(16).padStart(width, '0')}`
}

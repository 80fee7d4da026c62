import { float, type Int, int, type Value } from '../values/value.ts'

/** The types that YAML 1.1 gives to unquoted text. `merge` is the key `<<`, and `value` is a lone `=`. */
type ScalarType = 'str' | 'null' | 'bool' | 'int' | 'float' | 'timestamp' | 'merge' | 'value'

const spellings = (word: string): string[] => [word, word.charAt(0).toUpperCase() + word.slice(1), word.toUpperCase()]
const typed = (type: ScalarType, words: string[]) => words.map((word): [string, ScalarType] => [word, type])

const WORDS = new Map([
  ...typed('bool', ['yes', 'no', 'true', 'false', 'on', 'off'].flatMap(spellings)),
  ...typed('null', ['', '~', ...spellings('null')]),
  ...typed('merge', ['<<']),
  ...typed('value', ['=']),
])
const LONGEST_WORD = 5
/** Python's own limit. Reading a number takes time that grows faster than its length. */
const LONGEST_NUMBER = 4300

const INTEGER = /^[-+]?(?:0|[1-9][\d_]*(?::[0-5]?\d)*|0[0-7_]+|0b[01_]+|0x[\da-fA-F_]+)$/
const DECIMAL = /^(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/
const OTHER_FLOAT = /^(?:[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/
const DATE = /^\d{4}-\d\d-\d\d$/
const DATE_AND_TIME = /^\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?$/

export function plainScalarType(text: string): ScalarType {
  const first = text.charAt(0)
  if (first >= '+' && first <= '9' && text.length <= LONGEST_NUMBER) {
    if (INTEGER.test(text)) return 'int'
    if (DECIMAL.test(text) || OTHER_FLOAT.test(text)) return 'float'
    return DATE.test(text) || DATE_AND_TIME.test(text) ? 'timestamp' : 'str'
  }
  return text.length > LONGEST_WORD ? 'str' : (WORDS.get(text) ?? 'str')
}

/** What Salt makes of unquoted text: dates stay text, and `0644` is 644. */
export function resolvePlainScalar(text: string): Value {
  switch (plainScalarType(text)) {
    case 'null':
      return null
    case 'bool':
      return readBoolean(text) ?? text
    case 'int':
      return readInteger(text) ?? text
    case 'float':
      return readFloat(text) ?? text
    default:
      return text
  }
}

export function readBoolean(text: string): boolean | undefined {
  if (/^(?:yes|true|on)$/i.test(text)) return true
  return /^(?:no|false|off)$/i.test(text) ? false : undefined
}

export function readInteger(text: string): Int | undefined {
  if (/^\d{1,15}$/.test(text)) return Number(text)
  const size = readUnsigned(text.replace(/^[-+]|_/g, ''), /^[-+]/.test(text))
  return size === undefined ? undefined : int(text.startsWith('-') ? -size : size)
}

/** Salt drops leading zeros so that file modes keep their digits, but only where no sign comes first. */
function readUnsigned(digits: string, signed: boolean): bigint | undefined {
  if (signed && /^0[0-7]+$/.test(digits)) return BigInt(`0o${digits}`)
  if (/^(?:0b[01]+|0x[\da-fA-F]+)$/.test(digits)) return BigInt(digits)
  if (!/^\d+(?::\d+)*$/.test(digits)) return undefined
  return digits.split(':').reduce((total, part) => total * 60n + BigInt(part), 0n)
}

export function readFloat(text: string): Value | undefined {
  const digits = text.replace(/^[-+]|_/g, '').toLowerCase()
  const sign = text.startsWith('-') ? -1 : 1
  if (digits === '.nan') return Number.NaN
  if (digits === '.inf') return sign * Number.POSITIVE_INFINITY
  if (!/^(?:\d+:)*(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/.test(digits)) return undefined
  const places = digits.split(':').reverse()
  return float(sign * places.reduce((total, part, place) => total + Number(part) * 60 ** place, 0))
}

import { either, number, oneOf, oneOrMore, refine, text, type ValueType } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'

/** Node's timers cannot wait longer than this. */
const MAX_SECONDS = 2 ** 31 / 1000

export const seconds = refine(number, 'a number of seconds', (value) =>
  value >= 0 && value < MAX_SECONDS ? value : undefined,
)

const bytes: ValueType<Uint8Array> = {
  label: 'bytes',
  read: (value) => (value instanceof Uint8Array ? value : undefined),
}

export const textOrBytes = either(text, bytes)

export const commaSeparated: ValueType<string[]> = {
  label: 'a list, or text with commas',
  read: (value) =>
    typeof value === 'string' ? value.split(',').map((item) => item.trim()) : oneOrMore(text).read(value),
}

/** Safe as a program's argument: it cannot be taken for an option. */
export const operand = refine(text, 'text that does not start with a dash', (value) =>
  value.startsWith('-') ? undefined : value,
)

export const hashName = oneOf('md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512')

/** Trees write False for "none in particular". */
export const textOrOff: ValueType<string> = {
  label: text.label,
  read: (value) => (value === false ? '' : text.read(value)),
}

/** Text that is bound for one line of a system file, where a line break would forge a second. */
export const line = refine(text, 'text on one line', (value) => (/[\0\n\r]/.test(value) ? undefined : value))

/** One field of such a line, or an operand of a program. */
export const word = refine(text, 'one word that does not start with a dash', (value) =>
  /^(-|$)|[\s\p{Cc}]/u.test(value) ? undefined : value,
)

/** Trees often pass False or an empty value for an argument that they do not want; it then reads as `nothing`. */
export function orNothing<T>(type: ValueType<T>, nothing: T): ValueType<T> {
  return { label: type.label, read: (value) => (isTruthy(value) || value === 0 ? type.read(value) : nothing) }
}

export const absolutePath = refine(text, 'an absolute path', (path) => (path.startsWith('/') ? path : undefined))

import { plainScalarType } from './scalar.ts'

type ScalarStyle = 'plain' | 'single' | 'double'

export const LINE_BREAK = /[\r\n\x85\u2028\u2029]/

const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/
const NOT_ASCII = /[^\n -~]/
const SPACE_BESIDE_BREAK = / [\n\u2028\u2029]|[\n\u2028\u2029] /
const NEVER_PLAIN = /^(?:---|\.\.\.|[ #,[\]{}&*!|>'"%@`]|[-?](?: |$))|:(?: |$)| #| $|[\n\u2028\u2029]/
const NOT_PLAIN_IN_FLOW = /[,?[\]{}:]/

/** The lightest style in which libyaml would write `text`. */
export function styleOf(text: string, inFlow: boolean, allowUnicode: boolean): ScalarStyle {
  if ((allowUnicode ? UNPRINTABLE : NOT_ASCII).test(text) || SPACE_BESIDE_BREAK.test(text)) return 'double'
  const ambiguous = NEVER_PLAIN.test(text) || (inFlow && NOT_PLAIN_IN_FLOW.test(text))
  return ambiguous || plainScalarType(text) !== 'str' ? 'single' : 'plain'
}

const SHORT_ESCAPES = new Map(
  Array.from('\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', (char, index) => [char, '0abtnvfre"\\N_LP'[index]]),
)

/** What goes between double quotes. */
export function escapeText(text: string, allowUnicode: boolean): string {
  const special = allowUnicode ? /["\\\u2028\u2029]|[^ -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/gu : /["\\]|[^ -~]/gu
  return text.replace(special, (char) => {
    const code = char.codePointAt(0) ?? 0
    const [letter, width] = code < 0x100 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8]
    return `\\${SHORT_ESCAPES.get(char) ?? letter + code.toString(16).toUpperCase().padStart(width, '0')}`
  })
}

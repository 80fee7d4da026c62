import { isUtf8 } from 'node:buffer'
import { BrineError } from '../../base/errors/brine-error.ts'
import { invalid } from './errors.ts'

type Encoding = 'utf8' | 'ascii' | 'latin1' | 'utf16le'

const ENCODINGS = new Map<string, Encoding>([
  ['utf8', 'utf8'],
  ['ascii', 'ascii'],
  ['usascii', 'ascii'],
  ['latin1', 'latin1'],
  ['iso88591', 'latin1'],
  ['utf16le', 'utf16le'],
])

export function encodeText(text: string, name: string, errors: string): Uint8Array {
  const encoding = encodingNamed(name)
  const unfit = encoding === 'ascii' ? /\P{ASCII}/gu : encoding === 'latin1' ? /[\u0100-\u{10ffff}]/gu : /\p{Cs}/gu
  const fitted = text.replace(unfit, () => substitute(errors, '?', `'${encoding}' codec can't encode a character`))
  return Buffer.from(fitted, encoding)
}

export function decodeBytes(bytes: Uint8Array, name: string, errors: string): string {
  const encoding = encodingNamed(name)
  const text = Buffer.from(bytes).toString(encoding === 'ascii' ? 'latin1' : encoding)
  if (encoding !== 'ascii' && (encoding !== 'utf8' || isUtf8(bytes))) return text
  const unfit = encoding === 'ascii' ? /[\x80-\xff]/g : /\ufffd/g
  return text.replace(unfit, () => substitute(errors, '\ufffd', `'${encoding}' codec can't decode a byte`))
}

function encodingNamed(name: string): Encoding {
  const encoding = ENCODINGS.get(name.toLowerCase().replace(/[-_ ]/g, ''))
  if (encoding !== undefined) return encoding
  throw new BrineError('unsupported', 'Brine supports only the encodings utf-8, ascii, latin-1 and utf-16-le')
}

function substitute(errors: string, replacement: string, complaint: string): string {
  if (errors === 'strict') throw invalid(complaint)
  if (errors === 'ignore') return ''
  if (errors === 'replace') return replacement
  throw new BrineError('unsupported', 'Brine supports only the error handlers strict, ignore and replace')
}

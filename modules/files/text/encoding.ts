import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { withoutByteOrderMark } from '../../../shared/base/text/lines.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { oneOf, text } from '../../../shared/data/params/types.ts'
import { hexEscape } from '../../../shared/data/values/repr.ts'
import { orNothing } from '../../api/argument-types.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

/** What stands in for a character that the encoding lacks, by the name of Python's error handler. */
const STAND_INS = {
  ignore: () => '',
  replace: () => '?',
  xmlcharrefreplace: (code: number) => `&#${code};`,
  backslashreplace: hexEscape,
}

export const ENCODING_PARAMS = {
  encoding: optional(text, 'The encoding of the file, under its Python name. UTF-8 if left out.'),
  encoding_errors: defaulted(
    orNothing(oneOf('strict', 'ignore', 'replace', 'xmlcharrefreplace', 'backslashreplace'), 'strict'),
    'strict',
    'What to do with a character that the encoding lacks.',
  ),
}

export interface Encoding {
  readonly encoding?: string | undefined
  readonly encoding_errors?: 'strict' | keyof typeof STAND_INS
}

/** Keeps a byte-order mark, so that writing the text back gives the same bytes. */
export function decodeUtf8(bytes: Uint8Array, subject: string): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw new BrineError('invalid', `${subject} is not UTF-8 text`)
  }
}

/** For text that is only read. */
export function readUtf8(bytes: Uint8Array, subject: string): string {
  return withoutByteOrderMark(decodeUtf8(bytes, subject))
}

/** Refuses bytes that `encodeText` would not give back. */
export async function decodeText(bytes: Uint8Array, subject: string, { encoding }: Encoding): Promise<string> {
  if (encoding === undefined) return decodeUtf8(bytes, subject)
  const codec = await findCodec(encoding)
  const decoded = codec.decode(bytes)
  if (bytes.length > 0 && (!codec.encode(decoded).equals(bytes) || (decoded.includes('\ufffd') && !codec.isUnicode)))
    throw new BrineError('invalid', `${subject} is not ${encoding} text`)
  return decoded
}

export async function encodeText(source: string, { encoding, encoding_errors = 'strict' }: Encoding): Promise<Buffer> {
  if (encoding === undefined) return Buffer.from(source)
  const codec = await findCodec(encoding)
  const encodable = source.replace(/\P{ASCII}/gu, (char) => {
    if (codec.isUnicode || (char !== '\ufffd' && codec.decode(codec.encode(char)) === char)) return char
    if (encoding_errors === 'strict')
      throw new BrineError('invalid', `the text has a character that ${encoding} cannot encode`)
    return STAND_INS[encoding_errors](char.codePointAt(0) ?? 0)
  })
  return codec.encode(encodable)
}

async function findCodec(pythonName: string) {
  const { default: iconv } = await import('iconv-lite')
  const name = pythonName.replace(/[-_]sig$/i, '')
  const hasMark = name !== pythonName || /^utf[-_]?(16|32)$/i.test(name)
  if (!iconv.encodingExists(name) || /^(hex|base64)$/i.test(name))
    throw new BrineError('invalid', `unknown encoding '${pythonName}'`)
  return {
    isUnicode: /^utf/i.test(name),
    decode: (bytes: Uint8Array) => iconv.decode(Buffer.from(bytes), name, { stripBOM: hasMark }),
    encode: (source: string) => iconv.encode(source, name, { addBOM: hasMark }),
  }
}

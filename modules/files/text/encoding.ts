import { BrineError } from '../../../shared/errors/brine-error.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

/** Keeps a byte-order mark, so that writing the text back gives the same bytes. */
export function decodeUtf8(bytes: Uint8Array, subject: string): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw new BrineError('invalid', `${subject} is not UTF-8 text`)
  }
}

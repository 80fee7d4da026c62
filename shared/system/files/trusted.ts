import { readFileSync, statSync } from 'node:fs'
import { BrineError, ifPresent, isSystemError } from '../../base/errors/brine-error.ts'

/** Undefined if the file is missing. Refuses one that belongs to another user, or that anyone could have written. */
export function readTrustedText(path: string): string | undefined {
  const stats = ifPresent(() => statSync(path))
  if (stats === undefined) return undefined
  if (!stats.isFile()) throw new BrineError('invalid', `${path} is not a file`)
  if (stats.uid !== 0 && stats.uid !== process.geteuid?.()) {
    throw new BrineError('denied', `${path} belongs to another user (uid ${stats.uid}), so it is not trusted`)
  }
  if (stats.mode & 0o002)
    throw new BrineError('denied', `anyone can write to ${path}, so it is not trusted; run chmod o-w on it`)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    if (isSystemError(error, 'ERR_ENCODING_INVALID_ENCODED_DATA'))
      throw new BrineError('invalid', `${path} is not UTF-8 text`)
    throw error
  }
}

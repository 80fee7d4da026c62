import { BrineError } from '../errors/brine-error.ts'
import type { SourceLocation } from '../errors/source-error.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** The text of a file in a tree, without any byte-order mark. */
export function decodeSource(bytes: Uint8Array, file: string): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw new BrineError('invalid', `${file} is not UTF-8 text`)
  }
}

/** Removes what editors differ in, so that it cannot change what a data file means. */
export function tidySource(text: string): string {
  const clean = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n')
  return clean.endsWith('\n') ? clean : `${clean}\n`
}

/** Text that came from an argument, not from a file, is named like `<contents of /etc/motd>`. */
export function isInline(path: string): boolean {
  return path.startsWith('<')
}

/** Inline text has usually been through a template already, and may hold pillar values, so it is not quoted. */
export function quotable(location: SourceLocation): SourceLocation {
  return isInline(location.file) ? { file: location.file, line: location.line } : location
}

import { isUtf8 } from 'node:buffer'
import { SourceError, type SourceLocation } from '../base/errors/source-error.ts'
import { normalizeText } from '../base/text/lines.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** The text of a file in a tree, without any byte-order mark. */
export function decodeSource(bytes: Uint8Array, file: string): string {
  try {
    return utf8.decode(bytes)
  } catch {
    const lines = Buffer.from(bytes).toString('latin1').split('\n')
    const line = lines.findIndex((each) => !isUtf8(Buffer.from(each, 'latin1'))) + 1
    throw new SourceError('invalid', 'this line is not UTF-8 text', { file, line })
  }
}

/** Removes what editors differ in, so that it cannot change what a data file means. Inline text ends as it was given. */
export function tidySource(text: string, path: string): string {
  const clean = normalizeText(text)
  return clean.endsWith('\n') || isInline(path) ? clean : `${clean}\n`
}

/** Text that came from an argument, not from a file, is named like `<contents of /etc/motd>`. */
export function isInline(path: string): boolean {
  return path.startsWith('<')
}

/** Inline text has usually been through a template already, and may hold pillar values, so it is not quoted. */
export function quotable(location: SourceLocation): SourceLocation {
  return isInline(location.file) ? { file: location.file, line: location.line } : location
}

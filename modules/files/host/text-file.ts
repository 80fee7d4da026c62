import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isBlank } from '../../../shared/data/params/blanks.ts'
import { defaulted } from '../../../shared/data/params/params.ts'
import { text, type ValueType } from '../../../shared/data/params/types.ts'
import { unifiedDiff } from '../text/diff.ts'
import { decodeText, type Encoding, encodeText } from '../text/encoding.ts'
import { MODE_BITS, type Permissions } from './permissions.ts'
import type { FileReader } from './reader.ts'
import type { FileWriter } from './writer.ts'

const BYTE_ORDER_MARK = '\ufeff'

const suffix: ValueType<string> = {
  label: 'the ending of a file name, or false',
  read: (value) => (value === true ? '.bak' : isBlank(value) ? '' : text.read(value)),
}

export const BACKUP_SUFFIX_PARAM = defaulted(suffix, '.bak', 'Keeps the old file, with this added to its name.')

export interface TextOptions extends Encoding {
  /** Shows the edit each `\r` of a CRLF file. */
  readonly rawNewlines?: boolean
}

/** A new version of a text file, not yet written. */
export interface Revision {
  readonly diff: string
  save(write: FileWriter, options?: Permissions & { readonly backup?: string }): Promise<void>
}

export interface TextFile {
  readonly exists: boolean
  /** Without a byte-order mark, and with `\n` if every line ends in CRLF; `revise` puts both back. Empty if missing. */
  readonly text: string
  /** Undefined if the text is the same. */
  revise(text: string): Promise<Revision | undefined>
}

export async function openTextFile(read: FileReader, name: string, options: TextOptions = {}): Promise<TextFile> {
  const path = read.realpath(name)
  const stats = read.stat(path)
  const bytes = read.bytes(path)
  if (options.encoding === undefined && bytes?.subarray(0, 512).includes(0))
    throw new BrineError('invalid', `Cannot perform string replacements on a binary file: ${path}`)
  const stored = bytes === undefined ? '' : await decodeText(bytes, path, options)
  const mark = stored.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ''
  const isCrlf = !options.rawNewlines && stored.includes('\r\n') && !/(?<!\r)\n/.test(stored)
  const before = isCrlf ? stored.slice(mark.length).replaceAll('\r\n', '\n') : stored.slice(mark.length)
  return {
    exists: bytes !== undefined,
    text: before,
    async revise(after) {
      const revised = mark + (isCrlf ? after.replace(/\r?\n/g, '\r\n') : after)
      if (after === before || revised === stored) return undefined
      const contents = await encodeText(revised, options)
      if (bytes?.equals(contents)) return undefined
      return {
        diff: unifiedDiff(stored, revised),
        async save(write, { backup, ...permissions } = {}) {
          if (backup && stats && bytes) {
            const same = { user: stats.uid, group: stats.gid, mode: stats.mode & MODE_BITS }
            await write.replace(path + backup, bytes, { ...same, followLinks: false })
          }
          await write.replace(path, contents, { ...permissions, keepHardLinks: true })
        },
      }
    },
  }
}

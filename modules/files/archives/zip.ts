import { constants } from 'node:fs'
import { type FileHandle, open } from 'node:fs/promises'
import { type Entry, Reader, ZipReader } from '@zip.js/zip.js'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { MODE_BITS } from '../host/permissions.ts'
import type { Member } from './member.ts'
import { failablePipe } from './pipe.ts'

const MAX_LINK_BYTES = 4096

class OpenFileReader extends Reader<FileHandle> {
  constructor(
    private readonly file: FileHandle,
    size: number,
  ) {
    super(file)
    this.size = size
  }

  override async readUint8Array(offset: number, length: number): Promise<Uint8Array> {
    const buffer = new Uint8Array(Math.max(Math.min(length, this.size - offset), 0))
    const { bytesRead } = await this.file.read(buffer, 0, buffer.length, offset)
    return buffer.subarray(0, bytesRead)
  }
}

export async function* zipMembers(path: string, password: string | undefined): AsyncGenerator<Member> {
  const file = await open(path, 'r')
  try {
    const reader = new OpenFileReader(file, (await file.stat()).size)
    const zip = new ZipReader(reader, { password, checkSignature: true, useWebWorkers: false })
    for await (const entry of zip.getEntriesGenerator()) yield await memberOf(entry, password)
  } catch (error) {
    if (error instanceof BrineError) throw error
    throw new BrineError('invalid', `not a sound zip archive: ${messageOf(error)}`)
  } finally {
    await file.close()
  }
}

async function memberOf(entry: Entry, password: string | undefined): Promise<Member> {
  const unixMode = entry.externalFileAttributes >>> 16
  const isLink = (unixMode & constants.S_IFMT) === constants.S_IFLNK && entry.uncompressedSize <= MAX_LINK_BYTES
  const chunks: Uint8Array[] = []
  if (isLink && (password !== undefined || !entry.encrypted))
    for await (const chunk of contentsOf(entry)) chunks.push(chunk)
  return {
    name: entry.filename,
    kind: entry.directory ? 'directory' : isLink ? 'symlink' : 'file',
    target: Buffer.concat(chunks).toString(),
    mode: unixMode & MODE_BITS || undefined,
    modified: undefined,
    encrypted: entry.encrypted,
    contents: () => contentsOf(entry),
  }
}

async function* contentsOf(entry: Entry): AsyncGenerator<Uint8Array> {
  if (entry.directory) return
  const { readable, writable, fail } = failablePipe()
  // The stream is closed here, once the checksum has been checked too.
  entry
    .getData(writable, { preventClose: true })
    .then(() => writable.close())
    .catch(fail)
  try {
    yield* readable
  } catch (error) {
    throw new BrineError('invalid', `cannot read ${entry.filename} from the archive: ${messageOf(error)}`)
  }
}

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { type FileHandle, open } from 'node:fs/promises'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { extract } from 'tar-stream'
import { BrineError, isSystemError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { nameFromBytes } from '../host/names.ts'
import { MODE_BITS } from '../host/permissions.ts'
import type { Member } from './member.ts'

/** Accepts the old V7 format too, and gives names byte for byte. The package's types omit these options. */
const PARSER_OPTIONS: object = { allowUnknownFormat: true, filenameEncoding: 'latin1' }

const GZIP_MAGIC = '1f8b'
/** By the first bytes of what they wrote, in hex. */
const DECOMPRESSORS = [
  { magic: /^425a683.314159/, program: 'bzip2' },
  { magic: /^fd377a585a00|^5d0000/, program: 'xz' },
  { magic: /^28b52ffd/, program: 'zstd' },
  { magic: /^4c5a495001/, program: 'lzip' },
]

const KINDS = new Map<unknown, Member['kind']>([
  ['file', 'file'],
  ['contiguous-file', 'file'],
  ['directory', 'directory'],
  ['symlink', 'symlink'],
  ['link', 'hardlink'],
])

/** Only the names of a pax header are decoded already. */
function nameFromHeader(latin1: string): string {
  return latin1
    .split('/')
    .map((part) => nameFromBytes(Buffer.from(part, 'latin1')))
    .join('/')
}

export async function* tarMembers(path: string): AsyncGenerator<Member> {
  const file = await open(path, 'r')
  const parser = extract(PARSER_OPTIONS)
  // The pipeline destroys the parser with its error, which the loop below then throws.
  const feeding = pipeline(decompressed(file), parser).catch((error: unknown) => error)
  try {
    for await (const entry of parser) {
      const { pax } = entry.header as { pax?: { path?: string; linkpath?: string } | null }
      const name = pax?.path ? entry.header.name : nameFromHeader(entry.header.name)
      const { type, linkname, mode = 0, mtime, uid = 0, gid = 0, uname, gname } = entry.header
      const kind = KINDS.get(type)
      if (kind === undefined)
        throw new BrineError('unsupported', `the member ${name} is not a file, a folder or a link`)
      yield {
        name,
        kind,
        target: pax?.linkpath || nameFromHeader(linkname ?? ''),
        mode: mode & MODE_BITS,
        modified: mtime && mtime.getTime() / 1000,
        owner: { uid, gid, user: uname ?? '', group: gname ?? '' },
        contents: () => entry as AsyncIterable<Uint8Array>,
      }
      entry.resume()
    }
    const failure = await feeding
    if (failure !== undefined) throw failure
  } catch (error) {
    if (error instanceof BrineError) throw error
    throw new BrineError('invalid', `not a sound tar archive: ${messageOf(error)}`)
  } finally {
    parser.destroy()
    await feeding
    await file.close()
  }
}

async function* decompressed(file: FileHandle): AsyncGenerator<Uint8Array> {
  const start = (await file.read(Buffer.alloc(8), 0, 8, 0)).buffer.toString('hex')
  const program = DECOMPRESSORS.find(({ magic }) => magic.test(start))?.program
  if (program !== undefined) return yield* decompressedBy(program, file)
  const stored = file.createReadStream({ autoClose: false, start: 0 })
  if (!start.startsWith(GZIP_MAGIC)) return yield* stored
  const gunzip = createGunzip()
  yield* stored.on('error', (error) => gunzip.destroy(error)).pipe(gunzip)
}

async function* decompressedBy(program: string, file: FileHandle): AsyncGenerator<Uint8Array> {
  const child = spawn(program, ['-dc'], { stdio: [file.fd, 'pipe', 'ignore'] })
  try {
    await once(child, 'spawn')
    const closed = once(child, 'close')
    if (child.stdout !== null) yield* child.stdout
    if ((await closed)[0] !== 0) throw new BrineError('invalid', `${program} could not decompress the archive`)
  } catch (error) {
    if (isSystemError(error, 'ENOENT'))
      throw new BrineError('unavailable', `reading this archive needs the program ${program}`)
    throw error
  } finally {
    child.kill()
  }
}

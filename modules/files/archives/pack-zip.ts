import { createReadStream } from 'node:fs'
import { isAbsolute, relative, resolve } from 'node:path'
import { Readable } from 'node:stream'
import { ZipWriter } from '@zip.js/zip.js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { temporaryNameBeside } from '../../../shared/system/files/private-files.ts'
import { runChecked } from '../../process/run-tool.ts'
import { onDisk } from '../host/names.ts'
import type { FileReader, Stats } from '../host/reader.ts'
import { failablePipe } from './pipe.ts'

interface Packed {
  /** In the archive. That of a folder ends in a slash. */
  readonly name: string
  readonly path: string
  readonly stats: Stats
}

/** What goes into `archive`. Inside a folder, a link to a file stands for that file, and other links are left out. */
export function listForZip(
  read: FileReader,
  sources: readonly string[],
  cwd: string | undefined,
  archive: string,
): Packed[] {
  const members = new Map<string, Packed>()
  function add(path: string, stats: Stats): void {
    const name = relative(cwd !== undefined && isWithin(path, resolve(cwd)) ? cwd : '/', path)
    if (name !== '' && path !== archive)
      members.set(path, { name: stats.isDirectory() ? `${name}/` : name, path, stats })
  }
  for (const source of sources) {
    if (cwd === undefined && !isAbsolute(source))
      throw new BrineError('invalid', "Relative paths require the 'cwd' parameter")
    const path = resolve(cwd ?? '/', source)
    const stats = read.stat(path)
    if (!stats?.isFile() && !stats?.isDirectory()) throw new BrineError('not_found', `${path} is not a file or folder`)
    add(path, stats)
    for (const entry of stats.isDirectory() ? read.walk(path) : []) {
      const target = entry.stats.isSymbolicLink() ? read.stat(entry.path) : entry.stats
      if (target?.isFile() || (target && entry.stats.isDirectory())) add(entry.path, target)
    }
  }
  return [...members.values()]
}

/** The bytes of the archive, made as they are read. */
export async function* zipStream(members: readonly Packed[]): AsyncGenerator<Uint8Array> {
  const { readable, writable, fail } = failablePipe()
  async function pack(): Promise<void> {
    const zip = new ZipWriter(writable, { useWebWorkers: false })
    for (const { name, path, stats } of members) {
      const directory = stats.isDirectory()
      const contents = directory
        ? undefined
        : { readable: Readable.toWeb(createReadStream(onDisk(path))) as ReadableStream, size: stats.size }
      await zip.add(name, contents, { directory, lastModDate: stats.mtime, unixMode: stats.mode })
    }
    await zip.close()
  }
  pack().catch(fail)
  yield* readable
}

/** One process cannot be two users at once, so the host's zip does the reading and writing. */
export async function packAs(
  user: string,
  members: readonly Packed[],
  cwd: string | undefined,
  archive: string,
): Promise<void> {
  const folder = cwd ?? '/'
  const stray = members.find(({ name, path }) => name.includes('\n') || resolve(folder, name) !== path)
  if (stray !== undefined)
    throw new BrineError('unsupported', `${stray.path} cannot be packed from ${folder} with runas`)
  // Given an archive that exists, zip would add to it.
  const temporary = `${temporaryNameBeside(archive)}.zip`
  const names = members.map(({ name }) => `${name}\n`).join('')
  try {
    await runChecked(['zip', '--quiet', '--no-wild', '--must-match', temporary, '-@'], {
      user,
      cwd: folder,
      stdin: names,
    })
    await runChecked(['mv', '-fT', '--', temporary, archive], { user })
  } finally {
    await runChecked(['rm', '-f', '--', temporary], { user })
  }
}

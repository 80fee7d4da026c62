import { join, relative } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { MODE_BITS, type Permissions } from './permissions.ts'
import type { FileReader } from './reader.ts'
import type { FileWriter } from './writer.ts'

/** Copies what is in the folder `from` into `to`, with modes and times. Links stay links. */
export async function copyTree(
  read: FileReader,
  write: FileWriter,
  from: string,
  to: string,
  owner: Permissions = {},
): Promise<void> {
  if (isWithin(read.realpath(to), read.realpath(from)))
    throw new BrineError('invalid', `Cannot copy ${from} into itself`)
  await write.makeDirectories(to, owner)
  const entries = Array.from(read.walk(from), (entry) => ({ ...entry, copy: join(to, relative(from, entry.path)) }))
  for (const { path, stats, copy } of entries) {
    const target = read.readlink(path)
    if (target !== undefined) await write.symlink(target, copy, owner)
    else if (stats.isDirectory()) await write.makeDirectories(copy, { ...owner, mode: 0o700 })
    else if (stats.isFile())
      await write.replace(copy, { copyOf: path }, { ...owner, mode: stats.mode & MODE_BITS, followLinks: false })
    else throw new BrineError('invalid', `${path} is not a regular file`)
  }
  // Deepest first, and only now, since a folder may be read-only.
  for (const { stats, copy } of entries.reverse()) {
    if (stats.isDirectory()) await write.setPermissions(copy, { mode: stats.mode & MODE_BITS })
    write.setTimes(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000)
  }
}

import { basename, dirname, join } from 'node:path'
import type { FileReader } from '../../../../modules/files/host/reader.ts'
import type { Source } from '../../../../modules/files/sources/sources.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { isWithin } from '../../../../shared/system/files/paths.ts'
import { type Plan, refused } from '../../../api/plan.ts'

/** Whether one path is the other or inside it, so that making room at one would destroy the other. */
export function overlap(read: FileReader, a: string, b: string): boolean {
  const place = (path: string): string => join(read.realpath(dirname(path)), basename(path))
  return isWithin(place(a), place(b)) || isWithin(place(b), place(a))
}

export function refuseBackup(path: string, backup: string): Plan {
  return refused(`Cannot move ${path} aside to ${backup}: one is inside the other`)
}

/** Whether `path` is reached through `entry`, so that replacing `entry` would leave it leading nowhere. */
export function leadsThrough(read: FileReader, path: string, entry: string): boolean {
  return read.wayTo(path).includes(join(read.realpath(dirname(entry)), basename(entry)))
}

/** A file that is made from itself loses what it was made from, or grows on every run. */
export async function requireOtherFile(
  read: FileReader,
  source: Source,
  path: string,
  followLink = true,
): Promise<void> {
  const found = read.lstat(path)
  if (found === undefined || (!followLink && found.isSymbolicLink())) return
  const sourcePath = await source.path()
  // This settles nearly every case, without a system call for each folder of both paths.
  if (!found.isSymbolicLink() && found.ino !== read.stat(sourcePath)?.ino) return
  if (read.realpath(sourcePath) === read.realpath(path))
    throw new BrineError('invalid', 'Unable to manage file: Source file cannot be the same as destination')
}

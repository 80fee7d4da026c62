import { dirname, resolve } from 'node:path'
import { isSystemError, systemReason } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted } from '../../../shared/data/params/params.ts'
import { flag, integer } from '../../../shared/data/params/types.ts'
import type { FileReader } from './reader.ts'
import type { FileWriter } from './writer.ts'

export const DAY_MS = 86_400_000

export const PRUNING_PARAMS = {
  recurse: defaulted(flag, false, 'Removes the empty folders inside it first.'),
  older_than: defaulted(integer, 0, 'Removes only folders that have not changed for this many days.'),
}

export interface Pruning {
  /** Each folder comes before the one that holds it. */
  readonly deleted: string[]
  /** The folders that cannot go, each with the reason. */
  readonly errors: [string, string][]
}

/** Which folders can be removed because they are empty, or will be by their turn. */
export function planPruning(read: FileReader, folder: string, args: Args<typeof PRUNING_PARAMS>): Pruning {
  const root = resolve(folder)
  const stats = read.lstat(root)
  if (!stats?.isDirectory()) return { deleted: [], errors: [[root, 'Not a directory']] }
  const entries = [{ path: root, stats }, ...read.walk(root, args.recurse ? undefined : 1)]
  const pruning: Pruning = { deleted: [], errors: [] }
  const [occupied, touched] = [new Set<string>(), new Set<string>()]
  // Removing a folder changes the one that holds it, which is then too new to follow.
  const isOldEnough = (path: string, modifiedMs: number): boolean =>
    args.older_than === 0 || (!touched.has(path) && modifiedMs < Date.now() - args.older_than * DAY_MS)
  for (const { path, stats } of entries.reverse()) {
    const isDue = stats.isDirectory() && (args.recurse || path === root) && isOldEnough(path, stats.mtimeMs)
    if (isDue && !occupied.has(path)) {
      pruning.deleted.push(path)
      touched.add(dirname(path))
      continue
    }
    if (isDue) pruning.errors.push([path, 'Directory not empty'])
    occupied.add(dirname(path))
  }
  return pruning
}

/** Carries out the plan, and tells what came of it. */
export async function prune(write: FileWriter, plan: Pruning): Promise<Pruning> {
  const done: Pruning = { deleted: [], errors: [...plan.errors] }
  for (const path of plan.deleted) {
    try {
      await write.removeEmptyDirectory(path)
      done.deleted.push(path)
    } catch (error) {
      if (!isSystemError(error)) throw error
      done.errors.push([path, systemReason(error)])
    }
  }
  return done
}

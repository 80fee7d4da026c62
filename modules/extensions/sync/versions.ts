import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { syncExtensions } from './sync.ts'
import type { SyncedKind } from './synced-modules.ts'

/** How many versions of the code are kept, for the runs that began on them. */
const MAX_VERSIONS = 16

/**
 * Syncs into a folder of `versions` that is named by the code's `digest`, and gives that folder. Code is loaded when it
 * is first called, and a run that loads it from there cannot have it replaced by another run's sync.
 */
export async function syncVersion(
  files: FileSource,
  { versions, digest }: { readonly versions: string; readonly digest: string },
  kinds: readonly SyncedKind[],
  saltenvs?: readonly string[],
): Promise<string> {
  const folder = join(versions, digest.slice(0, 32))
  const { modified } = await syncExtensions(files, folder, kinds, saltenvs)
  await unlessMissing(utimes(folder, new Date(), new Date()))
  if (modified) await dropOldVersions(versions)
  return folder
}

async function dropOldVersions(versions: string): Promise<void> {
  const folders = await Promise.all(
    (await readdir(versions)).map(async (name) => {
      const path = join(versions, name)
      return { path, usedAt: (await unlessMissing(stat(path)))?.mtimeMs ?? 0 }
    }),
  )
  for (const { path } of folders.sort((a, b) => b.usedAt - a.usedAt).slice(MAX_VERSIONS))
    await rm(path, { recursive: true, force: true })
}

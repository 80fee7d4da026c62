import { hash } from 'node:crypto'
import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from '../../../shared/errors/brine-error.ts'
import type { FileSource } from '../../../shared/files/file-source.ts'
import { requireListed } from '../../../shared/files/gaps.ts'
import { type Pins, pinRoots } from '../../../shared/files/pins.ts'
import { syncExtensions } from '../../extensions/sync.ts'
import { listSyncedModules, type SyncedKind } from '../../extensions/synced-modules.ts'
import type { PillarSettings } from '../settings.ts'
import { Recorder } from './readings.ts'
import { WatchedTree } from './watched-tree.ts'

interface Mirror {
  /** Its folder in `cachedir`. */
  readonly name: string
  readonly kinds: readonly SyncedKind[]
}

/** Where custom code is: `extension_modules`, whose folders have no underscore, and then the state tree. */
export type CodeTrees = readonly {
  readonly files: Pick<FileSource, 'stat' | 'read' | 'localPath'>
  readonly prefix: string
  list(folder: string): readonly string[]
}[]

export const FOR_PILLAR: Mirror = { name: 'pillar-extensions', kinds: ['modules', 'pillar', 'runners', 'utils'] }

/** How many versions of the code are kept, for the runs that began on them. */
const MAX_VERSIONS = 16

export function watchedCode(pins: Pins, recorder = new Recorder()): CodeTrees {
  const codeIn = (files: WatchedTree, prefix: string): CodeTrees[number] => ({
    files,
    prefix,
    list(folder) {
      const listing = files.listFolder(folder, 'base')
      requireListed(listing, '', 'base')
      return listing.files
    },
  })
  return [
    codeIn(new WatchedTree(pins, 'extension_modules', recorder), ''),
    codeIn(new WatchedTree(pins, 'file_roots', recorder), '_'),
  ]
}

/**
 * Mirrors the code that pillar, or something else on a master, may use, and gives the folder to load it from. Each
 * version has a folder of its own, so runs on different revisions do not replace each other's.
 */
export async function mirrorExtensions(
  settings: PillarSettings,
  trees: CodeTrees,
  { name, kinds } = FOR_PILLAR,
): Promise<string> {
  const code = findCode(trees, kinds)
  const versions = join(settings.cachedir, name)
  // A tree with no code needs no writable cache, and must not see copies left from before.
  if (code.size === 0) return join(versions, 'none')
  const forward =
    <T>(ask: (files: CodeTrees[number]['files'], path: string) => Promise<T>) =>
    async (name: string): Promise<T | undefined> => {
      const found = code.get(name)
      return found && ask(found.files, found.path)
    }
  const source: FileSource = {
    environments: async () => ['base'],
    list: async () => ({ files: [...code.keys()], directories: [], symlinks: new Map() }),
    stat: forward((files, path) => files.stat(path, 'base')),
    read: forward((files, path) => files.read(path, 'base')),
    localPath: forward((files, path) => files.localPath(path, 'base')),
  }
  const entries = await Promise.all(
    [...code.keys()].map(async (path) => [path, (await source.stat(path, 'base'))?.hash]),
  )
  const folder = join(versions, hash('sha256', JSON.stringify(entries)).slice(0, 32))
  const { modified } = await syncExtensions(source, folder, kinds)
  await unlessMissing(utimes(folder, new Date(), new Date()))
  if (modified) await dropOldVersions(versions)
  return folder
}

export async function pillarModuleNames(settings: PillarSettings): Promise<string[]> {
  const folder = await mirrorExtensions(settings, watchedCode(await pinRoots(settings)))
  return (await listSyncedModules(folder, 'pillar')).flatMap(({ names }) => names)
}

/** By the path that a state tree would have it at. */
function findCode(trees: CodeTrees, kinds: readonly SyncedKind[]) {
  const code = new Map<string, { files: CodeTrees[number]['files']; path: string }>()
  for (const { files, prefix, list } of trees)
    for (const kind of kinds)
      for (const path of list(prefix + kind)) code.set(`_${kind}/${path}`, { files, path: `${prefix}${kind}/${path}` })
  return code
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

import { join } from 'node:path'
import type { FileSource } from '../../../shared/files/file-source.ts'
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

export const FOR_PILLAR: Mirror = { name: 'pillar-extensions', kinds: ['modules', 'pillar', 'runners', 'utils'] }

/** Mirrors the code that pillar, or something else on a master, may use, and gives the folder to load it from. */
export async function mirrorExtensions(
  settings: PillarSettings,
  recorder: Recorder,
  { name, kinds } = FOR_PILLAR,
): Promise<string> {
  const code = findCode(settings, recorder, kinds)
  const folder = join(settings.cachedir, name)
  // A tree with no code needs no writable cache, and must not see copies left from before.
  if (code.size === 0) return join(folder, 'none')
  const forward =
    <T>(ask: (tree: WatchedTree, path: string) => Promise<T>) =>
    async (name: string): Promise<T | undefined> => {
      const found = code.get(name)
      return found && ask(found.tree, found.path)
    }
  const source: FileSource = {
    environments: async () => ['base'],
    list: async () => ({ files: [...code.keys()], directories: [], symlinks: new Map() }),
    stat: forward((tree, path) => tree.stat(path, 'base')),
    read: forward((tree, path) => tree.read(path, 'base')),
    localPath: forward((tree, path) => tree.localPath(path, 'base')),
  }
  await syncExtensions(source, folder, kinds)
  return folder
}

export async function pillarModuleNames(settings: PillarSettings): Promise<string[]> {
  const folder = await mirrorExtensions(settings, new Recorder())
  return (await listSyncedModules(folder, 'pillar')).flatMap(({ names }) => names)
}

/** By the path that a state tree would have it at. The folders of `extension_modules` have no underscore. */
function findCode({ file_roots, extension_modules }: PillarSettings, recorder: Recorder, kinds: readonly SyncedKind[]) {
  const places = [
    { roots: new Map([['base', extension_modules === undefined ? [] : [extension_modules]]]), prefix: '' },
    { roots: file_roots, prefix: '_' },
  ]
  const code = new Map<string, { tree: WatchedTree; path: string }>()
  for (const { roots, prefix } of places) {
    const tree = new WatchedTree(roots, recorder)
    for (const kind of kinds)
      for (const path of tree.listFolder(prefix + kind, 'base').files)
        code.set(`_${kind}/${path}`, { tree, path: `${prefix}${kind}/${path}` })
  }
  return code
}

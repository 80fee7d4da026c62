import { join } from 'node:path'
import type { FileSource } from '../../../shared/files/file-source.ts'
import { syncExtensions } from '../../extensions/sync.ts'
import { listSyncedModules } from '../../extensions/synced-modules.ts'
import type { PillarSettings } from '../settings.ts'
import { Recorder } from './readings.ts'
import { WatchedTree } from './watched-tree.ts'

const KINDS = ['modules', 'pillar', 'utils'] as const

/** Mirrors the code that pillar may use from the base environment, and gives the folder to load it from. */
export async function mirrorExtensions(stateTree: WatchedTree, { cachedir }: PillarSettings): Promise<string> {
  const files = KINDS.flatMap((kind) =>
    stateTree.listFolder(`_${kind}`, 'base').files.map((path) => `_${kind}/${path}`),
  )
  const folder = join(cachedir, 'pillar-extensions')
  // A tree with no code needs no writable cache, and must not see copies left from before.
  if (files.length === 0) return join(folder, 'none')
  const codeOnly: FileSource = {
    environments: async () => ['base'],
    list: async () => ({ files, directories: [], symlinks: new Map() }),
    stat: (path, saltenv) => stateTree.stat(path, saltenv),
    read: (path, saltenv) => stateTree.read(path, saltenv),
    localPath: (path, saltenv) => stateTree.localPath(path, saltenv),
  }
  await syncExtensions(codeOnly, folder, KINDS)
  return folder
}

export async function pillarModuleNames(settings: PillarSettings): Promise<string[]> {
  const folder = await mirrorExtensions(new WatchedTree(settings.file_roots, new Recorder()), settings)
  return (await listSyncedModules(folder, 'pillar')).flatMap(({ names }) => names)
}

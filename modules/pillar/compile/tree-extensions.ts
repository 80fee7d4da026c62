import { hash } from 'node:crypto'
import { join } from 'node:path'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { type Pins, pinRoots } from '../../../shared/system/files/pins.ts'
import { listModules } from '../../extensions/sync/local-modules.ts'
import type { SyncedKind } from '../../extensions/sync/synced-modules.ts'
import { syncVersion } from '../../extensions/sync/versions.ts'
import type { PillarSettings } from '../settings.ts'
import { Recorder } from './readings.ts'
import { watchedStates } from './watched-git.ts'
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
  list(folder: string): Promise<readonly string[]>
}[]

export const FOR_PILLAR: Mirror = {
  name: 'pillar-extensions',
  kinds: ['modules', 'pillar', 'renderers', 'runners', 'utils'],
}

export function watchedCode(pins: Pins, recorder = new Recorder()): CodeTrees {
  const extensions = new WatchedTree(pins, 'extension_modules', recorder)
  const codeIn = ({ files, listFolder }: ReturnType<typeof watchedStates>, prefix: string): CodeTrees[number] => ({
    files,
    prefix,
    async list(folder) {
      const listing = await listFolder(folder, 'base')
      requireListed(listing, '', 'base')
      return listing.files
    },
  })
  return [
    codeIn({ files: extensions, listFolder: async (...place) => extensions.listFolder(...place) }, ''),
    codeIn(watchedStates(pins, recorder), '_'),
  ]
}

/** Mirrors the code that pillar, or something else on a master, may use, and gives the folder to load it from. */
export async function mirrorExtensions(
  settings: PillarSettings,
  trees: CodeTrees,
  { name, kinds } = FOR_PILLAR,
): Promise<string> {
  const code = await findCode(trees, kinds)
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
  return syncVersion(source, { versions, digest: hash('sha256', JSON.stringify(entries)) }, kinds)
}

export async function pillarModuleNames(settings: PillarSettings): Promise<string[]> {
  const folder = await mirrorExtensions(settings, watchedCode(await pinRoots(settings)))
  return (await listModules(folder, 'pillar', settings.publicOpts)).flatMap(({ names }) => names)
}

/** By the path that a state tree would have it at. */
async function findCode(trees: CodeTrees, kinds: readonly SyncedKind[]) {
  const code = new Map<string, { files: CodeTrees[number]['files']; path: string }>()
  for (const { files, prefix, list } of trees)
    for (const kind of kinds)
      for (const path of await list(prefix + kind))
        code.set(`_${kind}/${path}`, { files, path: `${prefix}${kind}/${path}` })
  return code
}

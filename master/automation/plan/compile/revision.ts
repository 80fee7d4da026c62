import { parse } from 'node:path'
import { languageOf, virtualNames } from '../../../../modules/extensions/sync/synced-modules.ts'
import { FileChecks } from '../../../../modules/pillar/compile/file-checks.ts'
import type { PillarSettings } from '../../../../modules/pillar/settings.ts'
import { appendTo } from '../../../../shared/base/collections/append-to.ts'
import type { FileSource } from '../../../../shared/system/files/file-source.ts'
import type { Pins } from '../../../../shared/system/files/pins.ts'
import { TreeSource } from '../../../../shared/system/git/tree-source.ts'
import type { CachedRevision } from '../../../../states/cache/render-cache.ts'
import { WatchedFiles } from '../../../../states/cache/watched-files.ts'
import { ConfinedFunctions, JINJA_MODULES } from './confinement.ts'

/** The state and pillar trees with one revision in the place of an environment. It is plain data. */
export interface Trees extends Pick<PillarSettings, 'file_roots' | 'pillar_roots'> {
  readonly side: 'from' | 'to' | 'deployed'
  /** As the user gave it. */
  readonly label: string
  readonly pins: Pins
}

export interface Environments {
  readonly saltenv: string
  readonly pillarenv: string
}

/** Each custom module's files, by the names that it may take. */
export type CustomCode = ReadonlyMap<string, readonly string[]>

/** One side of a plan, open for reading. */
export interface Revision {
  /** As the user gave it. */
  readonly label: string
  /** The environment that it stands in for. */
  readonly saltenv: string
  readonly pins: Pins
  readonly settings: PillarSettings
  readonly tree: TreeSource
  readonly states: WatchedFiles
  readonly modules: CustomCode
  readonly stateModules: CustomCode
  readonly hasCustomGrains: boolean
  readonly functions: ConfinedFunctions
  readonly forStates: CachedRevision
  readonly forPillar: CachedRevision
}

export async function openRevision(trees: Trees, saltenv: string, settings: PillarSettings): Promise<Revision> {
  const { label, pins, pillar_roots } = trees
  const source = new TreeSource({ file_roots: trees.file_roots }, async () => pins.git)
  const states = new WatchedFiles(source)
  const modules = await customCode(source, saltenv, '_modules')
  // What a name means depends on which custom modules there are, so only revisions that agree on those share renders.
  const family = [...modules.keys()].sort().join()
  const checks = new FileChecks()
  const openedAt = checks.now()
  return {
    ...{ label, saltenv, pins, states, modules },
    tree: source,
    settings: { ...settings, pillar_roots },
    stateModules: await customCode(source, saltenv, '_states'),
    hasCustomGrains: (await customCode(source, saltenv, '_grains')).size > 0,
    functions: new ConfinedFunctions(new Set(modules.keys())),
    forStates: { name: trees.side, family, holds: ({ files }) => states.hold(files) },
    forPillar: {
      name: trees.side,
      family,
      holds: async (readings) => (await checks.firstChanged(readings, pins, openedAt)) === undefined,
    },
  }
}

/** No code is run, or even parsed. */
async function customCode(files: FileSource, saltenv: string, folder: string): Promise<CustomCode> {
  const code = new Map<string, string[]>()
  for (const path of (await files.list(saltenv)).files) {
    const [top, entry] = path.split('/')
    const isUtility = folder === '_modules' && top === '_utils'
    if ((top !== folder && !isUtility) || entry === undefined || languageOf(path) === undefined) continue
    const source = new TextDecoder().decode(languageOf(path) === 'python' ? await files.read(path, saltenv) : undefined)
    const own = isUtility ? [] : [parse(entry).name, ...virtualNames(source)]
    for (const name of new Set([...own, ...JINJA_MODULES.filter((each) => source.includes(each))]))
      appendTo(code, name, path)
  }
  return code
}

import { dirname, join, relative } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { matchesAny } from '../../../../modules/files/path-patterns.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { isWithin } from '../../../../shared/system/files/paths.ts'
import type { Probe } from '../../../api/state.ts'
import { field, isSameState, refersTo } from '../../lowstate.ts'
import { locatedPaths } from './located-paths.ts'
import type { ManagedPath } from './managed-paths.ts'

interface Cleaning {
  /** Paths below the folder that the cleaning state keeps. */
  readonly kept?: readonly string[]
  /** The files that the cleaning state puts there. */
  readonly supplied?: readonly string[]
  readonly excluded?: readonly string[] | undefined
}

export interface Strays {
  readonly all: readonly string[]
  /** Those that are not inside another. */
  readonly outermost: readonly string[]
  /** Whether another state of the run manages this path below the folder, or something inside it. */
  isManaged(path: string): boolean
}

/** What `clean` removes below `root`: all that is not kept, excluded, managed by the run, or above such a path. */
export async function findStrays(probe: Probe, root: string, cleaning: Cleaning): Promise<Strays> {
  const read = probe.read(hostFiles)
  const realRoot = read.realpath(root)
  const real = (path: string): string => join(realRoot, relative(root, path))
  const present = Array.from(read.walk(root), ({ path }) => path)
  const filled = withParents((cleaning.supplied ?? []).map(real))
  const managed = withParents(await managedBelow(probe, realRoot, filled))
  const excluded = present.filter((path) => matchesAny(relative(root, path), cleaning.excluded))
  const kept = withParents([...(cleaning.kept ?? []), ...excluded].map(real))
  const all = new Set(present.filter((path) => !kept.has(real(path)) && !managed.has(real(path))))
  const outermost = [...all].filter((path) => !all.has(dirname(path)))
  for (const path of outermost) read.requireSafeWayTo(path)
  return { all: [...all], outermost, isManaged: (path) => managed.has(real(path)) }
}

/** Real paths, with the links that lead to them. `filled` has the folders in which the cleaning state puts files. */
async function managedBelow(probe: Probe, root: string, filled: ReadonlySet<string>): Promise<string[]> {
  const read = probe.read(hostFiles)
  const found: string[][] = []
  const contentsOf = (folder: string): string[] => Array.from(read.walk(folder), ({ path }) => path)
  const isRequired = (low: Dict) => refersTo(probe.low, 'require', low) || refersTo(low, 'require_in', probe.low)

  async function entriesOf(low: Dict, folder: string, { contents, entries }: ManagedPath): Promise<string[]> {
    const isSubfolder = folder !== root && isWithin(folder, root)
    if (contents === 'all' && isSubfolder) return contentsOf(folder)
    // Setting the owner of a folder that the cleaning state fills says nothing about the files in it.
    if (contents === 'unless filled' && isSubfolder)
      return filled.has(folder) && !isRequired(low) ? [] : contentsOf(folder)
    if (entries === undefined) return []
    try {
      return (await entries()).flatMap((entry) => read.wayTo(join(folder, entry)))
    } catch (error) {
      if (!isExpected(error)) throw error
      probe.warn(`Nothing in ${folder} is cleaned, since what '${field(low, '__id__')}' puts there is not known`)
      return contentsOf(isSubfolder ? folder : root)
    }
  }

  for (const { low, managed, way, place } of await locatedPaths(probe)) {
    const below = way.filter((path) => isWithin(path, root))
    const overlaps = isWithin(place, root) || isWithin(root, place)
    if ((below.length === 0 && !overlaps) || isSameState(low, probe.low)) continue
    found.push(below)
    if (overlaps) found.push(await entriesOf(low, place, managed))
  }
  return found.flat()
}

function withParents(paths: readonly string[]): Set<string> {
  const all = new Set<string>()
  for (const path of paths) for (let at = path; !all.has(at); at = dirname(at)) all.add(at)
  return all
}

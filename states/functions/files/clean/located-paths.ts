import { defineBackend } from '../../../../modules/api/backend.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { hasSlot } from '../../../api/slots.ts'
import type { Probe } from '../../../api/state.ts'
import { type ManagedPath, managedPaths } from './managed-paths.ts'

interface LocatedPath {
  /** The state that manages it. */
  readonly low: Dict
  readonly managed: ManagedPath
  /** The real paths of the folders and links that lead to it, and of itself. */
  readonly way: readonly string[]
  readonly place: string
}

const PATH_ARGUMENTS = ['name', 'source', 'target', 'file', 'config']

/** Forgotten whenever a state changes the host, since a link may then lead elsewhere. */
const located = defineBackend(() => {
  const byRun = new Map<readonly Dict[], Promise<LocatedPath[]>>()
  return { read: byRun, write: undefined, forget: () => byRun.clear() }
})

/** Where on this host all that the run manages really is. */
export function locatedPaths(probe: Probe): Promise<LocatedPath[]> {
  return remember(probe.read(located), probe.lowstate, () => locate(probe))
}

async function locate(probe: Probe): Promise<LocatedPath[]> {
  const read = probe.read(hostFiles)
  const links = new Map<string, string | undefined>()
  const found: LocatedPath[] = []
  for (const written of probe.lowstate) {
    const low = await withSlotsFilled(written, probe)
    for (const managed of await managedPaths(low, probe)) {
      const way = read.wayTo(await read.expandHome(managed.path), managed.followsLink, links)
      found.push({ low, managed, way, place: way.at(-1) ?? '/' })
    }
  }
  return found
}

/** A slot in a path is filled now. One that cannot be filled yet names nothing that is there. */
async function withSlotsFilled(low: Dict, probe: Probe): Promise<Dict> {
  const keys = PATH_ARGUMENTS.filter((key) => hasSlot(low.get(key) ?? null))
  if (keys.length === 0 || low.get('state') === 'cmd') return low
  const filled = low.copy()
  for (const key of keys) {
    try {
      filled.set(key, await probe.fillSlots(low.get(key) ?? null))
    } catch (error) {
      if (!isExpected(error)) throw error
    }
  }
  return filled
}

import { defineBackend } from '../../../../modules/api/backend.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { BrineError, isExpected } from '../../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { hasSlot } from '../../../api/slots.ts'
import type { Probe } from '../../../api/state.ts'
import { field } from '../../lowstate.ts'
import { type ManagedPath, managedPaths, pathArguments } from './managed-paths.ts'

interface LocatedPath {
  /** The state that manages it. */
  readonly low: Dict
  readonly managed: ManagedPath
  /** The real paths of the folders and links that lead to it, and of itself. */
  readonly way: readonly string[]
  readonly place: string
}

/** Forgotten whenever a state changes the host, since a link may then lead elsewhere. */
const located = defineBackend(() => {
  const byRun = new Map<readonly Dict[], Promise<LocatedPath[]>>()
  return { read: byRun, write: undefined, forget: () => byRun.clear() }
})

/** Where on this host all that the run manages really is. */
export async function locatedPaths(probe: Probe): Promise<LocatedPath[]> {
  const byRun = probe.read(located)
  try {
    return await remember(byRun, probe.lowstate, () => locate(probe))
  } catch (error) {
    // A slot that has no value yet may have one for the next state that cleans.
    byRun.delete(probe.lowstate)
    throw error
  }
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

/** A path that cannot be known might be anywhere, so then nothing can safely be removed. */
async function withSlotsFilled(low: Dict, probe: Probe): Promise<Dict> {
  const keys = pathArguments(low).filter((key) => hasSlot(low.get(key) ?? null))
  if (keys.length === 0) return low
  const filled = low.copy()
  for (const key of keys) {
    try {
      filled.set(key, await probe.filledArgument(low, key))
    } catch (error) {
      if (!isExpected(error)) throw error
      throw new BrineError(
        'invalid',
        `Cannot clean, because the '${key}' of the state '${field(low, '__id__')}' is a slot that has no value yet: ` +
          `${error.message}. Have that state run first, or write the path without a slot.`,
      )
    }
  }
  return filled
}

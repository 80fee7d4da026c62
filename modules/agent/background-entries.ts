import { join } from 'node:path'
import { Dict } from '../../shared/data/values/dict.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { editSavedDict, readSavedDict } from './saved-dict.ts'

/** What a minion does unasked. Each is a dict of entries, in its configuration and in its pillar. */
const BACKGROUND_KEYS = ['schedule', 'beacons', 'mine_functions'] as const

/** The little of a pillar that the daemon keeps. */
export function backgroundKeysOf(pillar: Dict): Dict {
  return new Dict(BACKGROUND_KEYS.map((kind) => [kind, pillar.get(kind) ?? null]))
}

/** Pillar's entries win over the configuration's. */
export function backgroundEntries(kind: (typeof BACKGROUND_KEYS)[number], opts: Dict, pillar: Dict): Dict {
  return new Dict(
    [opts.get(kind), pillar.get(kind)].flatMap((entries) => (entries instanceof Dict ? [...entries] : [])),
  )
}

export function savedSchedulePath(dataDirectory: string): string {
  return join(dataDirectory, 'schedule-v1')
}

/**
 * What `schedule.*` has saved. A dict is an entry of its own; a boolean turns an entry from elsewhere on or off, and
 * under the name `enabled` the whole schedule.
 */
export function savedSchedule(dataDirectory: string): Dict {
  return readSavedDict(savedSchedulePath(dataDirectory))
}

export async function editSavedSchedule(dataDirectory: string, edit: (saved: Dict) => unknown): Promise<void> {
  await editSavedDict(savedSchedulePath(dataDirectory), edit)
}

/** The schedule that is in force. */
export function wholeSchedule(opts: Dict, pillar: Dict, dataDirectory: string): Dict {
  const schedule = backgroundEntries('schedule', opts, pillar)
  for (const [name, saved] of savedSchedule(dataDirectory)) {
    const given = schedule.get(name)
    if (saved instanceof Dict || name === 'enabled') schedule.set(name, saved)
    else if (given instanceof Dict) schedule.set(name, given.copy().set('enabled', saved))
  }
  return schedule
}

/**
 * What `beacons.*` has saved. A list is a beacon of its own; a boolean turns one from elsewhere on or off, and under the name
 * `enabled` all of them.
 */
export function savedBeaconsPath(dataDirectory: string): string {
  return join(dataDirectory, 'beacons-v1')
}

/** The beacons that are in force. */
export function wholeBeacons(opts: Dict, pillar: Dict, dataDirectory: string): Dict {
  const beacons = backgroundEntries('beacons', opts, pillar)
  for (const [name, saved] of readSavedDict(savedBeaconsPath(dataDirectory))) {
    const given = beacons.get(name)
    if (Array.isArray(saved) || name === 'enabled') beacons.set(name, saved)
    else if (given !== undefined) beacons.set(name, [...asItems(given), Dict.of({ enabled: saved })])
  }
  return beacons
}

/** A beacon's list of settings as one dict. */
export function beaconSettings(spec: Value): Dict {
  return new Dict(asItems(spec).flatMap((item) => (item instanceof Dict ? [...item] : [])))
}

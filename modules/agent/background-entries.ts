import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent } from '../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { waitForLock } from '../../shared/system/files/lock.ts'
import { writePrivateFile } from '../../shared/system/files/private-files.ts'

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
  const bytes = ifPresent(() => readFileSync(savedSchedulePath(dataDirectory)))
  return bytes === undefined ? new Dict() : decodeDict(bytes)
}

export async function editSavedSchedule(dataDirectory: string, edit: (saved: Dict) => unknown): Promise<void> {
  const lock = await waitForLock(`${savedSchedulePath(dataDirectory)}.lock`)
  try {
    const saved = savedSchedule(dataDirectory)
    edit(saved)
    await writePrivateFile(savedSchedulePath(dataDirectory), encodeValue(saved))
  } finally {
    await lock.release()
  }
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

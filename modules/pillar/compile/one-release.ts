import { areInPlace, type Folder, locate, matchesOf, type Pins } from '../../../shared/system/files/pins.ts'
import { changedError, changedSince, type Revision } from '../../../shared/system/files/revision.ts'
import { pillarError } from '../assemble/parts.ts'
import type { FileChecks } from './file-checks.ts'
import type { Readings } from './readings.ts'

/** A render that went into a pillar, whether it was made for it or came from the cache. */
export interface UsedRender {
  readonly readings?: Readings
  /** In milliseconds since 1970. */
  readonly finishedAtMs: number
}

const MAX_COMPILES = 5

/**
 * Compiles a pillar whose files all belong to one release, and to the same one as the run's states. That is the
 * revision's own, unless its pillar was edited in place or replaced. Then it is the pillar as it is now, provided that
 * the states are still the same. A failure is judged like a result, since half of an edit may have caused it.
 */
export async function fromOneRelease<T>(
  revision: Revision,
  checks: FileChecks,
  compile: (pins: Pins, used: (render: UsedRender) => void) => Promise<T>,
): Promise<T> {
  let { pins } = revision
  for (let count = 0; count < MAX_COMPILES; count++) {
    const renders: UsedRender[] = []
    const outcome = compile(pins, (render) => renders.push(render))
    await outcome.catch(() => {})
    // Renders from before the revision were each checked against it. Only a newer one can have seen a later edit.
    const recent = renders.filter(({ finishedAtMs }) => finishedAtMs >= revision.takenAt)
    const isSteady =
      (recent.length === 0 || (await allHold(renders, pins, checks))) && (await areInPlace(foldersRead(renders, pins)))
    const isOwn = revision.isPinned && pins === revision.pins
    if (isSteady && isOwn && !(await anyChanged(recent, pins, revision.takenAt))) return outcome
    const latest = await revision.latestPins()
    if (isSteady && latest.name === pins.name) {
      if (await revision.hasSameStates(pins)) return outcome
      throw pillarError({ code: 'failed', reason: changedError('the release of the trees').message })
    }
    if (latest.name !== pins.name) pins = latest
  }
  throw pillarError({ code: 'failed', reason: 'its files keep changing while it is rendered' })
}

async function allHold(renders: readonly UsedRender[], pins: Pins, checks: FileChecks): Promise<boolean> {
  const now = checks.now()
  const changed = await Promise.all(renders.map(({ readings }) => readings && checks.firstChanged(readings, pins, now)))
  return changed.every((path) => path === undefined)
}

function foldersRead(renders: readonly UsedRender[], pins: Pins): Folder[] {
  const roots = renders.flatMap(({ readings }) => readings?.roots ?? [])
  const distinct = new Map(roots.map((root) => [`${root.tree} ${root.saltenv}`, root]))
  return [...distinct.values()]
    .flatMap(({ tree, saltenv }) => matchesOf(pins, tree, saltenv))
    .filter((match) => 'realPath' in match)
}

async function anyChanged(renders: readonly UsedRender[], pins: Pins, since: number): Promise<boolean> {
  const paths = new Set(renders.flatMap(({ readings }) => readings?.files.map(({ path }) => path) ?? []))
  const places = Array.from(paths, (path) => locate(pins, path))
  const changed = await Promise.all(places.map(({ root, realPath }) => changedSince(root, realPath, since)))
  return changed.includes(true)
}

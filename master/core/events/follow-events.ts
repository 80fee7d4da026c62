import { pause } from '../../../shared/base/async/wait.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { type BusEvent, maskedEvent, realTagOf } from '../event.ts'
import type { Peers } from '../peers.ts'
import type { LogEntry, Store } from '../store.ts'
import type { EventLog } from './event-log.ts'
import { type JobEntry, type JobEvents, tagOfJobEntry } from './job-events.ts'
import { unpackEvent } from './stored-event.ts'

/** A batch ends at this many, since each may have a report to be read. */
const MAX_BATCH = 100
/** The least time between two reads at the end of the log, so that a busy log is read in pages. */
const GATHER_MS = 5
/** A listener that nothing matches for is told this often how far the log has been read. */
const POSITION_MS = 5000
const RETRY_MS = 500

export interface Listening {
  /** Wildcards on the tag. */
  readonly patterns: readonly string[]
  /** The position to resume after. If left out, the end of the log. */
  readonly after?: number
  /** Leaves in the events' real values, for a listener that acts on them. */
  readonly unmask?: boolean
}

export interface EventBatch {
  readonly events: readonly BusEvent[]
  /** Every event up to here has been given. */
  readonly position: number
  /** At least this many events left the store, for their age or its size, before they could be given. */
  readonly missed: number
}

export interface EventSources {
  readonly store: Pick<Store, 'events' | 'lastEvent'>
  readonly peers: Peers
  readonly events: EventLog
  readonly jobEvents: JobEvents
}

/**
 * Reads the log at the listener's own pace, so one that stalls costs the master nothing and misses nothing. The first batch
 * is empty, and says where listening begins. Another says when the end of the log has been reached.
 */
export async function* followEvents(
  listening: Listening,
  sources: EventSources,
  signal: AbortSignal,
): AsyncGenerator<EventBatch> {
  const { store, events: log, peers } = sources
  const read = reader(listening, sources)
  let position = listening.after ?? (await store.lastEvent())
  let told = { position, at: performance.now() }
  let hasCaughtUp = false
  yield { events: [], missed: 0, position }
  while (!signal.aborted) {
    const { additions } = log
    const batch = await read(position).catch((error: unknown) => {
      if (!hasCode(error, 'unavailable')) throw error
    })
    if (batch === undefined) {
      await pause(RETRY_MS, signal)
      continue
    }
    position = batch.position
    const isUntold = position !== told.position
    const isDue = isUntold && !batch.isFull && (!hasCaughtUp || performance.now() - told.at >= POSITION_MS)
    hasCaughtUp ||= !batch.isFull
    if (batch.events.length + batch.missed > 0 || isDue) {
      told = { position, at: performance.now() }
      yield { events: batch.events, missed: batch.missed, position }
    }
    if (batch.isFull) continue
    if (log.additions !== additions) await pause(GATHER_MS, signal)
    else await log.grown.wait(Math.min(peers.recheckMs, isUntold ? POSITION_MS : peers.recheckMs), signal)
  }
}

/** Gives the function that reads one batch. `isFull` says that the log may go on after it. */
function reader({ patterns, unmask }: Listening, { store, jobEvents }: EventSources) {
  const matchers = patterns.map(compileGlob)
  const isWanted = (tag: string): boolean => matchers.some((matches) => matches(tag))
  const shown = (event: BusEvent): BusEvent => (unmask ? event : maskedEvent(event))

  function select(entry: LogEntry): BusEvent | JobEntry | undefined {
    if ('jid' in entry) return isWanted(tagOfJobEntry(entry)) ? entry : undefined
    const event = shown(unpackEvent(entry))
    return isWanted(realTagOf(event)) ? event : undefined
  }

  return async (after: number): Promise<EventBatch & { readonly isFull: boolean }> => {
    const { entries, droppedThrough, more } = await store.events(after)
    const selected: (BusEvent | JobEntry)[] = []
    let position = Math.max(after, droppedThrough)
    for (const entry of entries) {
      position = entry.position
      const wanted = select(entry)
      if (wanted !== undefined && selected.push(wanted) === MAX_BATCH) break
    }
    const ofJobs = await jobEvents.read(selected.filter((each) => 'jid' in each))
    const events = [...selected.filter((each) => 'tag' in each), ...ofJobs.map(shown)]
    return {
      events: events.sort((a, b) => a.position - b.position),
      position,
      missed: selected.length - events.length + Number(after < droppedThrough),
      isFull: more || selected.length === MAX_BATCH,
    }
  }
}

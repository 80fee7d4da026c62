import type { LogEntry, NewLogEntry, Retention, StoreReads } from '../core/store.ts'
import type { Database } from './database.ts'
import { EVENT_OVERHEAD_BYTES, EVENT_PAGE } from './job-rules.ts'

/** Keeps one transaction short, since every other write waits for it. */
const MAX_PRUNED_EVENTS = 5000

/** A place in the log. */
interface Mark {
  readonly position: number
  readonly totalBytes: number
}

type Row = [position: number, firedAt: number, jid: string | null, minion: string | null, body: Uint8Array | null]

const MARK = 'position, total_bytes AS totalBytes'

const startOf = (db: Database): Mark => db.one(`SELECT ${MARK} FROM dropped_events`)
const endOf = (db: Database): Mark => db.get(`SELECT ${MARK} FROM events ORDER BY position DESC LIMIT 1`) ?? startOf(db)

export function eventBytes(db: Database): number {
  return endOf(db).totalBytes - startOf(db).totalBytes
}

export function eventReads(db: Database): Pick<StoreReads, 'events' | 'lastEvent'> {
  function entryOf([position, firedAt, jid, minion, body]: Row): LogEntry {
    if (body !== null) return { position, firedAt, body: db.vault.unlock(body) }
    return { position, firedAt, jid: jid ?? '', ...(minion !== null && { minion }) }
  }

  return {
    lastEvent: () => endOf(db).position,
    events(after) {
      const first = db.get<Mark>(`SELECT ${MARK} FROM events WHERE position > ? ORDER BY position LIMIT 1`, after)
      const rows = db.tuples<Row>(
        `SELECT position, fired_at, jid, minion, body FROM events
         WHERE position IN (SELECT position FROM events WHERE position > ? ORDER BY position LIMIT ?) AND total_bytes <= ?
         ORDER BY position`,
        ...[after, EVENT_PAGE.entries, (first?.totalBytes ?? 0) + EVENT_PAGE.bytes],
      )
      const more = (rows.at(-1)?.[0] ?? Number.POSITIVE_INFINITY) < endOf(db).position
      return { entries: rows.map(entryOf), more, droppedThrough: startOf(db).position }
    },
  }
}

export function logEvent(db: Database, entry: NewLogEntry | { readonly jid: string; readonly minion?: string }): void {
  const last = endOf(db)
  const body = 'body' in entry ? db.vault.lock(entry.body) : null
  db.run('INSERT OR IGNORE INTO events VALUES (:position, :now, :totalBytes, :jid, :minion, :once, :body)', {
    position: Math.max(last.position + 1, db.now * 1000),
    now: db.now,
    totalBytes: last.totalBytes + EVENT_OVERHEAD_BYTES + (body?.length ?? 0),
    jid: 'jid' in entry ? entry.jid : null,
    minion: 'jid' in entry ? (entry.minion ?? null) : null,
    once: 'body' in entry ? (entry.once ?? null) : null,
    body,
  })
}

/** Drops from the start of the log. True if there may be more to drop. */
export function pruneEvents(db: Database, { firedBefore, maxEventBytes }: Retention): boolean {
  const keptFrom = endOf(db).totalBytes - maxEventBytes
  let dropped = startOf(db)
  let count = 0
  for (; count < MAX_PRUNED_EVENTS; count++) {
    const next = db.get<Mark & { firedAt: number }>(
      `SELECT ${MARK}, fired_at AS firedAt FROM events WHERE position > ? ORDER BY position LIMIT 1`,
      dropped.position,
    )
    if (next === undefined || (next.firedAt >= firedBefore && dropped.totalBytes >= keptFrom)) break
    dropped = next
  }
  if (count > 0) dropThrough(db, dropped)
  return count === MAX_PRUNED_EVENTS
}

export function dropAllEvents(db: Database): void {
  dropThrough(db, endOf(db))
}

function dropThrough(db: Database, { position, totalBytes }: Mark): void {
  db.run('DELETE FROM events WHERE position <= ?', position)
  db.run('UPDATE dropped_events SET position = ?, total_bytes = ?', position, totalBytes)
}

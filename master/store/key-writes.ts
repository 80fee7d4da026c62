import { MAX_MINE_ENTRIES } from '../../shared/protocol/limits.ts'
import { sameBytes } from '../../shared/system/crypto/keys.ts'
import { DEFAULT_KEY_ALGORITHM, type DeliveryKey, type KeyRecord, type StoreWrites } from '../core/store.ts'
import type { Database } from './database.ts'
import { logEvent } from './events.ts'

export function insertKey(db: Database, { id, state, publicKey, algorithm }: KeyRecord): void {
  db.run('INSERT OR REPLACE INTO keys VALUES (?, ?, ?, ?)', id, state, publicKey, algorithm)
}

export function keyWrites(
  db: Database,
): Pick<StoreWrites, 'offerKey' | 'moveKey' | 'replaceKey' | 'putGrains' | 'putSightings' | 'updateMine'> {
  const mainKey = (id: string): KeyRecord | undefined =>
    db.get("SELECT id, state, public_key AS publicKey FROM keys WHERE id = ? AND state != 'denied'", id)

  /** Whoever holds the id next must inherit nothing. */
  function purge(id: string): DeliveryKey[] {
    db.run('DELETE FROM grains WHERE id = ?', id)
    db.run('DELETE FROM sightings WHERE id = ?', id)
    db.run('DELETE FROM mine WHERE minion = ?', id)
    db.run('DELETE FROM highstates WHERE minion = ?', id)
    return db.all(
      `UPDATE deliveries SET status = iif(status = 'queued', 'cancelled', 'interrupted'), finished_at = ?
       WHERE minion = ? AND status IN ('queued', 'running') RETURNING jid, minion`,
      db.now,
      id,
    )
  }

  return {
    offerKey(id, publicKey, state, algorithm = DEFAULT_KEY_ALGORITHM) {
      const known = mainKey(id)
      if (known !== undefined && sameBytes(known.publicKey, publicKey)) return known.state
      const given = known === undefined ? state : 'denied'
      insertKey(db, { id, publicKey, algorithm, state: given })
      return given
    },

    moveKey({ id, state, publicKey }, to, event) {
      const before = mainKey(id)
      const taken = db.get<Pick<KeyRecord, 'algorithm'>>(
        'DELETE FROM keys WHERE id = ? AND state = ? AND public_key = ? RETURNING algorithm',
        ...[id, state, publicKey],
      )
      const moved = taken !== undefined
      if (moved && to !== 'deleted') insertKey(db, { id, publicKey, algorithm: taken.algorithm, state: to })
      if (moved && event !== undefined) logEvent(db, { body: event })
      const after = mainKey(id)
      const stillAccepted =
        after?.state === 'accepted' && before !== undefined && sameBytes(before.publicKey, after.publicKey)
      return { moved, closed: before?.state === 'accepted' && !stillAccepted ? purge(id) : [] }
    },

    replaceKey(from, to, interrupt) {
      const { id } = from
      const held = mainKey(id)
      if (held?.state !== 'accepted') return { result: 'stale', closed: [] }
      if (sameBytes(held.publicKey, to.publicKey)) return { result: 'replaced', closed: [] }
      if (!sameBytes(held.publicKey, from.publicKey)) return { result: 'stale', closed: [] }
      // The wider condition is that of the index of open deliveries.
      const running = "minion = ? AND status IN ('queued', 'running') AND status = 'running'"
      if (!interrupt && db.get(`SELECT 1 FROM deliveries WHERE ${running}`, id)) return { result: 'busy', closed: [] }
      db.run("DELETE FROM keys WHERE id = ? AND state = 'denied' AND public_key = ?", id, to.publicKey)
      insertKey(db, { ...to, id, state: 'accepted' })
      const closed = db.all<DeliveryKey>(
        `UPDATE deliveries SET status = 'interrupted', finished_at = ? WHERE ${running} RETURNING jid, minion`,
        db.now,
        id,
      )
      return { result: 'replaced', closed }
    },

    putSightings(ids, seenAt) {
      db.run(
        `INSERT OR REPLACE INTO sightings
         SELECT id, ? FROM keys WHERE state = 'accepted' AND id IN (SELECT value FROM json_each(?))`,
        seenAt,
        JSON.stringify(ids),
      )
    },

    updateMine(id, { put: entries, remove }) {
      const held = db.all<{ name: string }>('SELECT name FROM mine WHERE minion = ?', id).map(({ name }) => name)
      const removed = remove === 'all' ? held : remove
      const remaining = new Set([...held.filter((name) => !removed.includes(name)), ...entries.map(({ name }) => name)])
      if (mainKey(id)?.state !== 'accepted' || remaining.size > MAX_MINE_ENTRIES) return false
      for (const name of removed) db.run('DELETE FROM mine WHERE minion = ? AND name = ?', id, name)
      for (const { name, readers, payload } of entries) {
        db.run(
          'INSERT OR REPLACE INTO mine VALUES (?, ?, ?, ?)',
          id,
          name,
          readers ? JSON.stringify(readers) : null,
          db.vault.lock(payload),
        )
      }
      return true
    },

    putGrains(id, grains) {
      if (mainKey(id)?.state !== 'accepted') return false
      return db.run('INSERT OR REPLACE INTO grains VALUES (?, ?)', id, grains) > 0
    },
  }
}

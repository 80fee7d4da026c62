import { sameBytes } from '../../../shared/crypto/keys.ts'
import { MAX_MINE_ENTRIES } from '../../../shared/protocol/limits.ts'
import type { DeliveryKey, KeyRecord, StoreWrites } from '../store.ts'
import type { Database } from './database.ts'

export function keyWrites(
  db: Database,
): Pick<StoreWrites, 'offerKey' | 'moveKey' | 'putGrains' | 'putSightings' | 'updateMine'> {
  const put = ({ id, state, publicKey }: KeyRecord): number =>
    db.run('INSERT OR REPLACE INTO keys VALUES (?, ?, ?)', id, state, publicKey)
  const mainKey = (id: string): KeyRecord | undefined =>
    db.get("SELECT id, state, public_key AS publicKey FROM keys WHERE id = ? AND state != 'denied'", id)

  /** Whoever holds the id next must inherit nothing. */
  function purge(id: string): DeliveryKey[] {
    db.run('DELETE FROM grains WHERE id = ?', id)
    db.run('DELETE FROM sightings WHERE id = ?', id)
    db.run('DELETE FROM mine WHERE minion = ?', id)
    return db.all(
      `UPDATE deliveries SET status = iif(status = 'queued', 'cancelled', 'interrupted'), finished_at = ?
       WHERE minion = ? AND status IN ('queued', 'running') RETURNING jid, minion`,
      Date.now(),
      id,
    )
  }

  return {
    offerKey(id, publicKey, state) {
      const known = mainKey(id)
      if (known !== undefined && sameBytes(known.publicKey, publicKey)) return known.state
      const given = known === undefined ? state : 'denied'
      put({ id, publicKey, state: given })
      return given
    },

    moveKey({ id, state, publicKey }, to) {
      const before = mainKey(id)
      const moved = db.run('DELETE FROM keys WHERE id = ? AND state = ? AND public_key = ?', id, state, publicKey) > 0
      if (moved && to !== 'deleted') put({ id, publicKey, state: to })
      const after = mainKey(id)
      const stillAccepted =
        after?.state === 'accepted' && before !== undefined && sameBytes(before.publicKey, after.publicKey)
      return { moved, closed: before?.state === 'accepted' && !stillAccepted ? purge(id) : [] }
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
      return mainKey(id)?.state === 'accepted' && db.run('INSERT OR REPLACE INTO grains VALUES (?, ?)', id, grains) > 0
    },
  }
}

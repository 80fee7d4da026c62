import { sameBytes } from '../../../shared/crypto/keys.ts'
import type { DeliveryKey, KeyRecord, StoreWrites } from '../store.ts'
import type { Database } from './database.ts'

export function keyWrites(db: Database): Pick<StoreWrites, 'offerKey' | 'moveKey' | 'putGrains'> {
  const put = ({ id, state, publicKey }: KeyRecord): number =>
    db.run('INSERT OR REPLACE INTO keys VALUES (?, ?, ?)', id, state, publicKey)
  const mainKey = (id: string): KeyRecord | undefined =>
    db.get("SELECT id, state, public_key AS publicKey FROM keys WHERE id = ? AND state != 'denied'", id)

  /** Whoever holds the id next must inherit nothing. */
  function purge(id: string): DeliveryKey[] {
    db.run('DELETE FROM grains WHERE id = ?', id)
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

    putGrains(id, grains) {
      return mainKey(id)?.state === 'accepted' && db.run('INSERT OR REPLACE INTO grains VALUES (?, ?)', id, grains) > 0
    },
  }
}

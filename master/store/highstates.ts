import type { Highstate, StoreReads } from '../core/store.ts'
import type { Database } from './database.ts'

export function highstateReads(db: Database): Pick<StoreReads, 'latestHighstates' | 'highstatesOf'> {
  return {
    latestHighstates: () => db.all('SELECT jid, minion FROM highstates ORDER BY minion'),
    highstatesOf: (minions) =>
      db
        .all<Highstate>(
          `SELECT minion, jid, status, retcode, finished_at AS finishedAt, ended_at AS endedAt, fun, user,
                  created_at AS createdAt, args, payload
           FROM highstates WHERE minion IN (SELECT value FROM json_each(?)) ORDER BY minion`,
          JSON.stringify(minions),
        )
        .map((row) => ({ ...row, args: db.vault.unlock(row.args), payload: db.vault.unlock(row.payload) })),
  }
}

export function insertHighstate(db: Database, highstate: Highstate): void {
  db.run(
    `INSERT OR REPLACE INTO highstates VALUES
       (:minion, :jid, :status, :retcode, :finishedAt, :endedAt, :fun, :user, :createdAt, :args, :payload)`,
    { ...highstate, args: db.vault.lock(highstate.args), payload: db.vault.lock(highstate.payload) },
  )
}

/** Makes a stored report its minion's last highstate, unless a later run is. One dated after `now` does not count as later. */
export function keepHighstate(db: Database, run: { jid: string; minion: string; endedAt: number; now: number }): void {
  db.run(
    `INSERT OR REPLACE INTO highstates
     SELECT minion, jid, status, retcode, finished_at, :endedAt, fun, user, created_at, args, payload
     FROM deliveries JOIN jobs USING (jid) JOIN reports USING (jid, minion)
     WHERE jid = :jid AND minion = :minion AND highstate AND (status = 'succeeded' OR NOT cancel)
       AND EXISTS (SELECT 1 FROM keys WHERE id = :minion AND state = 'accepted')
       AND NOT EXISTS (SELECT 1 FROM highstates WHERE minion = :minion AND ended_at > :endedAt AND ended_at <= :now)`,
    run,
  )
}

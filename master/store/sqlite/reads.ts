import type { JobOrder } from '../../../shared/protocol/messages.ts'
import type { DeliveryKey, JobRecord, StoreReads } from '../store.ts'
import type { Database } from './database.ts'

const OWED_PAGE_JOBS = 100
const OWED_PAGE_BYTES = 2 ** 20

const JOB_COLUMNS =
  'jid, fun, args, target, target_type AS targetType, user, created_at AS createdAt, expires_at AS expiresAt, lenient'

/** SQLite has no booleans. */
type WithFlag<T, Flag extends keyof T> = Omit<T, Flag> & Record<Flag, number>

export function reads(db: Database): StoreReads {
  const jobOf = (row: WithFlag<JobRecord, 'lenient'>): JobRecord => ({ ...row, lenient: row.lenient === 1 })
  return {
    identity: () => db.one('SELECT secret_key AS secretKey, epoch FROM master'),
    keys: () => db.all('SELECT id, state, public_key AS publicKey FROM keys ORDER BY id, state'),
    allGrains: () => db.all('SELECT id, grains FROM grains'),

    job: (jid) =>
      db.all<WithFlag<JobRecord, 'lenient'>>(`SELECT ${JOB_COLUMNS} FROM jobs WHERE jid = ?`, jid).map(jobOf)[0],
    jobs: ({ limit, before = 'Z' }) =>
      db
        .all<WithFlag<JobRecord, 'lenient'>>(
          `SELECT ${JOB_COLUMNS} FROM jobs WHERE jid < ? ORDER BY jid DESC LIMIT ?`,
          before,
          limit,
        )
        .map(jobOf),
    deliveries: (jid) => db.all('SELECT jid, minion, status, retcode FROM deliveries WHERE jid = ?', jid),
    outcomes: (jid, minions) =>
      db.all(
        `SELECT jid, minion, status, retcode, payload FROM deliveries LEFT JOIN reports USING (jid, minion)
         WHERE jid = ? AND minion IN (SELECT value FROM json_each(?))`,
        jid,
        JSON.stringify(minions),
      ),

    owed(minion, after) {
      const jobs: JobOrder[] = []
      for (let bytes = 0, cursor = after; ; ) {
        const row = db.get<WithFlag<JobOrder, 'claimed'>>(
          `SELECT jid, fun, args, status = 'running' AS claimed FROM deliveries INDEXED BY open_deliveries JOIN jobs USING (jid)
           WHERE minion = ? AND jid > ? AND status IN ('queued', 'running') ORDER BY jid LIMIT 1`,
          minion,
          cursor,
        )
        if (row === undefined) return { jobs, more: false }
        if (jobs.length === OWED_PAGE_JOBS || bytes > OWED_PAGE_BYTES) return { jobs, more: true }
        jobs.push({ ...row, claimed: row.claimed === 1 })
        bytes += row.args.length
        cursor = row.jid
      }
    },

    overdue: (now) =>
      db
        .all<DeliveryKey & { lenient: number }>(
          `SELECT jid, minion, lenient FROM deliveries INDEXED BY queued_deliveries CROSS JOIN jobs USING (jid)
           WHERE status = 'queued' AND expires_at <= ?`,
          now,
        )
        .map((row) => ({ ...row, lenient: row.lenient === 1 })),

    size: () => sizeOf(db),
  }
}

export function sizeOf(db: Database): { usedBytes: number; fileBytes: number } {
  return db.one(
    `SELECT (page_count - freelist_count) * page_size AS usedBytes, page_count * page_size AS fileBytes
     FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  )
}

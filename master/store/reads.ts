import type { JobStatus } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import type { MineFinding } from '../../shared/protocol/mine.ts'
import type { DeliveryKey, JobFilter, JobRecord, RolloutPlan, StoreReads } from '../core/store.ts'
import type { Database } from './database.ts'
import { eventBytes, eventReads } from './events.ts'
import { highstateReads } from './highstates.ts'
import { OWED_PAGE } from './job-rules.ts'
import { recordReads } from './records.ts'

export const JOB =
  'jid, fun, args, target, target_type AS targetType, user, created_at AS createdAt, expires_at AS expiresAt, lenient, rollout, snapshot, cause'
const DELIVERY = 'minion, status, retcode, finished_at, expires_at IS NULL'
type DeliveryRow = [minion: string, status: JobStatus, retcode: number | null, finishedAt: number | null, held: number]

/** A record as SQLite gives it: booleans as numbers, and structures as JSON. */
type Row<T, Flag extends keyof T, Json extends keyof T = never> = Omit<T, Flag | Json> &
  Record<Flag, number> &
  Record<Json, string | null>
export type JobRow = Row<JobRecord, 'lenient', 'rollout' | 'snapshot' | 'cause'>

const fromJson = <T>(json: string | null): T | undefined => (json === null ? undefined : JSON.parse(json))

export interface SqliteReads extends StoreReads {
  /** When the first queued delivery is overdue; infinite if none ever will be. */
  nextExpiry(): number
}

export function reads(db: Database): SqliteReads {
  const jobOf = (row: JobRow): JobRecord => jobFrom(db, row)
  return {
    identity: () => db.one('SELECT secret_key AS secretKey, epoch FROM master'),
    keys: () => db.all('SELECT id, state, public_key AS publicKey, algorithm FROM keys ORDER BY id, state'),
    keysOf: (ids) =>
      db.all(
        'SELECT id, state, public_key AS publicKey, algorithm FROM keys WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id, state',
        JSON.stringify(ids),
      ),
    allGrains: () => db.all('SELECT id, grains FROM grains'),
    grainsOf: (ids) =>
      db.all('SELECT id, grains FROM grains WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids)),
    sightings: () => db.all('SELECT id, seen_at AS seenAt FROM sightings'),
    size: () => sizeOf(db),
    ...recordReads(db),
    ...highstateReads(db),
    ...eventReads(db),
    outbox: (limit) => ({
      size: db.one<{ size: number }>('SELECT count(*) AS size FROM outbox').size,
      oldest: db.all('SELECT jid, minion FROM outbox ORDER BY jid, minion LIMIT ?', limit),
    }),

    job: (jid) => db.all<JobRow>(`SELECT ${JOB} FROM jobs WHERE jid = ?`, jid).map(jobOf)[0],
    jobs: (filter) => jobRows(db, filter).map(jobOf),
    openRollouts: () =>
      db
        .all<JobRow>(
          `SELECT ${JOB} FROM jobs WHERE jid IN (SELECT jid FROM deliveries WHERE status = 'queued' AND expires_at IS NULL)`,
        )
        .map(jobOf),

    deliveries: (jid) =>
      db
        .tuples<DeliveryRow>(`SELECT ${DELIVERY} FROM deliveries WHERE jid = ? ORDER BY minion`, jid)
        .map(([minion, status, retcode, finishedAt, held]) => ({
          jid,
          minion,
          status,
          retcode,
          finishedAt,
          held: held === 1,
        })),
    outcomes: (jid, minions) =>
      db
        .tuples<[...DeliveryRow, payload: Uint8Array | null]>(
          `SELECT ${DELIVERY}, payload FROM deliveries LEFT JOIN reports USING (jid, minion)
           WHERE jid = ? AND minion IN (SELECT value FROM json_each(?))`,
          jid,
          JSON.stringify(minions),
        )
        .map(([minion, status, retcode, finishedAt, held, locked]) => {
          const payload = locked && db.vault.unlock(locked)
          return { jid, minion, status, retcode, finishedAt, held: held === 1, payload }
        }),

    owed: (minion, after) => owedPage(db, minion, after),
    nextExpiry: () =>
      db.one<{ first: number | null }>("SELECT min(expires_at) AS first FROM deliveries WHERE status = 'queued'")
        .first ?? Number.POSITIVE_INFINITY,
    overdue: (now) =>
      db
        .all<DeliveryKey & { lenient: number }>(
          `SELECT jid, minion, lenient FROM deliveries INDEXED BY queued_deliveries CROSS JOIN jobs USING (jid)
           WHERE status = 'queued' AND deliveries.expires_at <= ?`,
          now,
        )
        .map((row) => ({ ...row, lenient: row.lenient === 1 })),

    mine: (minions, names) =>
      db
        .all<Row<MineFinding, never, 'readers'>>(
          `SELECT minion, name, readers, payload FROM mine
           WHERE minion IN (SELECT value FROM json_each(:minions))
           AND (:names IS NULL OR name IN (SELECT value FROM json_each(:names))) ORDER BY minion`,
          { minions: JSON.stringify(minions), names: names === undefined ? null : JSON.stringify(names) },
        )
        .map((row) => ({ ...row, readers: fromJson(row.readers), payload: db.vault.unlock(row.payload) })),
  }
}

export function jobFrom(db: Database, row: JobRow): JobRecord {
  const rollout = fromJson<RolloutPlan>(row.rollout)
  return {
    ...row,
    args: db.vault.unlock(row.args),
    lenient: row.lenient === 1,
    rollout: rollout && withCheckArguments(rollout, (args) => db.vault.unlock(args)),
    snapshot: row.snapshot ?? undefined,
    cause: fromJson(row.cause),
  }
}

/** A plan is stored as plain JSON, but for the arguments of its check, which are in the vault's form. */
export function withCheckArguments(plan: RolloutPlan, convert: (args: Uint8Array) => Uint8Array): RolloutPlan {
  if (plan.check === undefined) return plan
  const args = Buffer.from(convert(Buffer.from(plan.check.args, 'base64'))).toString('base64')
  return { ...plan, check: { ...plan.check, args } }
}

function jobRows(
  db: Database,
  {
    limit,
    before = 'Z',
    createdFrom = 0,
    createdUntil = Number.MAX_SAFE_INTEGER,
    user,
    parent,
    minion,
    statuses,
  }: JobFilter,
): JobRow[] {
  const byDelivery = [
    minion !== undefined && 'minion = :minion',
    statuses && 'status IN (SELECT value FROM json_each(:statuses))',
  ].filter(Boolean)
  const having =
    byDelivery.length === 0
      ? ''
      : `AND EXISTS (SELECT 1 FROM deliveries WHERE deliveries.jid = jobs.jid AND ${byDelivery.join(' AND ')})`
  return db.all(
    `SELECT ${JOB} FROM jobs WHERE jid < :before AND created_at BETWEEN :createdFrom AND :createdUntil
     AND (:user IS NULL OR user = :user) ${parent === undefined ? '' : "AND jid > :parent AND cause ->> 'parent' = :parent"} ${having}
     ORDER BY jid DESC LIMIT :limit`,
    {
      limit,
      before,
      createdFrom,
      createdUntil,
      user: user ?? null,
      parent,
      minion,
      statuses: JSON.stringify(statuses),
    },
  )
}

function owedPage(db: Database, minion: string, after: string): { jobs: JobOrder[]; more: boolean } {
  const jobs: JobOrder[] = []
  for (let bytes = 0, cursor = after; ; ) {
    const row = db.get<Row<JobOrder, 'claimed' | 'cancel'>>(
      `SELECT jid, fun, args, status = 'running' AS claimed, cancel FROM deliveries INDEXED BY open_deliveries JOIN jobs USING (jid)
       WHERE minion = ? AND jid > ? AND status IN ('queued', 'running') AND deliveries.expires_at IS NOT NULL ORDER BY jid LIMIT 1`,
      minion,
      cursor,
    )
    if (row === undefined) return { jobs, more: false }
    if (jobs.length === OWED_PAGE.jobs || bytes > OWED_PAGE.bytes) return { jobs, more: true }
    jobs.push({ ...row, args: db.vault.unlock(row.args), claimed: row.claimed === 1, cancel: row.cancel === 1 })
    bytes += row.args.length
    cursor = row.jid
  }
}

/** The event log has a cap of its own, and does not count as used. */
export function sizeOf(db: Database): { usedBytes: number; fileBytes: number } {
  const { usedBytes, fileBytes } = db.one<ReturnType<typeof sizeOf>>(
    `SELECT (page_count - freelist_count) * page_size AS usedBytes, page_count * page_size AS fileBytes
     FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  )
  return { usedBytes: Math.max(0, usedBytes - eventBytes(db)), fileBytes }
}

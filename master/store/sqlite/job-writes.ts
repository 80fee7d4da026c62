import type { JobStatus } from '../../../shared/protocol/job.ts'
import type { Report } from '../../../shared/protocol/messages.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { isHighstate, jobBehind } from '../job-rules.ts'
import type { DeliveryKey, NewJob, Retention, StoreOptions, StoreWrites } from '../store.ts'
import type { Database } from './database.ts'
import { sizeOf } from './reads.ts'

/** Keeps one transaction short, since every other write waits for it. */
const MAX_PRUNED_DELIVERIES = 2000

type JobWrites = Pick<
  StoreWrites,
  'addJob' | 'release' | 'claim' | 'withdraw' | 'cancel' | 'addReport' | 'clearOutbox' | 'prune'
>
type Stored = ReturnType<StoreWrites['addReport']>

export function jobWrites(db: Database, { outbox }: StoreOptions): JobWrites {
  const statusOf = ({ jid, minion }: DeliveryKey): JobStatus | undefined =>
    db.get<{ status: JobStatus }>('SELECT status FROM deliveries WHERE jid = ? AND minion = ?', jid, minion)?.status

  function takeJid(): string {
    const jid = nextJid(db.one<{ last_jid: string }>('SELECT last_jid FROM master').last_jid)
    db.run('UPDATE master SET last_jid = ?', jid)
    return jid
  }

  /** Ends a delivery with its report, if it is open. */
  function finish({ jid, minion }: DeliveryKey, { status, retcode, payload }: Report, now: number): Stored {
    const ifCancelled = status === 'interrupted' ? 'cancelled' : status
    const ended = db.run(
      `UPDATE deliveries SET status = iif(cancel, ?, ?), retcode = ?, finished_at = ?, expires_at = ifnull(expires_at, ?)
       WHERE jid = ? AND minion = ? AND status IN ('queued', 'running')`,
      ...[ifCancelled, status, retcode, now, now, jid, minion],
    )
    if (ended === 0) return 'ignored'
    db.run('INSERT INTO reports VALUES (?, ?, ?)', jid, minion, db.vault.lock(payload))
    if (outbox && (status === 'succeeded' || status === 'failed'))
      db.run('INSERT INTO outbox SELECT jid, ? FROM jobs WHERE jid = ? AND highstate', minion, jid)
    return { jid }
  }

  /** For a job that ran without the store knowing. */
  function finishUnclaimed(key: DeliveryKey, report: Report, now: number): Stored {
    db.run(
      "INSERT INTO deliveries (jid, minion, status) VALUES (?, ?, 'running') ON CONFLICT DO UPDATE SET status = 'running'",
      key.jid,
      key.minion,
    )
    return finish(key, report, now)
  }

  /** A job that a restore made the store forget gets its id back, unless that is one which may yet be given out. */
  function adopt(minion: string, report: Report, now: number): Stored {
    if (db.get('SELECT 1 FROM jobs WHERE target = ? AND minion_jid = ?', minion, report.jid)) return 'ignored'
    const fresh = takeJid()
    const jid = report.origin === 'master' && report.jid < fresh ? report.jid : fresh
    insertJob(db, jid, jobBehind(report, minion, now), report.jid)
    return finishUnclaimed({ jid, minion }, report, now)
  }

  function addReport(minion: string, report: Report, now: number): Stored {
    if (report.origin === 'minion') return adopt(minion, report, now)
    const key = { jid: report.jid, minion }
    const stored = finish(key, report, now)
    if (stored !== 'ignored') return stored

    const job = db.get<{ recovered: number | null }>(
      'SELECT minion_jid = jid AS recovered FROM jobs WHERE jid = ?',
      key.jid,
    )
    if (job === undefined) return adopt(minion, report, now)
    const status = statusOf(key)
    if (status === undefined) return job.recovered ? finishUnclaimed(key, report, now) : 'refused'
    // Only a job that was claimed reports its call. A restored store lacks that claim, and may have let the job expire.
    const ranAfterAll = status === 'expired' && report.call !== undefined
    return ranAfterAll ? finishUnclaimed(key, report, now) : 'ignored'
  }

  /** A job that someone may still take is always kept; one that is still running is kept until it is too old. */
  function oldestToDrop({ createdBefore, maxBytes }: Retention): string | undefined {
    const tooLarge = sizeOf(db).usedBytes > maxBytes
    const oldest = db.get<{ jid: string; created_at: number }>(
      `SELECT jid, created_at FROM jobs
       WHERE NOT EXISTS (
         SELECT 1 FROM deliveries WHERE deliveries.jid = jobs.jid AND (status = 'queued' OR status = 'running' AND created_at >= ?)
       ) AND (? OR NOT EXISTS (SELECT 1 FROM outbox WHERE outbox.jid = jobs.jid))
       ORDER BY jid LIMIT 1`,
      createdBefore,
      Number(tooLarge),
    )
    return oldest !== undefined && (tooLarge || oldest.created_at < createdBefore) ? oldest.jid : undefined
  }

  return {
    addReport,

    addJob(job, minions) {
      const jid = takeJid()
      insertJob(db, jid, job, null)
      const queued = db.tuples<[minion: string]>(
        `INSERT INTO deliveries (jid, minion, status, expires_at)
         SELECT ?, id, 'queued', ? FROM keys WHERE state = 'accepted' AND id IN (SELECT value FROM json_each(?)) RETURNING minion`,
        jid,
        job.rollout ? null : job.expiresAt,
        JSON.stringify(minions),
      )
      return { jid, minions: queued.flat().sort() }
    },

    release: (jid, minions, expiresAt) =>
      db
        .all<DeliveryKey>(
          `UPDATE deliveries SET expires_at = ?
           WHERE jid = ? AND status = 'queued' AND expires_at IS NULL AND minion IN (SELECT value FROM json_each(?)) RETURNING minion`,
          expiresAt,
          jid,
          JSON.stringify(minions),
        )
        .map(({ minion }) => minion),

    claim(delivery) {
      db.run(
        "UPDATE deliveries SET status = 'running' WHERE jid = ? AND minion = ? AND status = 'queued' AND expires_at IS NOT NULL",
        delivery.jid,
        delivery.minion,
      )
      return statusOf(delivery) === 'running'
    },

    cancel: (jid) => ({
      withdrawn: db.all(
        "UPDATE deliveries SET status = 'cancelled', finished_at = ? WHERE jid = ? AND status = 'queued' RETURNING jid, minion",
        Date.now(),
        jid,
      ),
      stopping: db.all(
        "UPDATE deliveries SET cancel = 1 WHERE jid = ? AND status = 'running' RETURNING jid, minion",
        jid,
      ),
    }),

    withdraw: (deliveries, status) =>
      deliveries.flatMap(({ jid, minion }) =>
        db.all<DeliveryKey>(
          "UPDATE deliveries SET status = ?, finished_at = ? WHERE jid = ? AND minion = ? AND status = 'queued' RETURNING jid, minion",
          status,
          Date.now(),
          jid,
          minion,
        ),
      ),

    clearOutbox(deliveries) {
      for (const { jid, minion } of deliveries) db.run('DELETE FROM outbox WHERE jid = ? AND minion = ?', jid, minion)
    },

    prune(retention) {
      db.run('DELETE FROM records WHERE expires_at <= ?', Date.now())
      let unposted = 0
      for (let rows = 0; rows < MAX_PRUNED_DELIVERIES; ) {
        const jid = oldestToDrop(retention)
        if (jid === undefined) return { more: false, unposted }
        unposted += db.run('DELETE FROM outbox WHERE jid = ?', jid)
        rows += db.run('DELETE FROM deliveries WHERE jid = ?', jid) + db.run('DELETE FROM jobs WHERE jid = ?', jid)
      }
      return { more: true, unposted }
    },
  }
}

export function insertJob(db: Database, jid: string, job: NewJob, minionJid: string | null): void {
  db.run(
    `INSERT INTO jobs VALUES
       (:jid, :fun, :target, :targetType, :user, :createdAt, :expiresAt, :lenient, :highstate, :rollout, :minionJid, :args)`,
    {
      ...job,
      jid,
      minionJid,
      lenient: Number(job.lenient),
      highstate: Number(isHighstate(job)),
      rollout: job.rollout ? JSON.stringify(job.rollout) : null,
      args: db.vault.lock(job.args),
    },
  )
}

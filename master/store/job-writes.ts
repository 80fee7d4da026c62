import type { JobStatus } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import {
  type DeliveryKey,
  MASTER_ID,
  type NewJob,
  ON_MASTER,
  type Retention,
  type StoreOptions,
  type StoreWrites,
} from '../core/store.ts'
import type { Database } from './database.ts'
import { logEvent, pruneEvents } from './events.ts'
import { keepHighstate } from './highstates.ts'
import { endOfRun, isHighstate, isOwnHighstate, jobFromReport, ONCE_MS, provesClaim } from './job-rules.ts'
import { sizeOf, withCheckArguments } from './reads.ts'

/** Keeps one transaction short, since every other write waits for it. */
const MAX_PRUNED_DELIVERIES = 2000

type JobWrites = Pick<
  StoreWrites,
  'addJob' | 'release' | 'claim' | 'withdraw' | 'cancel' | 'addReport' | 'addEvent' | 'clearOutbox' | 'prune'
>
type Stored = ReturnType<StoreWrites['addReport']>

export function jobWrites(db: Database, { outbox }: StoreOptions): JobWrites {
  const statusOf = ({ jid, minion }: DeliveryKey): JobStatus | undefined =>
    db.get<{ status: JobStatus }>('SELECT status FROM deliveries WHERE jid = ? AND minion = ?', jid, minion)?.status

  function takeJid(): string {
    const jid = nextJid(db.one<{ last_jid: string }>('SELECT last_jid FROM master').last_jid, db.now)
    db.run('UPDATE master SET last_jid = ?', jid)
    return jid
  }

  /** Ends a delivery with its report, if it is open. */
  function finish({ jid, minion }: DeliveryKey, report: Report, now: number): Stored {
    const { status, retcode, payload } = report
    const ifCancelled = status === 'interrupted' ? 'cancelled' : status
    const ended = db.run(
      `UPDATE deliveries SET status = iif(cancel, ?, ?), retcode = ?, finished_at = ?, expires_at = ifnull(expires_at, ?)
       WHERE jid = ? AND minion = ? AND status IN ('queued', 'running')`,
      ...[ifCancelled, status, retcode, now, now, jid, minion],
    )
    if (ended === 0) return 'ignored'
    db.run('INSERT INTO reports VALUES (?, ?, ?)', jid, minion, db.vault.lock(payload))
    if (minion !== MASTER_ID) logEvent(db, { jid, minion })
    if (isOwnHighstate(report)) keepHighstate(db, { jid, minion, now, endedAt: endOfRun(report, now) })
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
    insertJob(db, jid, jobFromReport(report, minion, now), report.jid)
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
    const delivery = db.get<{ unstarted: number }>(
      "SELECT status IN ('expired', 'cancelled') AND retcode IS NULL AS unstarted FROM deliveries WHERE jid = ? AND minion = ?",
      key.jid,
      minion,
    )
    if (delivery === undefined) return job.recovered ? finishUnclaimed(key, report, now) : 'refused'
    return delivery.unstarted && provesClaim(report) ? finishUnclaimed(key, report, now) : 'ignored'
  }

  function nextToDrop({ endedBefore, maxBytes }: Retention): string | undefined {
    const tooLarge = sizeOf(db).usedBytes > maxBytes
    return db.get<{ jid: string }>(
      `SELECT jid FROM job_activity AS job WHERE active_at < ?
       AND NOT EXISTS (SELECT 1 FROM deliveries WHERE jid = job.jid AND status IN ('queued', 'running'))
       AND (? OR NOT EXISTS (SELECT 1 FROM outbox WHERE jid = job.jid))
       ORDER BY active_at, jid LIMIT 1`,
      tooLarge ? Number.MAX_SAFE_INTEGER : endedBefore,
      Number(tooLarge),
    )?.jid
  }

  return {
    addReport(minion, report, now, event) {
      const stored = addReport(minion, report, now)
      if (event !== undefined && typeof stored !== 'string') logEvent(db, { body: event })
      return stored
    },

    addEvent: (entry) => logEvent(db, entry),

    addJob(job, minions) {
      const earlier = job.once && db.get<{ jid: string }>('SELECT jid FROM job_once WHERE word = ?', job.once)?.jid
      if (earlier) {
        const sentTo = db.tuples<[minion: string]>('SELECT minion FROM deliveries WHERE jid = ?', earlier)
        return { jid: earlier, minions: sentTo.flat().sort(), repeated: true }
      }
      const jid = takeJid()
      insertJob(db, jid, job, null)
      if (job.once) db.run('INSERT INTO job_once VALUES (?, ?, ?)', job.once, jid, db.now + ONCE_MS)
      if (job.targetType === ON_MASTER) {
        db.run(
          "INSERT INTO deliveries (jid, minion, status, expires_at) VALUES (?, ?, 'queued', ?)",
          jid,
          MASTER_ID,
          job.expiresAt,
        )
        return { jid, minions: [MASTER_ID] }
      }
      logEvent(db, { jid })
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

    claim(delivery, exclusive) {
      const turned = db.run(
        "UPDATE deliveries SET status = 'running' WHERE jid = ? AND minion = ? AND status = 'queued' AND expires_at IS NOT NULL",
        delivery.jid,
        delivery.minion,
      )
      return exclusive ? turned > 0 : statusOf(delivery) === 'running'
    },

    cancel: (jid) => ({
      withdrawn: db.all(
        "UPDATE deliveries SET status = 'cancelled', finished_at = ? WHERE jid = ? AND status = 'queued' RETURNING jid, minion",
        db.now,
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
          db.now,
          jid,
          minion,
        ),
      ),

    clearOutbox(deliveries) {
      for (const { jid, minion } of deliveries) db.run('DELETE FROM outbox WHERE jid = ? AND minion = ?', jid, minion)
    },

    prune(retention) {
      db.run('DELETE FROM records WHERE expires_at <= ?', retention.expiredBy)
      db.run(
        `UPDATE job_once SET expires_at = :now + :keptMs WHERE expires_at <= :now
         AND EXISTS (SELECT 1 FROM deliveries WHERE jid = job_once.jid AND status IN ('queued', 'running'))`,
        { now: retention.expiredBy, keptMs: ONCE_MS },
      )
      db.run('DELETE FROM job_once WHERE expires_at <= ?', retention.expiredBy)
      const more = pruneEvents(db, retention)
      let unposted = 0
      for (let rows = 0; rows < MAX_PRUNED_DELIVERIES; ) {
        const jid = nextToDrop(retention)
        if (jid === undefined) return { more, unposted }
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
       (:jid, :fun, :target, :targetType, :user, :createdAt, :expiresAt, :lenient, :highstate, :rollout, :minionJid, :args,
        :snapshot, :cause)`,
    {
      ...job,
      jid,
      minionJid,
      lenient: Number(job.lenient),
      highstate: Number(isHighstate(job)),
      rollout: job.rollout ? JSON.stringify(withCheckArguments(job.rollout, (args) => db.vault.lock(args))) : null,
      snapshot: job.snapshot ?? null,
      args: db.vault.lock(job.args),
      cause: job.cause ? JSON.stringify(job.cause) : null,
    },
  )
}

import { encodeArguments, isOpen, type JobStatus } from '../../../shared/protocol/job.ts'
import type { Report } from '../../../shared/protocol/messages.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { Dict } from '../../../shared/values/dict.ts'
import type { DeliveryKey, NewJob, Retention, StoreWrites } from '../store.ts'
import type { Database } from './database.ts'
import { sizeOf } from './reads.ts'

/** Keeps one transaction short, since every other write waits for it. */
const MAX_PRUNED_DELIVERIES = 2000

const UNKNOWN_CALL = { fun: 'unknown', args: encodeArguments({ positional: [], named: new Dict() }) }

export function jobWrites(db: Database): Pick<StoreWrites, 'addJob' | 'claim' | 'withdraw' | 'addReport' | 'prune'> {
  const statusOf = ({ jid, minion }: DeliveryKey): JobStatus | undefined =>
    db.get<{ status: JobStatus }>('SELECT status FROM deliveries WHERE jid = ? AND minion = ?', jid, minion)?.status

  function insertJob(job: NewJob, minionJid: string | null): string {
    const jid = nextJid(db.one<{ last_jid: string }>('SELECT last_jid FROM master').last_jid)
    db.run('UPDATE master SET last_jid = ?', jid)
    db.run(
      'INSERT INTO jobs VALUES (:jid, :fun, :target, :targetType, :user, :createdAt, :expiresAt, :lenient, :minionJid, :args)',
      { ...job, jid, minionJid, lenient: Number(job.lenient) },
    )
    return jid
  }

  function finish({ jid, minion }: DeliveryKey, { status, retcode, payload }: Report, now: number): { jid: string } {
    db.run('INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?)', jid, minion, status, retcode, now)
    db.run('INSERT INTO reports VALUES (?, ?, ?)', jid, minion, payload)
    return { jid }
  }

  function adopt(minion: string, report: Report, now: number): { jid: string } | 'ignored' {
    if (db.get('SELECT 1 FROM jobs WHERE target = ? AND minion_jid = ?', minion, report.jid)) return 'ignored'
    const job = { ...(report.call ?? UNKNOWN_CALL), target: minion, targetType: 'list', user: `minion:${minion}` }
    const jid = insertJob({ ...job, createdAt: now, expiresAt: now, lenient: false }, report.jid)
    return finish({ jid, minion }, report, now)
  }

  /** A job that someone may still take is always kept; one that is still running is kept until it is too old. */
  function pruneOldest({ createdBefore, maxBytes }: Retention): number {
    const oldest = db.get<{ jid: string; created_at: number }>(
      `SELECT jid, created_at FROM jobs
       WHERE NOT EXISTS (
         SELECT 1 FROM deliveries WHERE deliveries.jid = jobs.jid AND (status = 'queued' OR status = 'running' AND created_at >= ?)
       ) ORDER BY jid LIMIT 1`,
      createdBefore,
    )
    if (oldest === undefined || (oldest.created_at >= createdBefore && sizeOf(db).usedBytes <= maxBytes)) return 0
    return (
      db.run('DELETE FROM deliveries WHERE jid = ?', oldest.jid) + db.run('DELETE FROM jobs WHERE jid = ?', oldest.jid)
    )
  }

  return {
    addJob(job, minions) {
      const jid = insertJob(job, null)
      const queued = db.all<DeliveryKey>(
        `INSERT INTO deliveries (jid, minion, status)
         SELECT ?, id, 'queued' FROM keys WHERE state = 'accepted' AND id IN (SELECT value FROM json_each(?)) RETURNING minion`,
        jid,
        JSON.stringify(minions),
      )
      return { jid, minions: queued.map(({ minion }) => minion).sort() }
    },

    claim(delivery) {
      db.run(
        "UPDATE deliveries SET status = 'running' WHERE jid = ? AND minion = ? AND status = 'queued'",
        delivery.jid,
        delivery.minion,
      )
      return statusOf(delivery) === 'running'
    },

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

    addReport(minion, report, now) {
      const { jid, origin } = report
      if (origin === 'minion' || !db.get('SELECT 1 FROM jobs WHERE jid = ?', jid)) return adopt(minion, report, now)
      const status = statusOf({ jid, minion })
      if (status === undefined) return 'refused'
      return isOpen(status) ? finish({ jid, minion }, report, now) : 'ignored'
    },

    prune(retention) {
      for (let total = 0; total < MAX_PRUNED_DELIVERIES; ) {
        const dropped = pruneOldest(retention)
        if (dropped === 0) return false
        total += dropped
      }
      return true
    },
  }
}

import Sqlite from 'better-sqlite3'
import { BrineError, isSystemError, messageOf } from '../../shared/base/errors/brine-error.ts'
import type { Identity } from '../core/store.ts'
import type { Contents, Item } from './contents.ts'
import { Database, publishFile } from './database.ts'
import { insertHighstate } from './highstates.ts'
import { insertJob } from './job-writes.ts'
import { insertKey, keyWrites } from './key-writes.ts'
import { JOB, type JobRow, jobFrom, reads } from './reads.ts'

type Of<Kind> = Omit<Extract<Item, { kind: Kind }>, 'kind'>

/** Calls `use` with the contents of a store that no master is using. */
export async function withSqliteContents<T>(path: string, use: (contents: Contents) => Promise<T>): Promise<T> {
  const db = await Database.open(path)
  try {
    const head = db.one<Identity & { lastJid: string }>(
      'SELECT secret_key AS secretKey, epoch, last_jid AS lastJid FROM master',
    )
    return await use({ ...head, items: itemsOf(db) })
  } finally {
    db.connection.close()
  }
}

function* itemsOf(db: Database): Iterable<Item> {
  const rows = <Row>(sql: string) => db.connection.prepare(sql).iterate() as Iterable<Row>
  const { keys, sightings, mine, latestHighstates, highstatesOf } = reads(db)
  for (const key of keys()) yield { kind: 'key', ...key }
  for (const row of rows<Of<'grains'>>('SELECT id, grains FROM grains')) yield { kind: 'grains', ...row }
  for (const row of sightings()) yield { kind: 'sighting', ...row }
  for (const { minion, name } of rows<Of<'mine'>>('SELECT minion, name FROM mine'))
    for (const finding of mine([minion], [name])) yield { kind: 'mine', ...finding }
  for (const { minion } of latestHighstates())
    for (const highstate of highstatesOf([minion])) yield { kind: 'highstate', ...highstate }
  for (const row of rows<Of<'record'>>('SELECT collection, key, value, expires_at AS expiresAt FROM records'))
    yield { kind: 'record', ...row, value: db.vault.unlock(row.value) }
  for (const row of rows<JobRow & { minionJid: string | null }>(
    `SELECT ${JOB}, minion_jid AS minionJid FROM jobs ORDER BY jid`,
  ))
    yield { kind: 'job', ...jobFrom(db, row), minionJid: row.minionJid }
  for (const row of rows<Of<'delivery'>>(
    `SELECT jid, minion, status, expires_at AS expiresAt, cancel, retcode, finished_at AS finishedAt, payload,
            outbox.jid IS NOT NULL AS inOutbox
     FROM deliveries LEFT JOIN reports USING (jid, minion) LEFT JOIN outbox USING (jid, minion)`,
  )) {
    const payload = row.payload && db.vault.unlock(row.payload)
    yield { kind: 'delivery', ...row, cancel: Boolean(row.cancel), inOutbox: Boolean(row.inOutbox), payload }
  }
}

/** Makes a new file, whole or not at all. A backup gets a higher epoch when it is first opened. */
export async function writeSqliteStore(path: string, contents: Contents, purpose: 'store' | 'backup'): Promise<void> {
  await publishFile(path, async (temporary) => {
    const db = Database.create(temporary, contents.secretKey)
    try {
      db.connection.exec('BEGIN')
      const { epoch, lastJid } = contents
      db.run('UPDATE master SET epoch = ?, last_jid = ?, is_backup = ?', epoch, lastJid, Number(purpose === 'backup'))
      for await (const item of contents.items) insert(db, item)
      db.connection.exec('COMMIT')
    } finally {
      db.connection.close()
    }
  }).catch((error: unknown) => {
    // The source explains its own faults.
    if (!isSystemError(error) && !(error instanceof Sqlite.SqliteError)) throw error
    const cause = isSystemError(error, 'EEXIST') ? 'it exists already' : messageOf(error)
    throw new BrineError('failed', `cannot write the ${purpose} ${path}: ${cause}`)
  })
}

function insert(db: Database, item: Item): unknown {
  switch (item.kind) {
    case 'key':
      return insertKey(db, item)
    case 'grains':
      return keyWrites(db).putGrains(item.id, item.grains)
    case 'sighting':
      return db.run('INSERT OR REPLACE INTO sightings VALUES (?, ?)', item.id, item.seenAt)
    case 'mine':
      return keyWrites(db).updateMine(item.minion, { put: [item], remove: [] })
    case 'highstate':
      return insertHighstate(db, item)
    case 'record':
      return db.run(
        'INSERT INTO records VALUES (?, ?, ?, ?)',
        item.collection,
        item.key,
        item.expiresAt,
        db.vault.lock(item.value),
      )
    case 'job':
      return insertJob(db, item.jid, item, item.minionJid)
    case 'delivery':
      return insertDelivery(db, item)
  }
}

function insertDelivery(db: Database, delivery: Of<'delivery'>): void {
  const { jid, minion, status, expiresAt, cancel, retcode, finishedAt, payload, inOutbox } = delivery
  db.run(
    'INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?)',
    jid,
    minion,
    status,
    expiresAt,
    Number(cancel),
    retcode,
    finishedAt,
  )
  db.run('UPDATE job_activity SET active_at = ? WHERE jid = ? AND active_at < ?', finishedAt, jid, finishedAt)
  if (payload !== null) db.run('INSERT INTO reports VALUES (?, ?, ?)', jid, minion, db.vault.lock(payload))
  if (inOutbox) db.run('INSERT INTO outbox VALUES (?, ?)', jid, minion)
}

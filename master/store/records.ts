import { sameBytes } from '../../shared/system/crypto/keys.ts'
import type { RecordTerms, StoredRecord, StoreReads, StoreWrites } from '../core/store.ts'
import type { Database } from './database.ts'

const LIVE_RECORDS =
  'SELECT key, value, expires_at AS expiresAt FROM records WHERE collection = ? AND (expires_at IS NULL OR expires_at > ?)'

export function recordReads(db: Database): Pick<StoreReads, 'record' | 'records'> {
  const select = (rest: string, collection: string, ...values: unknown[]): StoredRecord[] =>
    db
      .all<StoredRecord>(`${LIVE_RECORDS} AND ${rest}`, collection, Date.now(), ...values)
      .map((row) => ({ ...row, value: db.vault.unlock(row.value) }))
  return {
    record: (collection, key) => select('key = ?', collection, key)[0],
    records: (collection, { after, limit }) =>
      select(`key ${after === undefined ? '>=' : '>'} ? ORDER BY key LIMIT ?`, collection, after ?? '', limit),
  }
}

export function recordWrites(db: Database): Pick<StoreWrites, 'putRecord' | 'deleteRecord'> {
  const { record } = recordReads(db)
  return {
    putRecord(collection, key, value, { expected, expiresAt } = {}) {
      if (!isAsExpected(record(collection, key), expected)) return false
      const until = expiresAt === undefined ? null : Math.ceil(expiresAt)
      db.run('INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)', collection, key, until, db.vault.lock(value))
      return true
    },

    deleteRecord(collection, key, expected) {
      const found = record(collection, key)
      if (found === undefined || !isAsExpected(found, expected)) return false
      return db.run('DELETE FROM records WHERE collection = ? AND key = ?', collection, key) > 0
    },
  }
}

function isAsExpected(found: StoredRecord | undefined, expected: RecordTerms['expected']): boolean {
  if (expected === undefined) return true
  if (expected === null) return found === undefined
  return found !== undefined && sameBytes(found.value, expected)
}

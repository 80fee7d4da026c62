import { rmSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { describe, expect, onTestFinished, test } from 'vitest'
import type { StoreOptions } from '../../../../master/core/store.ts'
import { restoreSqliteStore } from '../../../../master/store/restore.ts'
import { openSqliteStore } from '../../../../master/store/sqlite-store.ts'
import { fatalMessage } from '../../../../master/store/store-thread.ts'
import { eventLogContract } from '../../../support/event-log-contract.ts'
import { scratch } from '../../../support/scratch.ts'
import { job, storeContract } from '../../../support/store-contract.ts'

const newPath = () => join(scratch(), 'store.sqlite')

async function open(path = newPath(), options?: StoreOptions) {
  const store = await openSqliteStore(path, options)
  onTestFinished(() => store.close())
  return store
}

describe('as any store', () => storeContract((options) => open(newPath(), options)))
describe('as any event log', () => eventLogContract(() => open(newPath())))

test('a restored backup has the same key and jobs, and a higher epoch each time', async () => {
  const [store, backup, elsewhere] = [await open(), newPath(), newPath()]
  const { jid } = await store.addJob(job(), [])
  await store.backup(backup)
  await expect(store.backup(backup)).rejects.toThrow('exists already')

  let previous = await store.identity()
  for (const _time of [1, 2]) {
    await restoreSqliteStore(backup, elsewhere)
    const restored = await open(elsewhere)
    const identity = await restored.identity()
    expect(identity.secretKey).toEqual(previous.secretKey)
    expect(identity.epoch).toBeGreaterThan(previous.epoch)
    expect(await restored.job(jid)).toMatchObject({ fun: 'cmd.run' })
    await restored.close()
    previous = identity
  }
})

test('a file that is no backup is not restored, and the store stays', async () => {
  const [path, junk] = [newPath(), newPath()]
  const store = await open(path)
  const identity = await store.identity()
  await store.close()
  writeFileSync(junk, 'not a database'.repeat(100))
  await expect(restoreSqliteStore(junk, path)).rejects.toThrow('cannot be restored')
  expect(await (await open(path)).identity()).toEqual(identity)
})

test('an emptied store is not taken for a new one', async () => {
  const path = newPath()
  await (await open(path)).close()
  truncateSync(path)
  await expect(openSqliteStore(path)).rejects.toThrow(/empty, or not a Brine store.*store\.restore/)
})

test('a store from a later release is refused', async () => {
  const path = newPath()
  await (await open(path)).close()
  const file = new Sqlite(path)
  file.pragma('user_version = 999')
  file.close()
  await expect(openSqliteStore(path)).rejects.toThrow('later release')
})

test('a write to a store whose file was removed is not acknowledged', async () => {
  const path = newPath()
  const store = await open(path)
  rmSync(path)
  await expect(store.addJob(job(), [])).rejects.toThrow('removed or replaced')
  await expect(store.failed).rejects.toThrow('removed or replaced')
})

test('an SQLite that cannot be loaded is not blamed on the store', async () => {
  const library = join(scratch({ 'sqlite.node': 'built for another Node' }), 'sqlite.node')
  const error = await Promise.resolve()
    .then(() => process.dlopen({ exports: {} }, library))
    .catch((thrown) => thrown)
  const message = fatalMessage('store.sqlite', error)
  expect(message).toContain("'npm rebuild'")
  expect(message).not.toContain('restore')
})

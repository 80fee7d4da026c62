import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { CacheFile } from '../../../../shared/system/crypto/cache-file.ts'
import { scratch } from '../../../support/scratch.ts'

const DAY_MS = 86_400_000

/** Gives a way to run a job that uses some keys and adds those that are missing, and to list what is then kept. */
function jobsIn(folder) {
  const settings = { path: join(folder, 'cache'), keyPath: join(folder, 'key'), maxBytes: 8000, keepDays: 7 }
  return (keys, day = 0, Cache = CacheFile) => {
    const cache = new Cache(settings, day * DAY_MS)
    for (const key of keys) cache.get(key) ?? cache.set(key, Buffer.alloc(499))
    cache.save()
    return new Cache(settings, day * DAY_MS).keys().join('')
  }
}

test('a job that needs more than the limit keeps the same part each time', () => {
  const job = jobsIn(scratch())
  expect(job('abcdefghijklmnopqrstuvwxyz')).toBe('abcdefghijklmnop')
  expect(job('abcdefghijklmnopqrstuvwxyz')).toBe('abcdefghijklmnop')
})

test('what is no longer used takes little room, and goes after a week', () => {
  const job = jobsIn(scratch())
  for (const key of 'abcdef') job(['z', key])
  expect(job('z', 6)).toBe('zfe')
  expect(job('z', 7)).toBe('z')
})

test('another build finds the cache empty', async () => {
  const job = jobsIn(scratch())
  job('ab')
  vi.resetModules()
  vi.doMock('../../../../shared/base/version.ts', () => ({ BUILD: 'the next' }))
  expect(job('c', 0, (await import('../../../../shared/system/crypto/cache-file.ts')).CacheFile)).toBe('c')
})

import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { PushedFiles } from '../../../../master/core/fleet/pushed-files.ts'
import { scratch } from '../../../support/scratch.ts'

function rig(options = {}) {
  const cachedir = scratch()
  const files = new PushedFiles({ cachedir, file_recv: true, file_recv_max_size: 1, file_recv_quota: 2, ...options })
  const push = (path: string[], text: string, offset = 0, size = text.length, id = 'web1') =>
    files.receive(id, { path, offset, size, data: Buffer.from(text) })
  const placeOf = (path: string) => join(cachedir, 'minions/web1/files', path)
  return { cachedir, push, placeOf, read: (path: string) => readFileSync(placeOf(path), 'utf8') }
}

test('nothing is taken unless file_recv is set, or outside the folder of the minion', async () => {
  await expect(rig({ file_recv: false }).push(['a'], 'x')).rejects.toThrow('file_recv is not set')
  const { cachedir, push } = rig()
  for (const path of [[], ['..', 'a'], ['a', '.'], ['../a'], ['/a'], [''], ['a\0b'], ['a\nb'], Array(65).fill('a')])
    await expect(push(path, 'x')).rejects.toThrow('plain names')
  await expect(push(['a'], 'x', 0, 1, '..')).rejects.toThrow('plain names')
  expect(readdirSync(cachedir)).toEqual([])
})

test('a file replaces the earlier one only when it is whole, and any piece may come twice', async () => {
  const { push, read, placeOf } = rig()
  await push(['etc', 'motd'], 'old')
  for (const [text, offset] of [
    ['ab', 0],
    ['cd', 2],
    ['cd', 2],
  ] as const)
    await push(['etc', 'motd'], text, offset, 6)
  expect(read('etc/motd')).toBe('old')
  await expect(push(['etc', 'motd'], 'f', 5, 6)).rejects.toThrow('lacks the earlier pieces')
  await push(['etc', 'motd'], 'ef', 4, 6)
  await push(['etc', 'motd'], 'ef', 4, 6)
  // A Salt minion goes on to the end of a file that has grown.
  await push(['etc', 'motd'], 'g', 6, 6)
  // The middle of a push that began on another master.
  await expect(push(['etc', 'motd'], 'XY', 2, 6)).rejects.toThrow('lacks the earlier pieces')
  expect(read('etc/motd')).toBe('abcdefg')
  expect(statSync(placeOf('etc/motd')).mode & 0o777).toBe(0o600)
  await expect(push(['etc', 'other'], 'x', 1, 2)).rejects.toThrow('lacks the earlier pieces')
  await expect(push(['etc', 'motd', 'below'], 'x')).rejects.toThrow('cannot store the file')
})

test('a file and a minion are bounded, and what is replaced or removed makes room', async () => {
  const { push, placeOf } = rig()
  const most = 'x'.repeat(900_000)
  await expect(push(['a'], 'x', 0, 2 ** 20 + 1)).rejects.toThrow('file_recv_max_size')
  await expect(push(['a'], 'x', 2 ** 20, 0)).rejects.toThrow('file_recv_max_size')
  for (const name of ['a', 'a', 'a', 'b']) await push([name], most)
  await expect(push(['c'], most)).rejects.toThrow('file_recv_quota')
  expect(existsSync(placeOf('c'))).toBe(false)
  await push(['c'], most, 0, most.length, 'web2')
  rmSync(placeOf('a'))
  await vi.waitFor(() => push(['c'], most), { timeout: 30_000, interval: 200 })

  const small = rig({ file_recv_quota: 0.05 })
  const empties = await Promise.allSettled(Array.from({ length: 50 }, (_, index) => small.push([`${index}`], '')))
  expect(empties.filter(({ status }) => status === 'fulfilled')).toHaveLength(12)
})

import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { expectChange } from '../../../../support/contract.ts'
import { sandbox } from './sandbox.ts'

test('contents that fail check_cmd are not used, and nothing is left behind', async () => {
  const given = { f: '644 old\n', 'tmp/': '755' }
  const host = sandbox({ ...given, check: '755 #!/bin/sh\necho "$1"; cat "$1" >&2; exit 1\n' })
  const args = { name: '/ROOT/f', contents: 'bad', check_cmd: '/ROOT/check', tmp_dir: '/ROOT/tmp', tmp_ext: '.conf' }
  const { result, changes, comment } = await host.state('file.managed', args).apply({ test: false })
  expect({ result, changes }).toEqual({ result: false, changes: {} })
  expect(comment).toMatch(/^check_cmd execution failed\n\/ROOT\/tmp\/\..*\.conf\nbad$/)
  expect(Object.keys(host.picture())).toEqual(['check', 'f', 'tmp/'])
  expect(host.picture()).toMatchObject(given)
})

test('a backup can be listed, restored with its mode, and deleted', async () => {
  const host = sandbox({ f: '640 old\n' })
  const sizes = async () => Object.values(await host.call('file.list_backups', ['/ROOT/f'])).map(({ Size }) => Size)
  await expectChange(host.state('file.managed', { name: '/ROOT/f', contents: 'newer', mode: 600, backup: 'minion' }))
  expect(await sizes()).toEqual([4])
  await host.call('file.restore_backup', ['/ROOT/f', 0])
  expect(host.picture()).toEqual({ f: '640 old\n' })
  expect(await sizes()).toEqual([6, 4])
  await host.call('file.delete_backup', ['/ROOT/f', 1])
  expect(await sizes()).toEqual([6])
})

test('file.line keeps a dated backup', async () => {
  const host = sandbox({ f: '600 a\nb\n' })
  await expectChange(host.state('file.line', { name: '/ROOT/f', mode: 'delete', match: 'a', backup: true }))
  expect(Object.entries(host.picture())).toEqual([
    ['f', '600 b\n'],
    [expect.stringMatching(/^f\.\d{4}(-\d\d){5}$/), '600 a\nb\n'],
  ])
})

test('a large file is replaced without a diff', async () => {
  const host = sandbox({ f: '644 old\n' }, { tree: { big: `644 ${'line\n'.repeat(1_000_000)}` } })
  const subject = host.state('file.managed', { name: '/ROOT/f', source: 'salt://big' })
  expect((await expectChange(subject)).changes).toEqual({ diff: 'Replace large file' })
  expect(statSync(join(host.root, 'f')).size).toBe(5_000_000)
})

test('file.serialize keeps the dates, floats and large numbers of TOML', async () => {
  const kept = 'day = 2024-01-02\nat = 2024-01-02T03:04:05.678+02:00\nratio = 1.0\nbig = 9007199254740993\n'
  const host = sandbox({ f: `644 ${kept}` })
  const args = { name: '/ROOT/f', serializer: 'toml', dataset: { ports: [80] }, merge_if_exists: true }
  await expectChange(host.state('file.serialize', args))
  expect(host.picture().f.trimEnd()).toBe(`644 ${kept}ports = [ 80 ]`)
})

test.each([
  ['[s]\nHost: a\nurl: http://x/?a=b', '[s]\nhost = a\nurl = http://x/?a=b\nport = 80'],
  ['# c\r\n[s] ; c\r\n  a=1\r\n   x\r\n\r\n  # c\r\n   y\r\n\r\n  b=\r\n', '[s]\na = 1\n\tx\n\t\n\ty\nb = \nport = 80'],
])('file.serialize with configparser loses nothing of %j', async (before, after) => {
  const host = sandbox({ f: `644 ${before}` })
  const args = { name: '/ROOT/f', serializer: 'configparser', dataset: { s: { port: 80 } }, merge_if_exists: true }
  await expectChange(host.state('file.serialize', args))
  expect(host.picture().f.trimEnd()).toBe(`644 ${after}`)
})

test.each([
  ['a = 1\n[s]\n', 'line 1 comes before the first section'],
  ['[s]\nskip-networking\n', 'line 2 is neither a section nor an option with a value'],
  ['[s]\na = 1\nA = 2\n', 'line 3 repeats an option'],
  ['[s]\n[s]\n', 'line 2 repeats a section'],
])('file.serialize with configparser refuses to merge into %j', async (before, reason) => {
  const host = sandbox({ f: `644 ${before}` })
  const args = { name: '/ROOT/f', serializer: 'configparser', dataset: { s: { port: 80 } }, merge_if_exists: true }
  expect(await host.state('file.serialize', args).apply({ test: false })).toMatchObject({
    result: false,
    comment: `configparser cannot read the file: ${reason}`,
  })
  expect(host.picture().f).toBe(`644 ${before}`)
})

test('file.serialize writes TOML, and merges into it', async () => {
  const host = sandbox({ f: '644 [server]\nhost = "a"\n' })
  const args = { name: '/ROOT/f', serializer: 'toml', dataset: { server: { port: 80 } }, merge_if_exists: true }
  await expectChange(host.state('file.serialize', args))
  expect(host.picture().f.trimEnd()).toBe('644 [server]\nhost = "a"\nport = 80')
})

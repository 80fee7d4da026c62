import { execFileSync } from 'node:child_process'
import { truncateSync } from 'node:fs'
import { userInfo } from 'node:os'
import { expect, test } from 'vitest'
import { expectChange, expectRefusal } from '../../support/contract.ts'
import { pictureOf, sandbox } from '../../unit/states/functions/files/sandbox.ts'

const LONG = `app/${'long-name-é'.repeat(12)}`
const APP = { 'app/': '750', 'app/run': '755 go', [LONG]: '644 x' }

test.each([
  ['a.tar.gz', 'czf'],
  ['a.tar.bz2', 'cjf'],
  ['a.tar.xz', 'cJf'],
  ['a.tar', '--format=posix -cf'],
  ['a.zip', undefined],
])('unpacks the %s that the real program makes, and refuses it when cut', async (name, options) => {
  const host = sandbox(APP)
  const source = `/ROOT/${name}`
  if (options) await host.call('archive.tar', [options, source, 'app'], { cwd: '/ROOT' })
  else await host.call('archive.cmd_zip', [source, 'app'], { cwd: '/ROOT' })
  await expectChange(host.state('archive.extracted', { name: '/ROOT/x', source }))
  expect(host.picture()).toMatchObject({ 'x/app/': '750', 'x/app/run': '755 go', [`x/${LONG}`]: '644 x' })

  truncateSync(`${host.root}/${name}`, 100)
  const { comment } = await expectRefusal(host.state('archive.extracted', { name: '/ROOT/y', source }))
  expect(comment).toMatch(/not a sound|could not decompress/)
})

test('gzip and gunzip undo each other', async () => {
  const host = sandbox({ f: '640 text' })
  const said = await host.call('archive.gzip', ["/ROOT/{{ 'F' | lower }}"], { options: '-9 -v', template: 'jinja' })
  expect(said).toEqual([expect.stringContaining('replaced with /ROOT/f.gz')])
  expect(Object.keys(host.picture())).toEqual(['f.gz'])
  await host.call('archive.gunzip', ['/ROOT/f.gz'])
  expect(host.picture()).toEqual({ f: '640 text' })
})

test.each([{}, { runas: userInfo().username }])('archive.zip with %j makes what unzip unpacks', async (named) => {
  const host = sandbox({ ...APP, 'app/empty/': '700', 'app/link': '-> run', 'app/a.zip': '644 old' })
  const names = await host.call('archive.zip', ['/ROOT/app/a.zip', 'app'], { cwd: '/ROOT', ...named })
  expect(names).toEqual(['app/', 'app/empty/', 'app/link', LONG, 'app/run'])
  execFileSync('unzip', ['-q', 'app/a.zip', '-d', 'x'], { cwd: host.root, env: { ...process.env, LC_ALL: 'C.UTF-8' } })
  expect(pictureOf(`${host.root}/x`)).toEqual({ ...APP, 'app/empty/': '700', 'app/link': '755 go' })
})

test('archive.zip leaves the old archive when a source is missing', async () => {
  const given = { 'a.zip': '644 old', f: '644 x' }
  const host = sandbox(given)
  expect(await host.call('archive.zip', ['/ROOT/a.zip', '/ROOT/f,/ROOT/g'])).toContain('/ROOT/g is not a file')
  expect(await host.call('archive.zip', ['/ROOT/a.zip', 'f'])).toContain("require the 'cwd'")
  expect(host.picture()).toEqual(given)
})

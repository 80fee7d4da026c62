import { truncateSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expectChange, expectRefusal } from '../../support/contract.ts'
import { sandbox } from '../../unit/states/functions/files/sandbox.ts'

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
  await host.call('archive.gzip', ['/ROOT/f'], { options: '-9' })
  expect(Object.keys(host.picture())).toEqual(['f.gz'])
  await host.call('archive.gunzip', ['/ROOT/f.gz'])
  expect(host.picture()).toEqual({ f: '640 text' })
})

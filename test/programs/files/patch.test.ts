import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { sandbox } from '../../unit/states/functions/files/sandbox.ts'

const diffOf = (name, word = 'TWO') => `--- a/${name}\n+++ b/${name}\n@@ -1,3 +1,3 @@\n one\n-two\n+${word}\n three\n`
const [BEFORE, AFTER] = ['640 one\ntwo\nthree\n', '640 one\nTWO\nthree\n']
const TERMS = { unknowable: ['pid'] }

function setUp(given, patch) {
  const host = sandbox(given, { tree: { p: `644 ${patch}` } })
  return { host, state: (args) => host.state('file.patch', { name: '/ROOT/f', source: 'salt://p', ...args }) }
}

test.each([
  ['clean', diffOf('f')],
  ['with CRLF', diffOf('f').replaceAll('\n', '\r\n')],
  ['with a byte-order mark', `\ufeff${diffOf('f')}`],
  ['with no final newline', diffOf('f').trimEnd()],
])('applies a patch that is saved %s', async (_, patch) => {
  const { host, state } = setUp({ f: BEFORE }, patch)
  expect((await expectChange(state({}), TERMS)).changes).toMatchObject({
    retcode: 0,
    stdout: expect.stringContaining('patching file /ROOT/f'),
  })
  expect(host.picture()).toEqual({ f: AFTER })
})

test.each([{ strip: 1 }, { options: '-p1' }, { options: ['--strip', 1] }])('patches a folder with %j', async (args) => {
  const { host, state } = setUp({ f: BEFORE, g: BEFORE }, diffOf('f') + diffOf('g', '{{ word }}'))
  await expectChange(state({ name: '/ROOT', template: 'jinja', context: { word: 'TWO' }, ...args }), TERMS)
  expect(host.picture()).toEqual({ f: AFTER, g: AFTER })
})

test('takes a patch back with -R', async () => {
  const { host, state } = setUp({ f: AFTER }, diffOf('f'))
  await expectChange(state({ options: '-R' }), TERMS)
  expect(host.picture()).toEqual({ f: BEFORE })
})

test.each([
  ['does not fit', '640 other\n'],
  ['has been patched already', AFTER],
])('changes no file if one of two %s', async (_, g) => {
  const { state } = setUp({ f: BEFORE, g }, diffOf('f') + diffOf('g'))
  expect((await expectRefusal(state({ name: '/ROOT', strip: 1 }))).comment).toContain('would not apply cleanly')
})

test('only a real run saves the rejects', async () => {
  const given = { f: BEFORE, g: '640 other\n' }
  const { host, state } = setUp(given, diffOf('f') + diffOf('g'))
  const subject = state({ name: '/ROOT', strip: 1, reject_file: '/ROOT/rejects' })
  expect(await subject.apply({ test: true })).toMatchObject({ result: false })
  expect(host.picture()).toEqual(given)
  expect(await subject.apply({ test: false })).toMatchObject({ result: false, changes: {} })
  expect(host.picture()).toEqual({ ...given, rejects: expect.stringContaining('+TWO') })
})

test('an empty patch is no change, and other text or an option that diverts the result is refused', async () => {
  await expectNoChange(setUp({ f: BEFORE }, '\n').state({}))
  await expectRefusal(setUp({ f: BEFORE }, 'not a patch\n').state({}))
  await expectRefusal(setUp({ f: BEFORE }, diffOf('f')).state({ options: '-o /ROOT/g' }))
})

test('the function applies a patch, or only tries it', async () => {
  const host = sandbox({ f: BEFORE, p: `644 ${diffOf('f')}` })
  expect(await host.call('file.patch', ['/ROOT/f', '/ROOT/p'], { dry_run: true })).toMatchObject({ retcode: 0 })
  expect(host.picture().f).toBe(BEFORE)
  expect(await host.call('file.patch', ['/ROOT/f', '/ROOT/p'])).toMatchObject({ retcode: 0 })
  expect(await host.call('file.patch', ['/ROOT/f', '/ROOT/p'])).toMatchObject({ retcode: 1 })
  expect(host.picture().f).toBe(AFTER)
})

import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { sandbox } from './sandbox.ts'
import { digest, webServer } from './web-server.ts'

async function setUp() {
  const host = sandbox({ local: '644 one' }, { tree: { f: '644 one' } })
  const web = await webServer({ '/a': 'one' })
  const name = `${web.url}/a`
  async function snapshot() {
    const path = await host.call('cp.is_cached', [name])
    return path && readFileSync(path, 'utf8')
  }
  return { web, snapshot, state: (fun, args) => ({ ...host.state(fun, { name, ...args }), snapshot }) }
}

test('a download is cached once, replaced when its hash changes, and removed', async () => {
  const { web, state, snapshot } = await setUp()
  const first = await expectChange(state('file.cached', { source_hash: digest('one') }))
  expect(first.changes).toEqual({ hash: { old: null, new: digest('one') } })
  expect(web.log).toEqual(['GET /a 200'])

  web.pages['/a'] = 'two'
  await expectNoChange(state('file.cached', { skip_verify: true }))
  const second = await expectChange(state('file.cached', { source_hash: digest('two', 'md5') }))
  expect(second.changes).toEqual({ hash: { old: digest('one', 'md5'), new: digest('two', 'md5') } })
  expect(await snapshot()).toBe('two')

  expect((await expectChange(state('file.not_cached', {}))).changes).toEqual({ deleted: true })
  expect(await snapshot()).toBe('')
})

test('with use_etag, a dry run sees a new file and leaves it to the real run', async () => {
  const { web, state, snapshot } = await setUp()
  const subject = state('file.cached', { use_etag: true })
  await expectChange(subject, { unknowable: [['hash', 'new']] })
  web.pages['/a'] = 'two'
  await expectChange(subject, { unknowable: [['hash', 'new']] })
  expect(await snapshot()).toBe('two')
})

test('what cannot be verified is not cached', async () => {
  const { state, snapshot } = await setUp()
  expect((await expectRefusal(state('file.cached', {}))).comment).toContain('Unable to verify')
  expect(await state('file.cached', { source_hash: digest('other') }).apply({ test: false })).toMatchObject({
    result: false,
  })
  expect(await snapshot()).toBe('')
})

test.each(['/ROOT/local', 'salt://f'])('%s is read where it is, so it is checked and never removed', async (name) => {
  const { state } = await setUp()
  await expectNoChange(state('file.not_cached', { name }))
  await expectNoChange(state('file.cached', { name, source_hash: digest('one') }))
  await expectRefusal(state('file.cached', { name, source_hash: digest('other') }))
  await expectRefusal(state('file.cached', { name: `${name}-missing` }))
})

import { rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { stored, tarOf, zipOf } from './make-archive.ts'
import { sandbox } from './sandbox.ts'
import { digest, webServer } from './web-server.ts'

const APP = { 'app/': '750', 'app/bin/': '555', 'app/bin/run': '755 go', 'app/doc': '640 read', 'app/l': '-> doc' }
const WRITABLE = { ...APP, 'app/bin/': '755' }
const under = (folder, picture) => ({
  [folder]: '755',
  ...Object.fromEntries(Object.entries(picture).map(([name, entry]) => [folder + name, entry])),
})

function setUp(name, bytes, given = {}) {
  const host = sandbox(given, { tree: { [name]: stored(bytes) } })
  const extract = (args = {}) => host.state('archive.extracted', { name: '/ROOT/x', source: `salt://${name}`, ...args })
  return { host, extract }
}

test.each([
  ['a.tar', () => tarOf(WRITABLE), ['app', 'app/bin']],
  ['a.tgz', async () => gzipSync(await tarOf(WRITABLE)), ['app', 'app/bin']],
  ['a.zip', () => zipOf(WRITABLE), ['app/', 'app/bin/']],
])('unpacks %s with its modes and links', async (name, make, folders) => {
  const { host, extract } = setUp(name, await make())
  expect((await expectChange(extract())).changes).toEqual({
    directories_created: ['/ROOT/x/'],
    extracted_files: [...folders, 'app/bin/run', 'app/doc', 'app/l'],
  })
  expect(host.picture()).toEqual(under('x/', WRITABLE))
})

test('keeps times and hard links, and fills a read-only folder', async () => {
  const { host, extract } = setUp('a.tar', await tarOf({ ...APP, 'app/same': '=> app/doc' }))
  await expectChange(extract())
  expect(statSync(join(host.root, 'x/app/same'))).toMatchObject({ nlink: 2, mtimeMs: 1e12 })
  expect(host.picture()).toMatchObject(under('x/', APP))
  await host.call('file.set_mode', ['/ROOT/x/app/bin', 755])
})

test('unpacks again when a member is missing, but not when one is edited', async () => {
  const { host, extract } = setUp('a.tar', await tarOf(WRITABLE), under('x/', { ...WRITABLE, 'app/doc': '640 edited' }))
  await expectNoChange(extract())
  rmSync(join(host.root, 'x/app/l'))
  await expectNoChange(extract({ if_missing: '/ROOT/x/app' }))
  expect((await expectChange(extract({ trim_output: 1 }))).changes).toEqual({ extracted_files: ['app'] })
  expect(host.picture()).toEqual(under('x/', WRITABLE))
  await expectChange(extract({ overwrite: true }), { repeats: 'overwrite asks for it' })
})

test.each([
  ['--strip-components=1', { 'bin/': '755', 'bin/run': '755 go', doc: '640 read', l: '-> doc' }],
  ['xzf --strip 2', { run: '755 go' }],
  ['--exclude=bin --exclude l', { 'app/': '750', 'app/doc': '640 read' }],
  ['v app/doc', { 'app/': '755', 'app/doc': '640 read' }],
])('follows the tar options %s', async (options, expected) => {
  const { host, extract } = setUp('a.tar', await tarOf(WRITABLE))
  await expectChange(extract({ options, enforce_toplevel: false }))
  expect(host.picture()).toEqual(under('x/', expected))
})

test('replaces a path of the wrong kind only by force', async () => {
  const { host, extract } = setUp('a.tar', await tarOf(WRITABLE), { 'x/app/bin': '644 file' })
  expect((await expectRefusal(extract())).comment).toContain('- /ROOT/x/app/bin')
  expect((await expectChange(extract({ force: true }))).changes.removed).toEqual(['/ROOT/x/app/bin/'])
  expect(host.picture()).toEqual(under('x/', WRITABLE))
})

test.each([
  [{ clean: true }, { other: '644 o' }],
  [{ clean_parent: true }, {}],
])('cleans first with %o', async (args, left) => {
  const { host, extract } = setUp('a.tar', await tarOf(WRITABLE), { 'x/app/old': '644 o', 'x/other': '644 o' })
  await expectChange(extract(args))
  expect(host.picture()).toEqual(under('x/', { ...WRITABLE, ...left }))
})

test.each([{ zipCrypto: true }, {}])('opens a zip archive with a password (%o)', async (options) => {
  const { host, extract } = setUp('a.zip', await zipOf({ 'a/f': '644 secret' }, { password: 'pw', ...options }))
  expect((await expectRefusal(extract())).comment).toContain('password-protected')
  expect(await extract({ password: 'wrong' }).apply({ test: false })).toMatchObject({ result: false })
  await expectChange(extract({ password: 'pw' }))
  expect(host.picture()).toEqual(under('x/', { 'a/': '755', 'a/f': '644 secret' }))
})

test('follows a download by its hash', async () => {
  const [one, two] = [await tarOf({ 'a/v': '644 1' }), await tarOf({ 'a/v': '644 2' })]
  const web = await webServer({ '/a.tar': one })
  const host = sandbox()
  const extract = (bytes, args) =>
    host.state('archive.extracted', { name: '/ROOT', source: `${web.url}/a.tar`, source_hash: digest(bytes), ...args })
  await expectChange(extract(one, { source_hash_update: true }))
  web.pages['/a.tar'] = two
  await expectNoChange(extract(two))
  await expectChange(extract(two, { source_hash_update: true }))
  expect(host.picture()['a/v']).toBe('644 2')
  rmSync(join(host.root, 'a/v'))
  await expectNoChange(extract(two, { skip_files_list_verify: true }))
  expect(web.log).toHaveLength(2)
})

test('only a real run takes files that are already there for the present version', async () => {
  const [one, two] = [await tarOf({ 'a/v': '644 1' }), await tarOf({ 'a/v': '644 2' })]
  const extractsNextVersion = async (test) => {
    const host = sandbox({ 'a.tar': stored(one), 'a/v': '644 1' })
    const extract = (bytes) =>
      host.state('archive.extracted', {
        name: '/ROOT',
        source: '/ROOT/a.tar',
        source_hash: digest(bytes),
        source_hash_update: true,
      })
    await extract(one).apply({ test })
    writeFileSync(join(host.root, 'a.tar'), two)
    return (await extract(two).apply({ test: true })).result === null
  }
  expect([await extractsNextVersion(true), await extractsNextVersion(false)]).toEqual([false, true])
})

describe('refuses', () => {
  const noise = Array.from({ length: 400 }, (_, index) => digest(String(index))).join('')
  const big = () => tarOf({ 'a/f': `644 ${noise}` })
  test.each([
    ['several top-level paths', 'a.tar', () => tarOf({ 'a/': '755', b: '644 b' }), {}, 'single top-level'],
    ['an unknown format', 'a.bin', big, {}, 'Could not guess'],
    ['an option that it cannot honour', 'a.tar', big, { options: '--to-command=x' }, "tar option '--to-command'"],
    ['a cut tar archive', 'a.tar', async () => (await big()).subarray(0, 2000), {}, 'not a sound tar'],
    ['a cut gzip stream', 'a.tgz', async () => gzipSync(await big()).subarray(0, -4), {}, 'not a sound tar'],
    ['a web page', 'a.tar', async () => Buffer.from('<html>'.repeat(200)), {}, 'not a sound tar'],
    ['what is not a zip archive', 'a.zip', big, {}, 'not a sound zip'],
    ['an empty file', 'a.tar', async () => Buffer.alloc(0), {}, 'No files'],
  ])('%s', async (_what, name, make, args, message) => {
    expect((await expectRefusal(setUp(name, await make()).extract(args))).comment).toContain(message)
  })

  test('a zip member with a wrong checksum', async () => {
    const bytes = await zipOf({ 'a/f': '644 payload' }, { level: 0 })
    bytes.write('P', bytes.indexOf('payload'))
    const { host, extract } = setUp('a.zip', bytes)
    expect((await extract().apply({ test: false })).comment).toContain('cannot read a/f')
    expect(Object.keys(host.picture())).toEqual(['x/', 'x/a/'])
  })
})

describe('writes nothing outside its target', () => {
  const OUTSIDE = { 'out/': '755', 'out/keep': '644 safe' }
  const ESCAPES = [
    ['a name with ..', { 'a/ok': '644 x', 'a/../../out/keep': '644 evil' }],
    ['a link to a folder', { 'a/l': '-> ../../out', 'a/l/keep': '644 evil' }],
    ['a chain of links', { 'a/up': '-> ..', 'a/l': '-> up/../out', 'a/l/new/f': '644 evil' }],
    ['a link that becomes a folder', { 'a/l': '-> ../../out', 'a/l/': '777' }],
  ]
  const HARD_LINKS = [
    ['a hard link with ..', { 'a/h': '=> ../out/keep' }],
    ['a hard link through a link', { 'a/l': '-> ../../out', 'a/h': '=> a/l/keep' }],
    ['an absolute hard link', { 'a/h': '=> /nowhere/keep' }],
  ]

  test.each([...ESCAPES, ...HARD_LINKS])('by %s in a tar archive', async (_how, members) => {
    const { extract } = setUp('a.tar', await tarOf(members), OUTSIDE)
    expect((await expectRefusal(extract())).comment).toContain('the member')
  })

  test.each(ESCAPES)('by %s in a zip archive', async (_how, members) => {
    const { extract } = setUp('a.zip', await zipOf(members), OUTSIDE)
    expect((await expectRefusal(extract())).comment).toMatch(/the member|[Uu]nsafe/)
  })

  test('by a link that is already on the host', async () => {
    const { extract } = setUp('a.tar', await tarOf({ 'a/keep': '644 evil', 'a/new': '644 x' }), {
      ...OUTSIDE,
      'x/a': '-> ../out',
    })
    expect((await expectRefusal(extract())).comment).toContain('leads outside')
  })

  test('by a file of the same name as an earlier link', async () => {
    const members = [
      ['a/f', '-> ../../out/keep'],
      ['a/f', '644 evil'],
    ]
    const { host, extract } = setUp('a.tar', await tarOf(members), OUTSIDE)
    await expectChange(extract())
    expect(host.picture()).toEqual({ ...OUTSIDE, ...under('x/', { 'a/': '755', 'a/f': '644 evil' }) })
  })

  test('by an absolute name', async () => {
    const host = sandbox(OUTSIDE)
    writeFileSync(join(host.root, 'a.tar'), await tarOf({ [`${host.root}/out/keep`]: '644 evil' }))
    await expectChange(host.state('archive.extracted', { name: '/ROOT/x', source: '/ROOT/a.tar' }))
    expect(host.picture()).toMatchObject({ ...OUTSIDE, 'x/ROOT/out/keep': '644 evil' })
  })
})

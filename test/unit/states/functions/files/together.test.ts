import { describe, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { declare, sandbox } from './sandbox.ts'

test('clean keeps what required states manage, however they are named', async () => {
  const kept = { 'd/a': '644 a\n', 'd/b': '644 b\n', 'd/c': '644 c\n', 'd/sub/in': '644 in', 'd/copy/r': '644 r' }
  const host = sandbox({ ...kept, 'd/stray': '644 x', 'd/copy/stray': '644 x' }, { tree: { 'src/r': '644 r' } })
  const others = {
    a: declare('file.managed', { name: '/ROOT/d/a', contents: 'a' }),
    b: declare('file.managed', { name: '/ROOT/d/b', contents: 'b', require_in: [{ file: 'subject' }] }),
    c: declare('file.managed', { name: '/ROOT/d/c', contents: 'c' }),
    sub: declare('file.directory', { name: '/ROOT/d/sub' }),
    copy: declare('file.recurse', { name: '/ROOT/d/copy', source: 'salt://src' }),
  }
  const require = [{ file: '/ROOT/d/a' }, 'c', { file: 'sub' }, { file: 'cop*' }]
  const { changes } = await expectChange(
    host.state('file.directory', { name: '/ROOT/d', clean: true, require }, others),
  )
  expect(changes.removed).toEqual(['/ROOT/d/copy/stray', '/ROOT/d/stray'])
  expect(host.picture()).toEqual({ ...kept, 'd/': '755', 'd/sub/': '755', 'd/copy/': '755' })
})

const feed = (name, text) =>
  declare('file.accumulated', { name, filename: '/ROOT/f', text, require_in: [{ file: 'subject' }] })
const FEEDERS = { one: feed('hosts', ['a', 'b']), two: feed('hosts', ['b', 'c']), three: feed('ports', '80') }

test('accumulators reach a template', async () => {
  const host = sandbox({ f: '644 ' }, { tree: { t: '644 {{ accumulator }}\n' } })
  await expectChange(host.state('file.managed', { name: '/ROOT/f', source: 'salt://t', template: 'jinja' }, FEEDERS))
  expect(host.picture()).toEqual({ f: "644 {'hosts': ['a', 'b', 'c'], 'ports': ['80']}\n" })
})

test('accumulators fill a block', async () => {
  const host = sandbox({ f: '644 <\n>\n' })
  const args = { name: '/ROOT/f', marker_start: '<', marker_end: '>', content: 'first', backup: false }
  await expectChange(host.state('file.blockreplace', args, FEEDERS))
  expect(host.picture()).toEqual({ f: '644 <\nfirst\na\nb\nc\n80\n>\n' })
})

test('an accumulator changes nothing by itself', async () => {
  const consumer = { consumer: declare('file.managed', { name: '/ROOT/f', require: [{ file: 'subject' }] }) }
  await expectNoChange(sandbox({ f: '644 ' }).state('file.accumulated', { filename: '/ROOT/f', text: 'a' }, consumer))
})

test('an accumulator that feeds nothing is refused', async () => {
  const subject = sandbox().state('file.accumulated', { filename: '/ROOT/f', text: 'a' })
  expect((await expectRefusal(subject)).comment).toContain('Orphaned accumulator')
})

test.each([
  ['file.managed', { name: '/ROOT/d/f', contents: 'x' }, { diff: 'New file' }],
  ['file.managed', { name: '/ROOT/f', user: 'no-such-user' }, { new: 'file /ROOT/f created', user: 'no-such-user' }],
  ['file.managed', { name: '/ROOT/f', source: '/ROOT/d/made-later' }, {}],
  ['file.directory', { name: '/ROOT/d/e' }, { '/ROOT/d/e': { directory: 'new' } }],
  ['file.symlink', { name: '/ROOT/d/l', target: 'x' }, { new: '/ROOT/d/l' }],
  ['file.replace', { name: '/ROOT/d/f', pattern: 'a', repl: 'b' }, {}],
  ['archive.extracted', { name: '/ROOT/x', source: '/ROOT/d/a.tar' }, {}],
])('a dry run of %s %j counts on what an earlier state may supply', async (fun, args, expected) => {
  const first = declare('file.directory', { name: '/ROOT/d' })
  const { second } = await sandbox().high({ first, second: declare(fun, { ...args, require: ['first'] }) }, true)
  expect({ result: second.result, changes: second.changes }).toEqual({ result: null, changes: expected })
})

test('file.touch with no times touches on every run', async () => {
  const subject = sandbox({ 'f/': '755' }).state('file.touch', { name: '/ROOT/f' })
  const { changes } = await expectChange(subject, { repeats: 'it sets the present time' })
  expect(changes).toEqual({ touched: '/ROOT/f' })
})

test.each(['/', '//', '/ROOT/../../../../../../..'])('file.absent would not remove %s', async (name) => {
  const { subject } = await sandbox().high({ subject: declare('file.absent', { name }) }, true)
  expect(subject).toMatchObject({ result: false, comment: 'Refusing to make "/" absent' })
})

test('file.absent with a trailing slash removes a link, not what it points at', async () => {
  const host = sandbox({ 'd/a': '644 a', l: '-> d' })
  await expectChange(host.state('file.absent', { name: '/ROOT/l/' }))
  expect(host.picture()).toEqual({ 'd/': '755', 'd/a': '644 a' })
})

test('names that look like options or shell code are only names', async () => {
  const host = sandbox()
  const name = "/ROOT/-rf $(touch x) '; \n"
  await expectChange(host.state('file.managed', { name, contents: 'a' }))
  await expectNoChange(host.state('file.managed', { name, contents: 'a' }))
  await expectChange(host.state('file.managed', { name, contents: 'b' }))
  expect(host.picture()).toEqual({ [name.slice('/ROOT/'.length)]: '644 b\n' })
  expect((await expectRefusal(host.state('file.managed', { name, user: '--help' }))).comment).toContain('not available')
})

test('False or an empty value stands for an argument that is left out', async () => {
  const host = sandbox({ f: '644 old\n' })
  const unwanted = {
    source: false,
    source_hash: false,
    user: false,
    group: '',
    template: false,
    check_cmd: false,
    defaults: [],
  }
  await expectChange(host.state('file.managed', { name: '/ROOT/f', contents: '{{ kept }}', ...unwanted }))
  await expectNoChange(host.state('file.directory', { name: '/ROOT', recurse: false, exclude_pat: false }))
  expect(host.picture()).toEqual({ f: '644 {{ kept }}\n' })
})

const MANY = Array.from({ length: 40 }, (_, n) => `${n % 3}/f${n}`).sort()
const manyUnder = (folder) => Object.fromEntries(MANY.map((name) => [`${folder}/${name}`, `644 ${name}\n`]))

test('recurse copies more files than it writes at once, and reports them in order', async () => {
  const host = sandbox({}, { tree: manyUnder('src') })
  const { changes } = await expectChange(host.state('file.recurse', { name: '/ROOT/d', source: 'salt://src' }))
  expect(Object.keys(changes).slice(3)).toEqual(MANY.map((name) => `/ROOT/d/${name}`))
  expect(host.picture()).toMatchObject(manyUnder('d'))
})

test("recurse runs one file's check_cmd at a time", async () => {
  const host = sandbox({}, { tree: manyUnder('src') })
  const check_cmd = "sh -c 'mkdir /ROOT/alone && sync /ROOT && rmdir /ROOT/alone'"
  await expectChange(host.state('file.recurse', { name: '/ROOT/d', source: 'salt://src', check_cmd }))
  expect(host.picture()).toMatchObject(manyUnder('d'))
})

test.each([
  ['file.symlink', { target: 'x' }, { 'f/': '755' }],
  ['file.hardlink', { target: '/ROOT/t' }, { f: '644 x', t: '644 t' }],
  ['file.directory', {}, { f: '644 x' }],
  ['file.managed', { contents: 'x' }, { 'f/': '755' }],
  ['file.recurse', { source: 'salt://src' }, { f: '644 x' }],
  ['archive.extracted', { source: 'salt://a.tar' }, { f: '644 x' }],
])('a dry run of %s counts on an earlier state to clear the way', async (fun, args, given) => {
  const host = sandbox(given, { tree: { 'src/r': '644 r' } })
  const second = declare(fun, { name: '/ROOT/f', ...args })
  expect((await host.high({ second }, true)).second.result).toBe(false)
  const first = declare('file.absent', { name: '/ROOT/f', require_in: ['second'] })
  expect((await host.high({ first, second }, true)).second.result).toBe(null)
})

test.each([
  ['file.directory', '.'],
  ['file.directory', 'f'],
  ['file.directory', '/ROOT'],
  ['file.symlink', '..'],
  ['file.symlink', 'f'],
  ['file.symlink', '/ROOT/d/'],
])('%s makes no room for the backup %s, where the file itself is', async (fun, backupname) => {
  const host = sandbox({ 'd/f': '644 x', 'd/other': '644 y' })
  const target = fun === 'file.symlink' ? { target: 'x' } : {}
  const subject = host.state(fun, { name: '/ROOT/d/f', force: true, backupname, ...target })
  expect((await expectRefusal(subject)).comment).toContain('one is inside the other')
})

test('an empty backupname is none', async () => {
  const host = sandbox({ 'd/f': '644 x', 'd/other': '644 y' })
  await host.high({ subject: declare('file.directory', { name: '/ROOT/d/f', force: true, backupname: '' }) }, false)
  expect(host.picture()).toEqual({ 'd/': '755', 'd/f/': '755', 'd/other': '644 y' })
})

test('a state whose name is a slot keeps its requisites and its variables', async () => {
  const host = sandbox({ 'd/kept': '644 a\n', 'd/stray': '644 x' })
  const slot = (text) => `__slot__:salt:test.echo(${text})`
  const states = {
    kept: declare('file.managed', { name: '/ROOT/d/kept', contents: 'a' }),
    tidy: declare('file.directory', { name: slot('/ROOT/d'), clean: true, require: ['kept'] }),
    filled: declare('file.managed', {
      name: slot('/ROOT/f'),
      contents: '{{ word }}',
      template: 'jinja',
      word: slot('hi'),
    }),
  }
  await host.high(states, false)
  expect(host.picture()).toEqual({ 'd/': '755', 'd/kept': '644 a\n', f: '644 hi\n' })
})

test.each(['file.append', 'file.prepend'])('%s has nothing to add for empty text', async (fun) => {
  await expectNoChange(sandbox({ f: '644 a\n' }).state(fun, { name: '/ROOT/f', text: '' }))
})

test('False as a depth is 0, as in Salt', async () => {
  const host = sandbox({}, { tree: { 'src/a': '644 a', 'src/sub/b': '644 b' } })
  await expectChange(host.state('file.recurse', { name: '/ROOT/d', source: 'salt://src', maxdepth: false }))
  expect(host.picture()).toEqual({ 'd/': '755', 'd/a': '644 a' })
})

describe("clean, where another state's path is a slot", () => {
  const GIVEN = { 'd/': '755', 'd/kept': '644 a\n', 'd/stray': '644 x' }
  const CLEANED = { 'd/': '755', 'd/kept': '644 a\n' }
  const COMMAND = '__slot__:salt:cmd.shell("echo ran >>/ROOT/log; chmod 644 /ROOT/log; echo /ROOT/d/kept")'
  const tidy = declare('file.directory', { name: '/ROOT/d', clean: true, order: 2 })
  const kept = (name, args) => declare('file.managed', { name, contents: 'a', ...args })

  test('fills one that changes nothing ahead of its turn', async () => {
    const host = sandbox(GIVEN)
    const results = await host.high({ tidy, kept: kept('__slot__:salt:test.echo(/ROOT/d/kept)', { order: 3 }) }, false)
    expect([results.kept.changes, host.picture()]).toEqual([{}, CLEANED])
  })

  test('uses the value that a command gave, without running it again', async () => {
    const host = sandbox(GIVEN)
    await host.high({ tidy, kept: kept(COMMAND, { order: 1 }) }, false)
    expect(host.picture()).toEqual({ ...CLEANED, log: '644 ran\n' })
  })

  test.each([
    ['a command', COMMAND],
    [
      'a template that runs a command',
      `__slot__:salt:slsutil.renderer(string="{{ salt['cmd.run']('touch /ROOT/log') }}")`,
    ],
  ])('neither runs %s for a state that is skipped, nor removes anything', async (_what, slot) => {
    const host = sandbox(GIVEN)
    const results = await host.high({ tidy, kept: kept(slot, { order: 3, onlyif: 'false' }) }, false)
    expect(results.tidy.result).toBe(false)
    expect(results.tidy.comment).toMatch(/the 'name' of the state 'kept' is a slot .* may change the host/s)
    expect(host.picture()).toEqual(GIVEN)
  })

  test('passes over a slot that cannot be a path', async () => {
    const host = sandbox(GIVEN)
    const service = declare('service.dead', { name: COMMAND, onlyif: 'false', order: 3 })
    await host.high({ tidy, service }, false)
    expect(host.picture()).toEqual({ 'd/': '755' })
  })
})

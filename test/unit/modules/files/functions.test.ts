import { expect, test } from 'vitest'
import { stored, tarOf, zipOf } from '../../states/functions/files/make-archive.ts'
import { sandbox } from '../../states/functions/files/sandbox.ts'

const GIVEN = { f: '640 one\n# two\n', 'd/': '755', 'd/a.conf': '644 x = 1\n[s]\nk = v\n', 'd/e/': '700', l: '-> f' }
const MD5_OF_F = '10b1542b9cc3c910e1289b776e662ae3'

test.each([
  ['file.basename', ['/a/b/'], {}, ''],
  ['file.basename', ['/a/b.c'], {}, 'b.c'],
  ['file.dirname', ['/a//b'], {}, '/a'],
  ['file.dirname', ['/a'], {}, '/'],
  ['file.dirname', ['a'], {}, ''],
  ['file.join', ['a', '/b', 'c/', '..', ''], {}, '/b/c/../'],
  ['file.normpath', ['/a/./b/../c/'], {}, '/a/c'],
  ['file.file_exists', ['/ROOT/l'], {}, true],
  ['file.file_exists', ['/ROOT/d'], {}, false],
  ['file.file_exists', ['/ROOT/f/below'], {}, false],
  ['file.directory_exists', ['/ROOT/d'], {}, true],
  ['file.is_link', ['/ROOT/l'], {}, true],
  ['file.path_exists_glob', ['/ROOT/*/*.conf'], {}, true],
  ['file.path_exists_glob', ['/ROOT/*.conf'], {}, false],
  ['file.get_mode', ['/ROOT/l'], {}, '0640'],
  ['file.get_uid', ['/ROOT/f'], {}, process.getuid()],
  ['file.user_to_uid', ['root'], {}, 0],
  ['file.user_to_uid', ['no-such-user'], {}, ''],
  ['file.gid_to_group', [0], {}, 'root'],
  ['file.uid_to_user', [54321], {}, 54321],
  ['file.access', ['/ROOT/f', 'x'], {}, false],
  ['file.read', ['/ROOT/f'], {}, 'one\n# two\n'],
  ['file.readdir', ['/ROOT/d'], {}, ['.', '..', 'a.conf', 'e']],
  ['file.readlink', ['/ROOT/l'], { canonicalize: true }, '/ROOT/f'],
  ['file.stats', ['/ROOT/l'], {}, expect.objectContaining({ type: 'file', size: 10, mode: '0640', target: '/ROOT/f' })],
  ['file.get_hash', ['/ROOT/f', 'md5'], {}, MD5_OF_F],
  ['file.check_hash', ['/ROOT/f', `md5:${MD5_OF_F}`], {}, true],
  ['file.diskusage', ['/ROOT/d'], {}, 16],
  ['file.search', ['/ROOT/f', '^# t'], {}, true],
  ['file.search', ['/ROOT/no', 'x'], { ignore_if_missing: true }, false],
  ['file.contains', ['/ROOT/f', ' two '], {}, true],
  ['file.contains_regex', ['/ROOT/f', '^two'], { lchar: '# ' }, true],
  ['file.contains_glob', ['/ROOT/f', '*t?o*'], {}, true],
  ['file.grep', ['/ROOT/f', 'TWO', '-i'], {}, expect.objectContaining({ retcode: 0, stdout: '# two' })],
  ['file.find', ['/ROOT/d'], {}, ['/ROOT/d', '/ROOT/d/a.conf', '/ROOT/d/e']],
  [
    'file.find',
    ['/ROOT'],
    { type: 'f', maxdepth: 1, print: 'name,size' },
    [
      ['f', 10],
      ['l', 10],
    ],
  ],
  ['file.find', ['/ROOT/*'], { iname: '*.CONF', size: '+11', mtime: '-1h', grep: 'k =' }, ['/ROOT/d/a.conf']],
  ['file.find', ['/ROOT'], { type: 'd', mindepth: 2 }, ['/ROOT/d/e']],
  ['file.find', ['/ROOT'], { mtime: '1d' }, []],
  ['file.get_diff', ['/ROOT/f', '/ROOT/l'], {}, ''],
  ['file.replace', ['/ROOT/f', 'one', '1'], { dry_run: true }, '--- \n+++ \n@@ -1,2 +1,2 @@\n-one\n+1\n # two\n'],
  ['file.rmdir', ['/ROOT/d'], {}, false],
  ['ini.get_ini', ['/ROOT/d/a.conf'], {}, { x: '1', s: { k: 'v' } }],
  ['ini.get_section', ['/ROOT/d/a.conf', 'no'], {}, {}],
  ['ini.get_option', ['/ROOT/d/a.conf', null, 'x'], {}, '1'],
])('%s %j %j answers and changes nothing', async (fun, positional, named, expected) => {
  const host = sandbox(GIVEN)
  expect(await host.call(fun, positional, named)).toEqual(expected)
  expect(host.picture()).toEqual(GIVEN)
})

test.each([
  ['file.write', ['/ROOT/l', 'a', 1], {}, { f: '640 a\n1\n' }],
  ['file.append', ['/ROOT/f'], { args: 'a=b' }, { f: '640 one\n# two\na=b\n' }],
  ['file.prepend', ['/ROOT/f', 'a'], {}, { f: '640 a\none\n# two\n' }],
  ['file.replace', ['/ROOT/f', 'one', '1'], {}, { f: '640 1\n# two\n', 'f.bak': GIVEN.f }],
  ['file.line', ['/ROOT/f'], { mode: 'delete', match: 'two' }, { f: '640 one\n' }],
  ['file.comment', ['/ROOT/f', '^one'], { backup: false }, { f: '640 #one\n# two\n' }],
  ['file.uncomment', ['/ROOT/f', 'two'], { backup: false }, { f: '640 one\n two\n' }],
  ['file.blockreplace', ['/ROOT/f', 'one', '# two', 'x\n'], { backup: false }, { f: '640 one\nx\n# two\n' }],
  ['file.set_mode', ['/ROOT/f', '0600'], {}, { f: '600 one\n# two\n' }],
  ['file.touch', ['/ROOT/n'], {}, { n: '644 ' }],
  ['file.mkdir', ['/ROOT/n/m'], { mode: 750 }, { 'n/': '750', 'n/m/': '750' }],
  ['file.makedirs', ['/ROOT/n/file'], {}, { 'n/': '755' }],
  ['file.symlink', ['d', '/ROOT/l'], { force: true }, { l: '-> d' }],
  ['file.link', ['/ROOT/f', '/ROOT/n'], {}, { n: GIVEN.f }],
  ['file.copy', ['/ROOT/f', '/ROOT/n'], {}, { n: GIVEN.f }],
  ['file.copy', ['/ROOT/f', '/ROOT/n', '/ROOT/checked'], { remove_existing: true }, { n: GIVEN.f }],
  [
    'file.copy',
    ['/ROOT/d', '/ROOT/n'],
    { recurse: true },
    { 'n/': '755', 'n/a.conf': GIVEN['d/a.conf'], 'n/e/': '700' },
  ],
  ['file.move', ['/ROOT/f', '/ROOT/d'], {}, { f: undefined, 'd/f': GIVEN.f }],
  ['file.rename', ['/ROOT/l', '/ROOT/n'], {}, { l: undefined, n: '-> f' }],
  ['file.remove', ['/ROOT/l'], {}, { l: undefined }],
  ['file.rmdir', ['/ROOT/d/e'], {}, { 'd/e/': undefined }],
  ['file.find', ['/ROOT/d', 'delete'], {}, { 'd/a.conf': undefined }],
  ['ini.set_option', ['/ROOT/d/a.conf', { s: { k: 2 } }], {}, { 'd/a.conf': '644 x = 1\n\n[s]\nk = 2\n' }],
  ['ini.remove_option', ['/ROOT/d/a.conf', 's', 'k'], {}, { 'd/a.conf': '644 x = 1\n\n[s]\n' }],
  ['ini.remove_section', ['/ROOT/d/a.conf', 's'], {}, { 'd/a.conf': '644 x = 1\n' }],
])('%s %j %j changes what it should', async (fun, positional, named, changed) => {
  const host = sandbox(GIVEN)
  await host.call(fun, positional, named)
  expect(host.picture()).toEqual({ ...GIVEN, ...changed })
})

test.each([
  ['file.read', ['/ROOT/no'], {}, 'Path not found'],
  ['file.read', ['/dev/zero'], {}, 'not a regular file'],
  ['file.remove', ['no-such-relative-path'], {}, 'must be absolute'],
  ['file.copy', ['/ROOT/d/e', '/ROOT/d'], { recurse: true, remove_existing: true }, 'one is inside the other'],
  ['file.symlink', ['d', '/ROOT/f'], {}, 'Existing path is not a symlink'],
  ['file.find', ['/ROOT'], { size: 'big' }, "argument 'size'"],
])('%s %j %j is refused', async (fun, positional, named, message) => {
  const host = sandbox(GIVEN)
  expect(await host.call(fun, positional, named)).toContain(message)
  expect(host.picture()).toEqual(GIVEN)
})

test('archive functions list and unpack', async () => {
  const members = { 'a/': '755', 'a/f': '600 x', 'a/l': '-> f', top: '644 t' }
  const host = sandbox({ 'a.tar': stored(await tarOf(members)), 'a.zip': stored(await zipOf(members)) })
  expect(await host.call('archive.list', ['/ROOT/a.zip'])).toEqual(Object.keys(members))
  expect(await host.call('archive.list', ['/ROOT/a.tar'], { verbose: true })).toEqual({
    dirs: ['a/'],
    files: ['a/f', 'top'],
    links: ['a/l'],
    top_level_dirs: ['a/'],
    top_level_files: ['top'],
    top_level_links: [],
  })
  expect(await host.call('archive.is_encrypted', ['/ROOT/a.zip'])).toBe(false)
  expect(await host.call('archive.unzip', ['/ROOT/a.zip', '/ROOT/x'], { excludes: 'top,l' })).toEqual(['a/', 'a/f'])
  expect(host.picture()['x/a/f']).toBe('600 x')
})

test("a minion's template imports a file of the host by its absolute path", async () => {
  const host = sandbox({ 'site.yaml': '644 port: {{ 40 + 40 }}\n' })
  const managed = (contents) => host.state('file.managed', { name: '/ROOT/f', template: 'jinja', contents })
  await managed(
    "{% import_yaml '/ROOT/site.yaml' as site %}{{ site.port }}{% include '/ROOT/no' ignore missing %}",
  ).apply({ test: false })
  expect(host.picture().f).toBe('644 80\n')
  expect(await managed("{% import_yaml '/ROOT/no' as site %}").apply({ test: false })).toMatchObject({ result: false })
})

import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { syncExtensions } from '../../../../modules/extensions/sync/sync.ts'
import { RootsSource } from '../../../../shared/system/files/roots.ts'
import { scratch, writeFiles } from '../../../support/scratch.ts'

function setUp(base, dev = {}) {
  const roots = { base: scratch(base), dev: scratch(dev) }
  const folder = join(scratch(), 'extensions')
  const source = () => new RootsSource(new Map(Object.entries(roots).map(([name, root]) => [name, [root]])))
  const sync = (kinds = ['modules', 'states'], saltenvs = undefined) =>
    syncExtensions(source(), folder, kinds, saltenvs)
  return { ...roots, folder, source, sync, copy: (path) => readFileSync(join(folder, path), 'utf8') }
}

test('mirrors the code of the kinds asked for, privately, and names it as Salt does', async () => {
  const { sync, folder } = setUp({
    '_modules/motd.py': 'a',
    '_modules/deep/__init__.py': 'b',
    '_modules/README.md': 'not code',
    '_modules/.#motd.py': "an editor's lock",
    '_states/motd.ts': 'c',
    '_grains/rack.js': 'not asked for',
    'web/_modules/other.py': 'not at the root',
  })
  expect(Object.fromEntries((await sync()).changed)).toEqual({
    modules: ['modules.deep.__init__', 'modules.motd'],
    states: ['states.motd'],
  })
  expect(readdirSync(join(folder, 'modules')).sort()).toEqual(['deep', 'motd.py'])
  expect(statSync(folder).mode & 0o777).toBe(0o700)
  expect(statSync(join(folder, 'modules/motd.py')).mode & 0o777).toBe(0o600)
})

test('a tree without code leaves nothing on disk', async () => {
  const { sync, folder } = setUp({ 'web.sls': '' })
  expect((await sync()).modified).toBe(false)
  expect(existsSync(folder)).toBe(false)
})

test('only what changed is fetched, and a damaged copy counts as changed', async () => {
  const { sync, source, base, folder, copy } = setUp({
    '_modules/a.py': '1',
    '_modules/b.py': '1',
    '_modules/c.py': '1',
  })
  const first = await sync()
  expect(await sync()).toMatchObject({ modified: false, digest: first.digest })
  writeFiles(base, { '_modules/a.py': '22' })
  writeFileSync(join(folder, 'modules/c.py'), 'damaged')
  const files = source()
  const read = vi.spyOn(files, 'read')
  expect((await syncExtensions(files, folder, ['modules'])).digest).not.toBe(first.digest)
  expect(read.mock.calls.map(([path]) => path)).toEqual(['_modules/a.py', '_modules/c.py'])
  expect([copy('modules/a.py'), copy('modules/c.py')]).toEqual(['22', '1'])
})

test('removed files go, with their folders, and other kinds stay', async () => {
  const { sync, base, folder } = setUp({ '_modules/a.py': '', '_modules/deep/b.py': '', '_states/c.py': '' })
  await sync()
  rmSync(join(base, '_modules/deep'), { recursive: true })
  rmSync(join(base, '_states'), { recursive: true })
  expect(await sync(['modules'])).toMatchObject({ modified: true, changed: new Map([['modules', []]]) })
  expect(readdirSync(join(folder, 'modules'))).toEqual(['a.py'])
  expect(readdirSync(join(folder, 'states'))).toEqual(['c.py'])
})

test('the later environment wins', async () => {
  const { sync, copy } = setUp({ '_modules/a.py': 'base' }, { '_modules/a.py': 'dev' })
  await sync(['modules'], ['base', 'dev'])
  expect(copy('modules/a.py')).toBe('dev')
  await sync(['modules'], ['dev', 'base'])
  expect(copy('modules/a.py')).toBe('base')
})

test('of several syncs at once, exactly one does the work', async () => {
  const { sync, folder } = setUp({ '_modules/a.py': 'a', '_modules/b.py': 'b' })
  const results = await Promise.all([sync(), sync(), sync(), sync()])
  expect(results.flatMap(({ changed }) => changed.get('modules'))).toEqual(['modules.a', 'modules.b'])
  expect(readdirSync(join(folder, 'modules')).sort()).toEqual(['a.py', 'b.py'])
})

test('a download that fails leaves the old version whole', async () => {
  const { sync, source, base, folder, copy } = setUp({ '_modules/a.py': 'old', '_modules/b.py': 'old' })
  await sync()
  writeFiles(base, { '_modules/a.py': 'newer', '_modules/b.py': 'newer' })
  const files = source()
  vi.spyOn(files, 'read').mockResolvedValueOnce(Buffer.from('newer')).mockRejectedValueOnce(new Error('link down'))
  await expect(syncExtensions(files, folder, ['modules'])).rejects.toThrow('link down')
  expect([copy('modules/a.py'), copy('modules/b.py')]).toEqual(['old', 'old'])
})

test.each(['_modules/../../out.py', '_modules//a.py', '_modules/./a.py', '_modules/a\0.py'])(
  'refuses a listing with %j',
  async (path) => {
    const { source, folder } = setUp({})
    const files = source()
    vi.spyOn(files, 'list').mockResolvedValue({ files: [path], directories: [], symlinks: new Map() })
    await expect(syncExtensions(files, folder, ['modules'])).rejects.toThrow('unsafe path')
    expect(existsSync(folder)).toBe(false)
  },
)

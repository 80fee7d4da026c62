import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { type Files, scratch, writeFiles } from '../../support/scratch.ts'

/** The same trees behind a master and on a masterless minion. In options and files, ROOT is their folder. */
async function startTrees(files: Files, options = {}) {
  const root = scratch()
  const place = (value) => JSON.parse(JSON.stringify(value).replaceAll('ROOT', root))
  writeFiles(root, place({ 'states/README': '', 'pillar/README': '', ...files }))
  const settings = place({ file_roots: { base: ['ROOT/states'] }, pillar_roots: { base: ['ROOT/pillar'] }, ...options })
  const { master, minion } = await startFleet({ master: settings, minions: { web1: {} } })
  const solo = minion('solo', { ...settings, file_client: 'local' })
  async function both(...args: string[]) {
    return [await master.brine('web1', ...args, '--out=json', '--static'), await solo.call(...args, '--out=json')]
  }
  return {
    root,
    master,
    link: (target: string, path: string) => symlinkSync(target, join(root, path)),
    async gives(args: string[], expected) {
      for (const ended of await both(...args)) expect(Object.values(json(ended))).toEqual([expected])
    },
    async succeeds(...args: string[]) {
      expect(await both(...args)).toMatchObject([{ status: 0 }, { status: 0 }])
    },
    async fails(args: string[], reason: RegExp) {
      for (const { status, stdout, stderr } of await both(...args)) {
        expect(stdout + stderr).toMatch(reason)
        expect(status).not.toBe(0)
      }
    },
  }
}

test('a root that is missing, dangling or a file never reads as empty, and doctor says why', async () => {
  const { root, master, link, succeeds, fails } = await startTrees({
    'states/top.sls': "base: {'*': [admins]}",
    'states/admins.sls': "ROOT/admins: {file.managed: [contents: 'admins={{ pillar.get('admins', '') }}']}",
    'pillar/top.sls': "base: {'*': [people]}",
    'pillar/people.sls': 'admins: ada,bob',
  })
  const doctor = async () => (await master.run('doctor')).stdout
  await succeeds('state.apply')
  expect(await doctor()).toMatch(/ok {4}roots/)

  renameSync(join(root, 'pillar'), join(root, 'away'))
  await fails(['state.apply'], /pillar of pillar_roots does not exist/)
  expect(await doctor()).toMatch(/LOOK {2}roots .*pillar of pillar_roots does not exist/)
  // What is left where a share was mounted.
  mkdirSync(join(root, 'pillar'))
  await fails(['state.apply'], /pillar of pillar_roots has been replaced by an empty one/)
  expect(await doctor()).toMatch(/LOOK {2}roots .*replaced by an empty one/)
  writeFiles(root, { 'pillar/.keep': '' })
  await succeeds('pillar.items')
  rmSync(join(root, 'pillar/.keep'))
  await succeeds('pillar.items')
  rmSync(join(root, 'pillar'), { recursive: true })
  link('nowhere', 'pillar')
  await fails(['pillar.items'], /pillar_roots is a link that leads nowhere/)
  writeFiles(root, { nowhere: '' })
  await fails(['pillar.items'], /pillar_roots is not a folder/)
  expect(readFileSync(join(root, 'admins'), 'utf8')).toBe('admins=ada,bob\n')

  renameSync(join(root, 'states'), join(root, 'gone'))
  for (const call of [['cp.list_master'], ['saltutil.sync_all'], ['cp.get_file_str', 'salt://README']])
    await fails(call, /states of file_roots does not exist/)
  expect(await doctor()).toMatch(/LOOK {2}roots .*states of file_roots does not exist/)
})

test('the same holds for wildcards and __env__, and for one root of several', async () => {
  const { root, link, gives, fails } = await startTrees(
    { 'formulas/a/x': '', 'formulas/NOTES': '', 'envs/dev/y': '', 'extra/z': '' },
    { file_roots: { base: ['ROOT/formulas/*', 'ROOT/extra'], __env__: ['ROOT/envs/__env__'] } },
  )
  link('unmounted', 'envs/qa')
  await gives(['cp.list_master'], ['x', 'z'])
  await gives(['cp.list_master', 'dev'], ['y'])
  await fails(['cp.list_master', 'qa'], /qa of file_roots is a link that leads nowhere/)
  renameSync(join(root, 'formulas'), join(root, 'away'))
  await fails(['cp.list_master'], /formulas of file_roots does not exist/)
  renameSync(join(root, 'envs'), join(root, 'gone'))
  await fails(['cp.list_master', 'dev'], /envs of file_roots does not exist/)
})

test('a folder behind a dangling link fails what reads it, and nothing else', async () => {
  const { root, master, link, succeeds, fails } = await startTrees({
    'states/www/index': '',
    'states/roles/a.sls': '',
    'states/site.sls': 'ROOT/live: {file.recurse: [source: salt://www, clean: true]}',
    'states/links.sls': 'ROOT/links: {file.recurse: [source: salt://www, keep_symlinks: true]}',
    'states/choice.sls': "ROOT/choice: {file.managed: [source: ['salt://www/assets/logo', 'salt://README']]}",
    'live/assets/logo': 'kept',
  })
  link('/no/such/share', 'states/www/assets')
  link('/no/such/share', 'states/roles/shared')
  const reason = /it is a link to \/no\/such\/share, which does not exist/
  for (const sls of ['site', 'choice', 'roles.*']) await fails(['state.apply', sls], reason)
  await fails(['cp.get_dir', 'salt://www', join(root, 'copy')], reason)
  expect(existsSync(join(root, 'live/assets/logo'))).toBe(true)
  await succeeds('state.apply', 'links,roles.a')
  expect((await master.run('doctor')).stdout).toMatch(/LOOK {2}roots .*www\/assets/)

  link('/no/such/share', 'states/_modules')
  await fails(['saltutil.sync_modules'], reason)
  link('/no/such/share', 'pillar/top.sls')
  await fails(['pillar.items'], reason)
})

test('a target that several top files have gets all their lists', async () => {
  const { gives, fails } = await startTrees(
    {
      'pillar/top.sls': "base: {'*': [a], 'kernel:Linux': [match: grain, b]}",
      'pillar-dev/top.sls': "base: {'*': [c], 'kernel:Linux': [never]}",
      ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`pillar/${name}.sls`, `${name}: 1`])),
      'states/top.sls': "{include: [more], base: {'*': [a]}}",
      'states/more.sls': "base: {'*': [b, a]}",
      'dev/top.sls': "{include: [more], dev: {'*': [c]}}",
      'dev/more.sls': "dev: {'*': [d]}",
    },
    {
      pillar_roots: { base: ['ROOT/pillar'], dev: ['ROOT/pillar-dev'] },
      file_roots: { base: ['ROOT/states'], dev: ['ROOT/dev'] },
    },
  )
  await gives(['pillar.items'], { a: 1, b: 1, c: 1 })
  await gives(['state.show_top'], { base: ['a', 'b'], dev: ['c', 'd'] })
  await fails(['pillar.items', 'pillarenv=prdo'], /no pillar environment 'prdo'/)
})

test('no version control data is served, at any depth or through a link', async () => {
  const hidden = ['.git/config', 'a/.git', 'a/b/.hg/hgrc', '.svn/wc.db'].map((path) => `states/formula/${path}`)
  const { root, link, gives, succeeds } = await startTrees({
    ...Object.fromEntries(hidden.map((path) => [path, 'token'])),
    'states/formula/.gitignore': '',
    'states/copy.sls': 'ROOT/copy: {file.recurse: [source: salt://formula]}',
  })
  link('.git', 'states/formula/history')
  link('.git/config', 'states/formula/settings')
  await gives(['cp.list_master', 'prefix=formula'], ['formula/.gitignore'])
  for (const path of ['.git/config', 'history/config', 'settings', 'a/../.git/config'])
    await gives(['slsutil.file_exists', `formula/${path}`], false)
  await succeeds('state.apply', 'copy')
  expect(readdirSync(join(root, 'copy'), { recursive: true })).toEqual(['.gitignore'])
})

test('a maze of links is refused, for its environment alone', async () => {
  const { root, master, link, succeeds, fails } = await startTrees(
    { 'states/top.sls': "base: {'*': [ok]}", 'states/ok.sls': 'ok: test.nop', 'dev/ok.sls': 'ok: test.nop' },
    { file_roots: { base: ['ROOT/states'], dev: ['ROOT/dev'] } },
  )
  for (let index = 0; index < 42; index++) mkdirSync(join(root, `dev/d${index}`))
  for (let index = 0; index < 40; index++)
    for (const step of [1, 2]) link(`../d${index + step}`, `dev/d${index}/next${step}`)
  await fails(['cp.list_master', 'dev'], /the environment 'dev' cannot be read: .* too many paths/)
  await fails(['state.apply', 'ok', 'saltenv=dev'], /too many paths/)
  await succeeds('state.apply')
  expect((await master.run('doctor')).stdout).toMatch(/LOOK {2}roots .*too many paths/)
})

test('the environments of __env__ share one scan of the same folders', async () => {
  const { master, root, gives } = await startTrees({}, { file_roots: { __env__: ['ROOT/states'] } })
  const files = Array.from({ length: 5000 }, (_, index) => [`states/${'deep/'.repeat(30)}${index}`, String(index)])
  writeFiles(root, Object.fromEntries(files))
  async function memoryAfter(names: number): Promise<number> {
    for (let index = 0; index < names; index++) await master.client.ask('manifest', { saltenv: `b${names}-${index}` })
    return (await master.client.ask('health', {})).memoryBytes / 2 ** 20
  }
  const warm = await memoryAfter(8)
  // A scan of its own for each name takes over 7 MB.
  expect((await memoryAfter(30)) - warm).toBeLessThan(100)
  await gives(['cp.list_master', 'any', 'READ'], ['README'])
})

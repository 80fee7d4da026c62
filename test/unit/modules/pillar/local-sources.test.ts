import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { checkPillarOptions } from '../../../../modules/pillar/compile/check-options.ts'
import { readPillarSettings } from '../../../../modules/pillar/settings.ts'
import { decodeDict } from '../../../../shared/data/values/codec.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { RootsSource } from '../../../../shared/system/files/roots.ts'
import cases from '../../../fixtures/external-pillars.json' with { type: 'json' }
import { pillarRig } from '../../../support/pillar.ts'
import { writeFiles } from '../../../support/scratch.ts'

const rigOf = (source, files = {}, config = {}) => pillarRig({ files, config: { ext_pillar: [source], ...config } })
const FILE_TREE = { file_tree: { root_dir: 'ROOT/pillar/tree' } }
const STACK = { stack: 'ROOT/pillar/stack.cfg' }

// Each `pillar` is what Salt 3006 gives.
test.each(cases)('$name', async ({ files, config, grains, pillar }) => {
  const rig = pillarRig({ files, config })
  for (const compile of [rig.fresh, rig.cached, rig.cached])
    expect(toPlain(await compile('web1', grains))).toEqual(pillar)
})

describe('file_tree', () => {
  test('is cached, and sees every edit, new file and removal', async () => {
    const rig = rigOf(FILE_TREE, { 'tree/hosts/web1/a': '1\n', 'tree/hosts/db1/a': 'db\n' })
    expect([await rig.get(), await rig.get('db1'), await rig.get('new')]).toEqual([{ a: '1' }, { a: 'db' }, {}])
    expect(await rig.rendered()).toEqual([])
    rig.write({ 'tree/hosts/web1/a': '2\n', 'tree/hosts/new/b/c': '3' })
    expect([await rig.get(), await rig.get('new')]).toEqual([{ a: '2' }, { b: { c: '3' } }])
    expect(await rig.rendered('db1')).toEqual([])
    rmSync(join(rig.folder, 'tree/hosts/web1/a'))
    expect(await rig.get()).toEqual({})
  })

  test('leaves binary files whole, drops a CRLF, and leaves out a checkout', async () => {
    const keytab = Uint8Array.of(5, 0xff, 10)
    const files = { 'tree/hosts/web1/keytab': keytab, 'tree/hosts/web1/a': 'x\r\n', 'tree/hosts/web1/.git/config': '' }
    expect(await rigOf(FILE_TREE, files).get()).toEqual({ a: 'x', keytab })
  })

  test('follows links to folders only if asked, and refuses loops and links that lead nowhere', async () => {
    const linked = (follow_dir_links: boolean, target: string) => {
      const source = { file_tree: { root_dir: 'ROOT/pillar', follow_dir_links } }
      const rig = rigOf(source, { 'hosts/web1/a': '1', 'common/b': '2' })
      symlinkSync(target, join(rig.folder, 'hosts/web1/link'))
      return rig.get()
    }
    expect(await linked(false, '../../common')).toEqual({ a: '1', link: {} })
    expect(await linked(true, '../../common')).toEqual({ a: '1', link: { b: '2' } })
    await expect(linked(true, '.')).rejects.toThrow('lead in a circle')
    await expect(linked(false, 'gone')).rejects.toThrow('hosts/web1/link is a link that leads nowhere')
  })

  test('fails without its folder', async () => {
    await expect(rigOf(FILE_TREE).get()).rejects.toThrow(/ext_pillar 1 \(file_tree\): there is no folder .*tree$/)
    await expect(rigOf({ file_tree: { root_dir: 'tree' } }).get()).rejects.toThrow('needs a pillarenv')
  })
})

describe('stack', () => {
  test('is cached until a grain that it read, a file or a wildcard changes', async () => {
    const rig = rigOf(STACK, { 'stack.cfg': 'all/*.yml\n{{ __grains__.role }}.yml', 'all/a.yml': 'a: 1' })
    const get = (grains = {}) => rig.get('web1', { role: 'web', ...grains })
    expect(await get()).toEqual({ a: 1 })
    expect(await rig.rendered('web1', { role: 'web', uptime: 9 })).toEqual([])
    rig.write({ 'all/b.yml': 'b: 1', 'web.yml': 'a: 2' })
    expect([await get(), await get({ role: 'db' })]).toEqual([
      { a: 2, b: 1 },
      { a: 1, b: 1 },
    ])
  })

  test('runs afresh each time if it calls a command', async () => {
    const count = "n: {{ __salt__['cmd.shell']('echo >> ROOT/runs; wc -l < ROOT/runs') }}"
    const rig = rigOf(STACK, { 'stack.cfg': 'a.yml', 'a.yml': count })
    expect([await rig.get(), await rig.get()]).toEqual([{ n: 1 }, { n: 2 }])
  })

  test('reads files with a byte-order mark and CRLF', async () => {
    const files = { 'stack.cfg': '\uFEFFa.yml\r\nb.yml\r\n', 'a.yml': '\uFEFFa: 1\r\n', 'b.yml': 'b: 2' }
    expect(await rigOf(STACK, files).get()).toEqual({ a: 1, b: 2 })
  })

  test.each([
    [{ 'a.yml': 'a: 1\nb: "marker' }, /\(stack\): a\.yml:\d/],
    [{ 'a.yml': 'a: marker\n{{ 1 / 0 }} marker' }, /\(stack\): a\.yml:2/],
    [{ 'a.yml': '__: marker' }, /a\.yml:1.*'__' must be one of merge-last/],
    [{ 'stack.cfg': '../states/x.yml' }, /lists a file outside its folder/],
  ])('%j fails without showing a value', async (files, reason) => {
    const { message } = await rigOf(STACK, { 'stack.cfg': 'a.yml', ...files })
      .get()
      .then(expect.unreachable, (error) => error)
    expect(message).toMatch(reason)
    expect(message).not.toContain('marker')
  })

  test('may lack a configuration file, but not its folder', async () => {
    expect(await rigOf(STACK).get()).toEqual({})
    await expect(rigOf({ stack: 'ROOT/gone/stack.cfg' }).get()).rejects.toThrow('there is no folder')
  })
})

test('a run keeps reading its own release after a link is swapped', async () => {
  const ext_pillar = [{ file_tree: { root_dir: 'ROOT/current' } }, { stack: 'ROOT/current/stack.cfg' }]
  const rig = pillarRig({ config: { ext_pillar, pillar_roots: { base: ['ROOT/current'] } } })
  const deploy = (release: string) => {
    mkdirSync(join(rig.root, release))
    writeFiles(join(rig.root, release), { 'hosts/web1/a': release, 'stack.cfg': 'b.yml', 'b.yml': `b: ${release}` })
    symlinkSync(release, join(rig.root, 'next'))
    renameSync(join(rig.root, 'next'), join(rig.root, 'current'))
  }
  deploy('one')
  const settings = readPillarSettings(rig.opts)
  const revision = await new RootsSource(settings.file_roots, settings).revision()
  deploy('two')
  expect(await rig.get()).toEqual({ a: 'two', b: 'two' })
  const { parts } = await rig.service.get({ ...rig.request(), revision })
  expect(parts.map((part) => toPlain(decodeDict(part)))).toEqual([{ a: 'one' }, { b: 'one' }])
})

test('a module in _pillar takes the place of a built-in source of its name', async () => {
  const rig = rigOf(STACK, { 'stack.cfg': 'a.yml', 'a.yml': 'from: built-in' })
  expect(await rig.get()).toEqual({ from: 'built-in' })
  rig.writeStates({ '_pillar/stack.js': "export const extPillar = () => ({ from: 'tree' })" })
  expect([await rig.get(), toPlain(await rig.fresh())]).toEqual([{ from: 'tree' }, { from: 'tree' }])
})

test('such a module may take arguments of its own', async () => {
  const states = { '_pillar/stack.js': 'export const extPillar = (_id, _pillar, config) => config' }
  const rig = pillarRig({ states, config: { ext_pillar: [{ stack: { site: 'north' } }] } })
  await checkPillarOptions(rig.opts)
  expect(await rig.get()).toEqual({ site: 'north' })
})

test("nodegroups follows a minion's grains", async () => {
  const rig = rigOf({ nodegroups: {} }, {}, { nodegroups: { dbs: 'G@role:db', named: ['web1', 'web2'] } })
  expect(await rig.get('web1', { role: 'db' })).toEqual({ nodegroups: ['dbs', 'named'] })
  expect(await rig.get('web1', { role: 'web' })).toEqual({ nodegroups: ['named'] })
  expect(await rig.get('web3', { role: 'web' })).toEqual({ nodegroups: [] })
})

test.each([
  [{ file_tree: {} }, "argument 'root_dir' of ext_pillar 1 (file_tree) is required"],
  [{ file_tree: { root_dir: '/a', renderer_blacklist: ['py'] } }, "no argument 'renderer_blacklist'"],
  [{ stack: 'stack.cfg' }, 'must be an absolute path'],
  [{ stack: { 'grain:role': {} } }, "'grain:role' must be pillar:KEY, grains:KEY or opts:KEY"],
])('%j stops start-up', async (source, message) => {
  await expect((async () => checkPillarOptions(rigOf(source).opts))()).rejects.toThrow(message)
})

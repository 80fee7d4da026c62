import { chmodSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { treeDifferences } from '../../../../master/cluster/members/tree-differences.ts'
import { Digester } from '../../../../master/cluster/trees/digester.ts'
import { optionsDigest, rootsOf, translate } from '../../../../master/cluster/trees/layout.ts'
import { fromPlain, type Plain } from '../../../../shared/data/values/convert.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { type Files, scratch, writeFiles } from '../../../support/scratch.ts'
import { membersOf, TREES } from './statuses.ts'

const optsOf = (options: Record<string, Plain>) => fromPlain({ cachedir: '/cache', ...options }) as Dict
const FILES = { 'pillar/top.sls': 'a', 'envs/dev/x.sls': 'b', 'states/web.sls': 'c', 'states/_pillar/cmdb.py': 'd' }
const SERVED = { roots: new Map(), ignoreGlobs: ['*.swp'], ignoreRegexes: [], followLinks: true, linkRoots: [] }

function machine(files: Files = {}) {
  const folder = scratch({ ...FILES, ...files })
  const opts = optsOf({
    file_roots: { base: [join(folder, 'states')] },
    pillar_roots: { base: [join(folder, 'pillar')], __env__: [join(folder, 'envs/__env__')] },
  })
  const roots = rootsOf(opts)
  const [pillar, states] = [
    new Digester({ tree: 'pillar', roots }),
    new Digester({ tree: 'files', roots, served: SERVED }),
  ]
  return { folder, opts, digest: () => ({ pillar: pillar.digest(), files: states.digest() }) }
}

test.each<[string, Files, string[]]>([
  ['nothing', {}, []],
  ['a checkout, and what is not served', { 'pillar/.git/HEAD': 'x', 'states/web.swp': 'x' }, []],
  ['a pillar file', { 'pillar/top.sls': 'A' }, ['pillar']],
  ['an empty file', { 'pillar/new.sls': '' }, ['pillar']],
  ['a file that another environment also has', { 'envs/qa/x.sls': 'B' }, ['pillar']],
  ['a state file', { 'states/web.sls': 'C' }, ['files']],
  ['a module that pillar may call', { 'states/_pillar/cmdb.py': 'D' }, ['files', 'pillar']],
])('two machines that differ in %s', (_what, files, differing) => {
  const [one, other] = [machine(), machine(files)]
  chmodSync(join(other.folder, 'states/web.sls'), 0o600)
  const [a, b] = [one.digest(), other.digest()]
  expect((['files', 'pillar'] as const).filter((kind) => a[kind] !== b[kind])).toEqual(differing)
  expect(optionsDigest(one.opts)).toBe(optionsDigest(other.opts))
})

test('an edit behind a link that leaves the pillar tree is seen', () => {
  const { folder, digest } = machine({ 'elsewhere/secret.sls': 'one' })
  symlinkSync('../elsewhere', join(folder, 'pillar/linked'))
  const before = digest().pillar
  writeFiles(folder, { 'elsewhere/secret.sls': 'two' })
  expect(digest().pillar).not.toBe(before)
})

test.each<[Record<string, Plain>, boolean]>([
  [{ pillar_roots: { base: ['/elsewhere'] }, gpg_keydir: '/keys', pillar_cache: true }, true],
  [{ pillar_roots: { base: ['/srv/pillar', '/more'] } }, false],
  [{ pillar_roots: { base: ['/srv/pillar/*'] } }, false],
  [{ file_roots: { prod: ['/srv/salt'] } }, false],
  [{ ext_pillar: [{ cmd_yaml: 'true' }] }, false],
  [{ jinja_trim_blocks: true }, false],
])('options %j render like the defaults: %s', (options, alike) => {
  expect(optionsDigest(optsOf(options)) === optionsDigest(optsOf({}))).toBe(alike)
})

test("a worker's paths become every path on the master that they may stand for", () => {
  const rootsIn = (base: string, dev: string) => rootsOf(optsOf({ pillar_roots: { base: [base], dev: [dev] } }))
  const paths = (...from: string[]) =>
    translate(
      from.map((path) => ({ path, version: 'v' })),
      rootsIn('/w', '/w/dev/'),
      rootsIn('/m/base', '/m/dev'),
    ).map(({ path }) => path)
  expect(paths('/w/a.sls', '/w/', '/wx/a.sls')).toEqual(['/m/base/a.sls', '/m/base/', '/wx/a.sls'])
  expect(paths('/w/dev/a.sls')).toEqual(['/m/base/dev/a.sls', '/m/dev/a.sls'])
})

test('differences name who is on each side, and leave out the dead', () => {
  const changes = [{}, {}, { files: 'F' }, { pillar: 'P' }, {}, { pillar: 'P' }, { options: 'O' }]
  const members = [...membersOf('master', 'uuux'), ...membersOf('worker', 'uuu')].map((member, index) => ({
    ...member,
    trees: { ...TREES, ...changes[index] },
  }))
  expect(treeDifferences(members)).toEqual([
    'the masters differ in their file_roots: m1, m2 | m3',
    'the worker w2 gets no work: its pillar tree differs from that of every master',
    'the worker w3 gets no work: its pillar configuration differs from that of every master',
  ])
})

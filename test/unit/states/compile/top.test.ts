import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

function minionOf(files, config = {}) {
  const root = scratch(files)
  const file_roots = Object.fromEntries(['base', 'dev', 'qa'].map((name) => [name, [join(root, name)]]))
  for (const [folder] of Object.values(file_roots)) mkdirSync(folder, { recursive: true })
  return localMinion({ grains: { role: 'web' }, pillar: { 'p.sls': 'tier: gold' }, config: { file_roots, ...config } })
}

const showTop = async (files, config = {}, named = {}) =>
  (await minionOf(files, config).run('state.show_top', [], named)).plain

test('targets are compound unless `match` says otherwise', async () => {
  const top = `
base:
  'web* and G@role:web': [compound]
  'db*': [never]
  'role:web': [match: grain, grain]
  'tier:gold': [match: pillar, pillar]
  'w.b\\d': [match: pcre, pcre]
  'db1,web1': [match: list, list]
  front: [match: nodegroup, group]
  web1: single
  '*':
    - dev: foreign
    - subfilter: {'db*': [never], 'web*': [narrowed]}
  empty:
qa:`
  expect(await showTop({ 'base/top.sls': top }, { nodegroups: { front: 'web*' } })).toEqual({
    base: ['compound', 'grain', 'pillar', 'pcre', 'list', 'group', 'single', 'narrowed'],
    dev: ['foreign'],
  })
})

test('a target that cannot be read stops the run, and is named by its line', async () => {
  const minion = minionOf({ 'base/top.sls': "base:\n  '*': [a]\n  'N@gone': [b]" })
  expect(await minion.run('state.show_top')).toMatchObject({
    plain: [expect.stringMatching(/^top.sls:3: .*gone/)],
    retcode: 1,
  })
})

test('a top file can include others', async () => {
  const files = { 'base/top.sls': "include: ['tops.*']\nbase: {'*': [a]}", 'base/tops/web.sls': "base: {'web*': [b]}" }
  expect(await showTop(files)).toEqual({ base: ['a', 'b'] })
})

const TOPS = {
  'base/top.sls': "base: {'*': [b]}\nqa: {'*': [q_from_base]}",
  'dev/top.sls': "base: {'*': [b_from_dev]}\ndev: {'*': [d]}",
}

test.each([
  [{}, { base: ['b'], qa: ['q_from_base'], dev: ['d'] }],
  [{ top_file_merging_strategy: 'same' }, { base: ['b'], dev: ['d'], qa: ['q_from_base'] }],
  [
    { top_file_merging_strategy: 'same', default_top: 'dev' },
    { base: ['b'], dev: ['d'] },
  ],
  [{ top_file_merging_strategy: 'merge_all' }, { base: ['b', 'b_from_dev'], qa: ['q_from_base'], dev: ['d'] }],
  [
    { top_file_merging_strategy: 'merge_all', env_order: ['dev', 'base'] },
    { base: ['b_from_dev', 'b'], dev: ['d'], qa: ['q_from_base'] },
  ],
  [{ state_top_saltenv: 'dev' }, { dev: ['d'] }],
  [{ saltenv: 'base' }, { base: ['b'] }],
  [{ state_top: 'salt://other.sls' }, {}],
])('the top files of several environments, with %j', async (config, expected) => {
  expect(await showTop(TOPS, config)).toEqual(expected)
})

test('saltenv reads that environment alone', async () => {
  expect(await showTop(TOPS, {}, { saltenv: 'dev' })).toEqual({ dev: ['d'] })
})

test('an include can come from another environment', async () => {
  const minion = minionOf({
    'base/a.sls': 'include: [dev: b]',
    'dev/b.sls': 'include: [c]',
    'dev/c.sls': 'c: test.nop',
  })
  expect((await minion.run('state.show_low_sls', ['a'])).plain).toMatchObject([{ __sls__: 'c', __env__: 'dev' }])
})

test.each([
  ["base:\n  '*':\n    - web:", 3],
  ['base:\n  - web', 1],
  ["base:\n  '*': {web: 1}", 2],
  ['base: {{ nope }}', 1],
])('a broken top file stops a highstate: %j', async (top, line) => {
  const { plain, retcode } = await minionOf({ 'base/top.sls': top }).run('state.apply')
  expect({ plain, retcode }).toEqual({ plain: [expect.stringContaining(`top.sls:${line}: `)], retcode: 1 })
})

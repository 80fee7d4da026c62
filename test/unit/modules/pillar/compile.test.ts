import { describe, expect, test } from 'vitest'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { localMinion } from '../../../support/local.ts'
import { pillarRig, top } from '../../../support/pillar.ts'

const compile = async (setup, ...asking) => toPlain(await pillarRig(setup).fresh(...asking))
const failure = (setup) => compile(setup).then(expect.unreachable, (error) => error.message)

test('a masterless minion compiles its own pillar, in dicts that keep their order', async () => {
  const minion = localMinion({ pillar: { 'a.sls': 'app: {z: {{ grains.id }}, a: 2}' } })
  const pillar = await (await minion.context()).pillar()
  expect(toPlain(pillar)).toEqual({ app: { z: 'web1', a: 2 } })
  expect([pillar.ordered, pillar.get('app').ordered]).toEqual([true, true])
})

test('CRLF, a byte-order mark and non-ASCII names change nothing', async () => {
  const files = {
    'top.sls': "\ufeffbase:\r\n  '*':\r\n    - café",
    'café.sls': '\ufeff#!yaml\r\nm: |\r\n  a\r\n  b\r\n',
  }
  expect(await compile({ files })).toEqual({ m: 'a\nb\n' })
})

test('keys keep their type, and 1 and true are one key', async () => {
  const files = { 'top.sls': top('a', 'b'), 'a.sls': "{1: {a: 1}, '1': text}", 'b.sls': 'true: {b: 2}' }
  const pillar = await pillarRig({ files }).fresh()
  expect(pillar.keys()).toEqual([1, '1'])
  expect(toPlain(pillar.get(1))).toEqual({ a: 1, b: 2 })
})

test('two dots include from the parent folder', async () => {
  const files = { 'top.sls': top('p.q.a'), 'p/q/a.sls': 'include: [..b]', 'p/b.sls': 'b: 1' }
  expect(await compile({ files })).toEqual({ b: 1 })
})

test('a pillarenv cannot lead out of the roots', async () => {
  const setup = { files: { 'top.sls': "{'..': {'*': [a]}}", 'a.sls': 'a: 1', 'envs/dev/x': '' } }
  const config = { pillar_roots: { __env__: ['ROOT/pillar/envs/__env__'] } }
  await expect(compile({ ...setup, config }, 'web1', {}, { pillarenv: '..' })).rejects.toThrow(
    "no pillar environment '..'",
  )
})

describe('templates', () => {
  test("see the minion's id and the site's options, but not the master's credentials", async () => {
    const files = { 'top.sls': top('a'), 'a.sls': 'ids: {{ grains.id }} {{ opts.id }}\nopts: {{ opts | json }}' }
    const config = {
      site: 'north',
      cluster_secret: 'marker',
      redis_url: 'marker',
      ext_pillar: [{ cmd_yaml: ': marker' }],
    }
    const pillar = await compile({ files, config }, 'web1', { id: 'db1' })
    expect(pillar).toMatchObject({ ids: 'web1 web1', opts: { site: 'north' } })
    expect(JSON.stringify(pillar)).not.toContain('marker')
  })

  test('import from the pillar tree, and read salt:// from the state tree', async () => {
    const a = "{% import_text 'x' as x %}v: {{ x }} {{ salt['cp.get_file_str']('salt://x') }}"
    expect(await compile({ files: { 'top.sls': top('a'), 'a.sls': a, x: 'pillar' }, states: { x: 'states' } })).toEqual(
      {
        v: 'pillar states',
      },
    )
  })
})

describe('errors', () => {
  test.each([
    ['bad YAML', 'a: 1\npassword: "marker\n', /SLS 'a' in 'base': a\.sls:\d: /],
    ['a bad template', 'a: 1\npassword: marker{{ nope }}', /SLS 'a' in 'base': a\.sls:2: .*nope/],
    ['a bad include', 'include:\n  - b: marker', /a\.sls:2: an include must be/],
    ['a missing include', 'password: marker\ninclude: [.b]', /a\.sls names the SLS 'b', which is not in 'base'/],
    ['a scalar', 'marker', /a\.sls must be a dict \(got str\)/],
    [
      'bytes that are not text',
      Buffer.from('a: marker\xff', 'latin1'),
      /SLS 'a' in 'base': a\.sls:1: this line is not UTF-8 text/,
    ],
  ])('%s names the file and shows no value', async (_, contents, expected) => {
    const message = await failure({ files: { 'top.sls': top('a'), 'a.sls': contents } })
    expect(message).toMatch(expected)
    expect(message).not.toContain('marker')
  })

  test('a fault in the top file has its line', async () => {
    expect(await failure({ files: { 'top.sls': "base:\n  '*': {a: 1}" } })).toContain('top.sls:2: ')
    expect(await failure({ files: { 'top.sls': 'include: [more]' } })).toContain(
      "includes 'more', which does not exist",
    )
  })

  test('a target that cannot be read fails the pillar', async () => {
    const message = await failure({ files: { 'top.sls': "base:\n  '*': []\n  'a and': [x]" } })
    expect(message).toMatch(/top\.sls:3: .*needs something to match/)
  })

  test('pillar_safe_render_error keeps the cause in the log', async () => {
    const rig = pillarRig({
      files: { 'top.sls': top('a'), 'a.sls': '{{ nope }}' },
      config: { pillar_safe_render_error: true },
      logLevel: 'info',
    })
    await expect(rig.fresh()).rejects.toThrow(/^Pillar failed to render: SLS 'a' in 'base'\. The cause is in the log/)
    expect(rig.logged).toEqual([expect.stringContaining('nope')])
  })
})

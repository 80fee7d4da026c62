import { describe, expect, test, vi } from 'vitest'
import { toPlain } from '../../../../../shared/data/values/convert.ts'
import { ownPool, pillarRig, top } from '../../../../support/pillar.ts'

const COUNT = 'echo run >> ROOT/runs; wc -l < ROOT/runs'
const UNTIL_OPEN = 'until [ -e ROOT/pillar/open ]; do sleep 0.05; done'
const patiently = { timeout: 60_000 }

const SOURCES = {
  'an external source': { config: { ext_pillar: [{ cmd_yaml: `printf 'run: '; ${COUNT}` }] } },
  'a command in a template': { files: { 'top.sls': top('a'), 'a.sls': `run: {{ salt['cmd.shell']('${COUNT}') }}` } },
}

describe.each(Object.entries(SOURCES))('%s', (_, source) => {
  const rigWith = (config = {}) => pillarRig({ ...source, config: { ...source.config, ...config } })

  test('runs once for every request', async () => {
    const rig = rigWith()
    expect([await rig.get('a'), await rig.get('a'), await rig.get('b')]).toEqual([{ run: 1 }, { run: 2 }, { run: 3 }])
    expect((await rig.explain()).parts.at(-1)).toMatchObject({ impure_call: expect.stringMatching(/^cmd[._]/) })
  })

  test('is kept for each minion by pillar_cache, until a refresh or its key is deleted', async () => {
    const rig = rigWith({ pillar_cache: true })
    const run = async (...asking) => (await rig.get(...asking)).run
    expect([await run('a'), await run('b'), await run('a', { uptime: 1 })]).toEqual([1, 2, 1])
    expect([await run('a', {}, { refresh: true }), await run('a'), await run('b')]).toEqual([3, 3, 2])
    rig.service.forget('a')
    expect([await run('a'), await run('b')]).toEqual([4, 2])
  })

  test('runs again after pillar_cache_ttl', async () => {
    const rig = rigWith({ pillar_cache: true, pillar_cache_ttl: 0.2 })
    await rig.get()
    await vi.waitUntil(async () => (await rig.get()).run === 2, patiently)
  })

  test('is not run again for targeting', async () => {
    const rig = rigWith()
    const target = async () => toPlain(await rig.service.forTargeting(rig.request()))
    expect([await target(), await target(), await rig.get(), await target()].map(({ run }) => run)).toEqual([
      1, 1, 2, 2,
    ])
  })
})

test.each(['[1, 2, 3] | random_shuffle | join', 'range(100000) | random', "None | strftime('%f')"])(
  '%s is impure',
  async (expression) => {
    const rig = pillarRig({ files: { 'top.sls': top('a'), 'a.sls': `v: x{{ ${expression} }}` } })
    await rig.get()
    expect(await rig.rendered()).toEqual(['a.sls'])
  },
)

test('a file is impure only for the minions that reach the call', async () => {
  const rig = pillarRig({
    files: { 'top.sls': top('a'), 'a.sls': `v: {{ salt['cmd.shell']('${COUNT}') if grains.db else 0 }}` },
  })
  expect([await rig.get('a', { db: true }), await rig.get('b', { db: false })]).toEqual([{ v: 1 }, { v: 0 }])
  expect([await rig.rendered('c', { db: false }), await rig.rendered('a', { db: true })]).toEqual([[], ['a.sls']])
})

test('pillar_cache does not hide an edit', async () => {
  const source = SOURCES['a command in a template']
  const rig = pillarRig({ ...source, config: { pillar_cache: true } })
  await rig.get()
  rig.write({ 'a.sls': `new_${source.files['a.sls']}` })
  expect(await rig.get()).toEqual({ new_run: 2 })
})

test('with ext_pillar_first, a file renders again only when a key that it reads changes', async () => {
  const rig = pillarRig({
    files: { 'top.sls': top('a'), 'a.sls': "copy: {{ salt['pillar.get']('site') }}", ext: 'site: north' },
    config: { ext_pillar_first: true, ext_pillar: [{ cmd_yaml: 'echo id: %s; cat ROOT/pillar/ext' }] },
  })
  await rig.get('a')
  expect(await rig.rendered('b')).toEqual(['ext_pillar 1 (cmd_yaml)'])
  rig.write({ ext: 'site: south' })
  expect(await rig.get('a')).toEqual({ id: 'a', site: 'south', copy: 'south' })
})

test('a failure is not kept', async () => {
  const rig = pillarRig({ config: { pillar_cache: true, ext_pillar: [{ cmd_yaml: 'cat ROOT/pillar/ext' }] } })
  await expect(rig.get()).rejects.toThrow('ext_pillar 1 (cmd_yaml): the command exited with status 1')
  rig.write({ ext: 'a: 1' })
  expect(await rig.get()).toEqual({ a: 1 })
})

describe('while a source is slow', () => {
  const slow = { pillar_cache: true, ext_pillar: [{ cmd_yaml: `echo %s >> ROOT/runs; ${UNTIL_OPEN}; echo id: %s` }] }

  test('a later request gets nothing that was read before it was made', async () => {
    const rig = pillarRig({
      files: { ext: 'password: old' },
      config: { ext_pillar: [{ cmd_yaml: `cat ROOT/pillar/ext; echo >> ROOT/runs; ${UNTIL_OPEN}` }] },
    })
    const earlier = rig.get()
    await vi.waitUntil(() => rig.lines('runs').length === 1, patiently)
    rig.write({ ext: 'password: new' })
    const later = rig.get()
    await vi.waitUntil(() => rig.lines('runs').length === 2, patiently)
    rig.write({ open: '' })
    expect([await earlier, await later]).toEqual([{ password: 'old' }, { password: 'new' }])
  })

  test('under pillar_cache a second request joins it, and a refresh does not', async () => {
    const rig = pillarRig({ config: slow })
    const answers = [rig.get(), rig.get(), rig.get('web1', {}, { refresh: true })]
    await vi.waitUntil(() => rig.lines('runs').length === 2, patiently)
    rig.write({ open: '' })
    expect(await Promise.all(answers)).toEqual(Array(3).fill({ id: 'web1' }))
    expect(rig.lines('runs')).toHaveLength(2)
  })

  test('deleting the key leaves nothing for its successor', async () => {
    const rig = pillarRig({ config: slow })
    const answer = rig.get()
    await vi.waitUntil(() => rig.lines('runs').length === 1, patiently)
    rig.service.forget('web1')
    rig.write({ open: '' })
    await answer
    await rig.get()
    expect(rig.lines('runs')).toHaveLength(2)
  })

  test('many minions wait at once, and pure renders go on', async () => {
    const a = `{% if grains.slow %}{% do salt['cmd.shell']('echo >> ROOT/runs; ${UNTIL_OPEN}') %}{% endif %}id: {{ grains.id }}`
    const rig = pillarRig({ files: { 'top.sls': top('a'), 'a.sls': a }, queue: ownPool({ threads: 1 }) })
    const ids = Array.from({ length: 20 }, (_, n) => `slow${n}`)
    const waiting = Promise.all(ids.map((id) => rig.get(id, { slow: true })))
    await vi.waitUntil(() => rig.lines('runs').length === 16, patiently)
    expect(await rig.get('quick', { slow: false })).toEqual({ id: 'quick' })
    expect(rig.queue.stats().waiting).toMatchObject({ running: 16, queued: 4, workers: 1 })
    rig.write({ open: '' })
    expect(await waiting).toEqual(ids.map((id) => ({ id })))
  })
})

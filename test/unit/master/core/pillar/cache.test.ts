import { cpSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { toPlain } from '../../../../../shared/data/values/convert.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { ownPool, pillarRig, top } from '../../../../support/pillar.ts'

function fleetRig(setup = {}) {
  const rig = pillarRig(setup)
  cpSync(new URL('../../../../fixtures/fleet/pillar', import.meta.url), rig.folder, { recursive: true })
  return rig
}

const oneFile = (text, setup = {}) =>
  pillarRig({ ...setup, files: { 'top.sls': top('a'), 'a.sls': text, ...setup.files } })

describe('sharing', () => {
  test('a file renders once for each set of values that it reads', async () => {
    const rig = fleetRig()
    expect(await rig.rendered('web1')).toEqual(['top.sls', 'users.sls', 'role.sls', 'host.sls'])
    expect(await rig.rendered('web2', { mem_total: 1 })).toEqual(['host.sls'])
    expect(await rig.rendered('db1', { role: 'db' })).toEqual(['role.sls', 'host.sls'])
    expect(await rig.rendered('web1', { mem_total: 2 })).toEqual([])
    expect(repr(await rig.cached('db1', { role: 'db' }))).toBe(repr(await rig.fresh('db1', { role: 'db' })))
  })

  test('a crowd on a cold cache renders a common file once', async () => {
    const rig = fleetRig({ queue: ownPool() })
    const ids = Array.from({ length: 300 }, (_, n) => `minion${n}`)
    const answers = await Promise.all(
      ids.map((id, n) => rig.service.get(rig.request(id, { role: `role${n % 3}` })).then(({ parts }) => parts)),
    )
    expect(rig.queue.stats().completed).toBe(2 + 3 + 300)
    expect(new Set(answers.map(([users]) => users)).size).toBe(1)
    expect(new Set(answers.map((chunks) => chunks.at(-1).join())).size).toBe(300)
  })

  test('a cached answer needs no worker, even after its files are touched', async () => {
    const rig = oneFile('include: [b]\nd: {a: 1}', { files: { 'b.sls': 'd: {b: 2}' }, queue: ownPool() })
    await rig.get()
    await rig.queue.close()
    utimesSync(join(rig.folder, 'a.sls'), 1, 1)
    expect(await rig.get('web2')).toEqual({ d: { a: 1, b: 2 } })
  })

  test('a value that is overridden is in no chunk', async () => {
    const rig = oneFile('include: [b]\nd: {password: mine}\ns: mine', {
      files: { 'b.sls': 'd: {password: marker}\ns: marker' },
    })
    expect(Buffer.concat((await rig.service.get(rig.request())).parts).includes('marker')).toBe(false)
  })

  test('an id grain that a minion made up is replaced', async () => {
    const rig = oneFile('id: {{ grains.id }}')
    await rig.get('db1')
    expect(await rig.get('web1', { id: 'db1' })).toEqual({ id: 'web1' })
  })

  test('memory stays within its bound, and answers stay right', async () => {
    const rig = oneFile('v: {{ grains.id * 2000 }}', { config: { pillar_cache_megabytes: 0.1 } })
    for (let n = 0; n < 60; n++) expect(await rig.get(`m${n % 30}`)).toEqual({ v: `m${n % 30}`.repeat(2000) })
    const { memory } = rig.service.stats()
    expect(memory.bytes).toBeLessThanOrEqual(memory.maxBytes)
    expect(memory.evictions).toBeGreaterThan(0)
  })

  test('a part larger than the whole cache is still served', async () => {
    const rig = oneFile("v: {{ 'x' * 200000 }}", { config: { pillar_cache_megabytes: 0.1 } })
    for (const { v } of await Promise.all([rig.get('a'), rig.get('b')])) expect(v).toHaveLength(200000)
  })
})

describe('grains', () => {
  test.each([
    ["grains.get('x', 'none')", {}, { x: 'set' }],
    ["'x' in grains", {}, { x: null }],
    ['grains.x | string', { x: 1 }, { x: true }],
    ['grains.x is string', { x: 1 }, { x: '1' }],
    ['grains.x | join', { x: { a: 1, b: 2 } }, { x: { b: 2, a: 1 } }],
    ['grains | length', {}, { x: 1 }],
    ['grains.keys() | join', { x: 1 }, { y: 1 }],
    ["grains.pop('x', 0)", {}, { x: 1 }],
    ['opts.grains.x', { x: 1 }, { x: 2 }],
    ["salt['grains.get']('x:y')", { x: { y: 1 } }, { x: { y: 2 } }],
    ["salt['config.get']('x', 0)", {}, { x: 1 }],
    ["salt['grains.filter_by']({'a': 1, 'b': 2}, grain='x')", { x: 'a' }, { x: 'b' }],
  ])('%s tells minions apart', async (expression, first, second) => {
    const rig = oneFile(`v: {{ ${expression} }}`)
    const before = await rig.get('web1', first)
    expect(await rig.get('web1', second)).toEqual(toPlain(await rig.fresh('web1', second)))
    expect(await rig.get('web1', second)).not.toEqual(before)
    expect(await rig.rendered('web1', first)).toEqual([])
  })

  test('what a template changes in grains, opts or pillar ends with it', async () => {
    const meddle =
      '{% do grains.tags.append(2) %}{% do opts.update(o=1) %}{% do opts.site.append(2) %}{% do pillar.update(p=1) %}'
    const report = "{{ [grains.tags, opts.get('o'), opts.site, pillar.get('p')] | json }}"
    const files = { 'top.sls': top('a', 'b'), 'a.sls': `${meddle}a: ${report}`, 'b.sls': `b: ${report}` }
    const rig = pillarRig({ files, config: { site: [1] } })
    for (const compile of [rig.cached, rig.cached, rig.fresh, rig.fresh])
      expect(toPlain(await compile('web1', { tags: [1] }))).toEqual({
        a: [[1, 2], 1, [1, 2], 1],
        b: [[1], null, [1], null],
      })
  })
})

describe('edits', () => {
  test('an imported file renders again only for the minions that use it', async () => {
    const rig = oneFile("{% import_yaml grains.role ~ '.yaml' as v %}v: {{ v }}", {
      files: { 'web.yaml': '1', 'db.yaml': '2' },
    })
    await Promise.all([rig.get('web1', { role: 'web' }), rig.get('db1', { role: 'db' })])
    rig.write({ 'web.yaml': '3' })
    expect(await rig.rendered('db1', { role: 'db' })).toEqual([])
    const { parts } = await rig.explain('web1', { role: 'web' })
    expect(parts[1]).toMatchObject({
      status: 'rendered',
      why: `${rig.folder}/web.yaml changed`,
      reads: ["grain 'role'"],
    })
    expect(await rig.get('web1', { role: 'web' })).toEqual({ v: 3 })
  })

  test('edits of the same size in quick succession are all seen', async () => {
    const rig = oneFile('')
    for (let n = 100; n < 200; n++) {
      rig.write({ 'a.sls': `v: ${n}` })
      expect(await rig.get()).toEqual({ v: n })
    }
  })

  test('an edit to an old file is seen although its size and modification time are put back', async () => {
    const rig = oneFile('v: 1')
    const path = join(rig.folder, 'a.sls')
    utimesSync(path, 1, 1)
    const { ctimeMs } = statSync(path)
    await vi.waitUntil(() => Date.now() > ctimeMs + 2100, { timeout: 10_000 })
    await rig.get()
    await rig.get()
    rig.write({ 'a.sls': 'v: 2' })
    utimesSync(path, 1, 1)
    expect(await rig.get()).toEqual({ v: 2 })
  })

  test('a request made after an edit does not take a render that began before it', async () => {
    const gate = `import { existsSync, writeFileSync } from 'node:fs'
      export const wait = { name: 'gate.wait', summary: '', params: {}, effect: 'pure', async run() {
        writeFileSync('ROOT/began', '\\n')
        while (!existsSync('ROOT/pillar/open')) await new Promise((resolve) => setTimeout(resolve, 10))
      } }`
    const rig = oneFile("{% do salt['gate.wait']() %}v: old", { states: { '_modules/gate.js': gate } })
    const early = rig.get()
    await vi.waitUntil(() => rig.lines('began').length > 0, { timeout: 60_000 })
    rig.write({ 'a.sls': 'v: new' })
    const late = rig.get()
    rig.write({ open: '' })
    expect([await early, await late, await rig.get()]).toEqual([{ v: 'new' }, { v: 'new' }, { v: 'new' }])
  })

  test('a file that was missing is noticed: an optional import, a wildcard, an earlier root', async () => {
    const rig = pillarRig({
      files: {
        'two/top.sls': top('a', 'd.*'),
        'two/a/init.sls': "{% include 'x' ignore missing %}\na: 1",
        'two/d/e/f.sls': '',
        'one/README': '',
      },
      config: { pillar_roots: { base: ['ROOT/pillar/one', 'ROOT/pillar/two'] } },
    })
    expect(await rig.get()).toEqual({ a: 1 })
    rig.write({ 'two/x': 'x: 1' })
    expect(await rig.get()).toEqual({ a: 1, x: 1 })
    rig.write({ 'two/d/e/g.sls': 'g: 1' })
    expect(await rig.get()).toEqual({ a: 1, x: 1, g: 1 })
    rig.write({ 'one/a.sls': 'a: 2' })
    expect(await rig.get()).toEqual({ a: 2, g: 1 })
  })

  test('a release that is swapped in by a link is seen', async () => {
    const release = (n) => ({ [`r${n}/top.sls`]: top('v*'), [`r${n}/v${n}.sls`]: `v: ${n}` })
    const rig = pillarRig({
      files: { ...release(1), ...release(2) },
      config: { pillar_roots: { base: ['ROOT/current'] } },
    })
    for (const n of [1, 2, 1]) {
      symlinkSync(join(rig.folder, `r${n}`), join(rig.root, 'next'))
      renameSync(join(rig.root, 'next'), join(rig.root, 'current'))
      expect(await rig.get()).toEqual({ v: n })
    }
  })

  test('a link under a wildcard fails the pillar until it leads somewhere', async () => {
    const rig = pillarRig({ files: { 'top.sls': top('d.*'), 'd/a.sls': 'a: 1' }, states: { x: '' } })
    symlinkSync(join(rig.root, 'states/b'), join(rig.folder, 'd/b.sls'))
    await expect(rig.get()).rejects.toThrow(/'d\/b.sls' .* is a link to .* which does not exist/)
    rig.writeStates({ b: 'b: 1' })
    expect(await rig.get()).toEqual({ a: 1, b: 1 })
  })

  test('a new folder under a wildcard root is seen', async () => {
    const files = { 'm/pillar/top.sls': top('a'), 'm/pillar/a.sls': 'v: m' }
    const rig = pillarRig({ files, config: { pillar_roots: { base: ['ROOT/pillar/*/pillar'] } } })
    mkdirSync(join(rig.folder, 'b'))
    expect(await rig.get()).toEqual({ v: 'm' })
    rig.write({ 'b/pillar/a.sls': 'v: b' })
    expect(await rig.get()).toEqual({ v: 'b' })
  })

  test('a custom module counts as read when it is added, edited or removed', async () => {
    const module = (n) =>
      `export const f = { name: 'site.f', summary: '', params: {}, effect: 'pure', run: () => ${n} }`
    const rig = oneFile("v: {{ salt['site.f']() if 'site.f' in salt else 0 }}")
    expect(await rig.get()).toEqual({ v: 0 })
    for (const n of [1, 2]) {
      rig.writeStates({ '_modules/site.js': module(n) })
      expect(await rig.get()).toEqual({ v: n })
    }
    rig.writeStates({ 'unrelated.sls': '' })
    expect(await rig.rendered('web2')).toEqual([])
    rmSync(join(rig.root, 'states/_modules'), { recursive: true })
    expect(await rig.get()).toEqual({ v: 0 })
  })
})

describe('failures', () => {
  test('are not cached, and a crowd shares one', async () => {
    const rig = oneFile('v: {{ nope }}', { queue: ownPool() })
    const results = await Promise.allSettled(Array.from({ length: 50 }, (_, n) => rig.get(`m${n}`)))
    expect(new Set(results.map(({ reason }) => reason?.message))).toEqual(
      new Set([expect.stringContaining('a.sls:1:')]),
    )
    expect(rig.queue.stats().completed).toBe(2)
    expect(await rig.explain()).toMatchObject({
      parts: [{}, { status: 'failed' }],
      error: expect.stringContaining('nope'),
    })
    expect(rig.queue.stats().completed).toBe(3)
    rig.write({ 'a.sls': 'v: 1' })
    expect(await rig.get()).toEqual({ v: 1 })
  })

  test("that come from one minion's grains reach no other", async () => {
    const rig = oneFile('v: {{ grains.role }}')
    const [broken, ...sound] = await Promise.allSettled(
      [{}, { role: 'a' }, { role: 'a' }].map((grains) => rig.get('m', grains)),
    )
    expect(broken.status).toBe('rejected')
    expect(sound.map(({ value }) => value)).toEqual([{ v: 'a' }, { v: 'a' }])
  })
})

test('explain and stats tell what happened, with no values', async () => {
  const rig = oneFile('v: marker {{ grains.role }}')
  await rig.get('web1', { role: 'marker1' })
  const explanation = await rig.explain('web1', { role: 'marker2' })
  expect(explanation).toMatchObject({
    keys: 1,
    parts: [
      { part: "the top file of 'base'", status: 'reused' },
      { file: 'a.sls', why: "the cache had no render for this value of grain 'role'", render_ms: expect.any(Number) },
    ],
  })
  expect(rig.service.stats()).toMatchObject({
    requests: 2,
    hitRate: 0.25,
    slowest: { length: 2 },
    queue: { crashes: 0 },
  })
  expect(JSON.stringify([explanation, rig.service.stats(), rig.logged])).not.toContain('marker')
})

test('targeting sees the same pillar, and decodes a shared key once', async () => {
  const rig = fleetRig()
  const [one, two] = await Promise.all(['web1', 'web2'].map((id) => rig.service.forTargeting(rig.request(id))))
  expect(repr(one)).toBe(repr(await rig.fresh('web1')))
  expect(two.get('users')).toBe(one.get('users'))
  expect([two.size, two.has('host'), two.get('nope')]).toEqual([3, true, undefined])
})

test('targeting sees the environment that a minion last asked for', async () => {
  const files = { 'top.sls': "{{ saltenv }}: {'*': [a]}", 'a.sls': 'env: {{ saltenv }}' }
  const rig = pillarRig({ files, config: { pillar_roots: { __env__: ['ROOT/pillar'] } } })
  const environment = async () => (await rig.service.forTargeting(rig.request())).get('env')
  await rig.get('web1', {}, { pillarenv: 'dev' })
  expect(await environment()).toBe('dev')
  rig.service.forget('web1')
  expect(await environment()).toBe('base')
})

import { rmSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { pillarRig } from '../../../../support/pillar.ts'

const NAMES = ['a', 'b', 'p.c', 'p.d']
const SLS_PATHS = ['a.sls', 'a/init.sls', 'b.sls', 'p/c.sls', 'p/d.sls', 'p/e.sls']
const IDS = ['web1', 'web2', 'db1']

const digit = fc.integer({ min: 0, max: 3 })
const grainName = fc.constantFrom('role', 'site', 'tags')

const expression = fc.oneof(
  digit.map(String),
  grainName.map((name) => `grains.get('${name}')`),
  grainName.map((name) => `'${name}' in grains`),
  grainName.map((name) => `salt['grains.get']('${name}', 0) if grains.get('role') == 'web' else opts.id`),
  grainName.map((name) => `grains.pop('${name}', 0)`),
  fc.constantFrom(
    'grains.id',
    'grains | length',
    "grains.get(grains.get('site', 'role') | string)",
    'opts.saltenv',
    'n | default(0)',
    'shared.value',
    "pillar.get('ext')",
    "[grains.setdefault('site', 'meddled'), pillar.update(ext=9)]",
    '[grains.id, 1]',
  ),
)

const sls = fc
  .record({
    includes: fc.subarray(["'p.*'", 'b', '{a: {key: "x:y", defaults: {n: 1}}}', '{p.d: {defaults: {n: 2}}}'], {
      maxLength: 2,
    }),
    values: fc.dictionary(fc.constantFrom('x', 'y', 'z'), fc.tuple(fc.constantFrom('', 'k', 'y'), expression)),
    perHost: fc.boolean(),
  })
  .map(({ includes, values, perHost }) =>
    [
      "{% import 'shared.jinja' as shared %}",
      `include: [${includes}]`,
      ...Object.entries(values).map(
        ([key, [inner, value]]) => `${key}: ${inner && `\n  ${inner}: `}{{ (${value}) | json }}`,
      ),
      perHost ? "{% include 'hosts/' ~ grains.id ignore missing %}" : '',
    ].join('\n'),
  )

const topFile = fc
  .dictionary(fc.constantFrom('web*', 'G@role:web', 'not G@site:tags', 'I@ext:1'), fc.subarray([...NAMES, 'p.*']))
  .map((targets) => JSON.stringify({ base: { '*': [{ ignore_missing: true }, 'a', 'b'], ...targets } }))

const edit = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constantFrom(...SLS_PATHS), fc.option(sls, { freq: 8 })) },
  fc.tuple(fc.constant('top.sls'), topFile),
  fc.tuple(
    fc.constant('shared.jinja'),
    fc.oneof(digit, fc.constant("grains.get('site')")).map((v) => `{% set value = ${v} %}`),
  ),
  fc.tuple(fc.constantFrom(...IDS.map((id) => `hosts/${id}`)), fc.option(digit.map((n) => `host: ${n}`))),
  fc.tuple(
    fc.constant('ext'),
    digit.map((n) => `ext: ${n}`),
  ),
)

const step = fc.record({
  edits: fc.array(fc.tuple(fc.constantFrom('one', 'two', 'two'), edit), { maxLength: 2 }),
  asking: fc.array(
    fc.tuple(
      fc.constantFrom(...IDS),
      fc.dictionary(grainName, fc.constantFrom('web', 'tags', 1, true, ['web'])),
      fc.record({ saltenv: fc.constantFrom(undefined, 'base') }),
    ),
    { minLength: 1, maxLength: 4 },
  ),
})

const config = fc.record({
  pillar_merge_lists: fc.boolean(),
  pillar_includes_override_sls: fc.boolean(),
  ext_pillar_first: fc.boolean(),
  ext_pillar: fc.constantFrom([], [], [{ cmd_yaml: 'cat ROOT/pillar/two/ext' }]),
  pillar_cache_megabytes: fc.constantFrom(256, 256, 0.02),
  pillar_roots: fc.constant({ base: ['ROOT/pillar/one', 'ROOT/pillar/two'] }),
})

const outcome = (compiling) => compiling.then(repr, (error) => error.message)

test('after any edits to files and grains, the cached answer is what a fresh render gives', async () => {
  const totals = { requests: 0, failures: 0, reused: 0 }
  const firstFiles = fc.tuple(topFile, sls, sls, sls, sls)
  const steps = fc.array(step, { minLength: 15, maxLength: 15 })
  const property = fc.asyncProperty(config, firstFiles, steps, async (config, [top, a, b, c, d], steps) => {
    const tree = {
      'top.sls': top,
      'a/init.sls': a,
      'b.sls': b,
      'p/c.sls': c,
      'p/d.sls': d,
      ext: 'ext: 1',
      'shared.jinja': '{% set value = 0 %}',
    }
    const files = Object.fromEntries(Object.entries(tree).map(([path, text]) => [`two/${path}`, text]))
    const rig = pillarRig({ config, files: { ...files, 'one/README': '' } })
    for (const { edits, asking } of steps) {
      for (const [root, [path, text]] of edits) {
        if (text === null) rmSync(join(rig.folder, root, path), { force: true })
        else rig.write({ [`${root}/${path}`]: text })
      }
      const all = (compile) => Promise.all(asking.map((request) => outcome(compile(...request))))
      expect(await all(rig.cached)).toEqual(await all(rig.fresh))
    }
    const { requests, failures, parts } = rig.service.stats()
    totals.requests += requests
    totals.failures += failures
    totals.reused += parts.reused
  })
  await fc.assert(property, { seed: 62881, numRuns: 10, endOnFailure: true })
  // The comparison means little unless most requests succeed and the cache is in use.
  expect(totals.failures).toBeLessThan(totals.requests / 4)
  expect(totals.reused).toBeGreaterThan(totals.requests)
})

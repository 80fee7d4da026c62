import { join } from 'node:path'
import { expect, test } from 'vitest'
import { syncExtensions } from '../../../../modules/extensions/sync/sync.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { silentLogger } from '../../../../shared/system/log/logger.ts'
import { openExtensions } from '../../../../states/extensions/open.ts'
import { localMinion } from '../../../support/local.ts'
import { writeFiles } from '../../../support/scratch.ts'
import { syncedMinion } from '../../../support/synced.ts'

const returning = (name, expression) => `
import { defineFunction } from 'brine-cm'
export const it = defineFunction({ name: '${name}', summary: '', effect: 'pure', params: {}, run: () => ${expression} })`

test('a TypeScript function has its arguments checked, and imports siblings, _utils and Node', async () => {
  const minion = await syncedMinion({
    states: {
      '_modules/greet.ts': `
        import { basename } from 'node:path'
        import { type Context, defaulted, defineFunction, integer, required, text } from 'brine-cm'
        import { shout } from '../_utils/voice.js'
        import words from './_words.json'
        export const hello = defineFunction({
          name: 'greet.hello', summary: 'Greet.', effect: 'pure',
          params: { who: required(text, 'Whom'), times: defaulted(integer, 1, 'How often') },
          run: ({ who, times }, context: Context) =>
            ({ said: shout(words.hello + basename(who)).repeat(times), by: context.grains.get('id') }),
        })`,
      '_modules/_words.json': '{"hello": "hi "}',
      '_utils/voice.ts': 'export const shout = (words: string): string => words.toUpperCase()',
    },
  })
  expect((await minion.run('greet.hello', ['/home/ann'], { times: 2 })).plain).toEqual({
    said: 'HI ANNHI ANN',
    by: 'web1',
  })
  expect((await minion.run('greet.hello')).value).toContain("argument 'who' of greet.hello is required")
})

test.each([
  ['CommonJS', '_modules/m.js', "module.exports = { f: { name: 'm.f', run: () => require('./_n').n } }"],
  ['a folder', '_modules/m/index.mjs', returning('m.f', "import('../_n.js').then(({ n }) => n)")],
  ['CRLF and a byte-order mark', '_modules/m.ts', `\uFEFF${returning('m.f', '7').replaceAll('\n', '\r\n')}`],
])('loads %s', async (_, path, source) => {
  const minion = await syncedMinion({ states: { [path]: source, '_modules/_n.js': 'exports.n = 7' } })
  expect((await minion.run('m.f')).value).toBe(7)
})

test('overrides one function of a built-in module and leaves the others', async () => {
  const minion = await syncedMinion({ states: { '_modules/test.js': returning('test.ping', "'pong'") } })
  expect((await minion.run('test.ping')).value).toBe('pong')
  expect((await minion.run('test.echo', ['a'])).value).toBe('a')
})

test('a broken override is logged, and the built-in module goes on working', async () => {
  const minion = await syncedMinion({ states: { '_modules/test.js': 'const =' } })
  expect((await minion.run('test.ping')).value).toBe(true)
  expect(minion.logged).toContainEqual(expect.stringContaining('error: cannot load _modules/test.js'))
})

test('a sync makes an edit visible within the same job', async () => {
  const minion = await syncedMinion({ states: { '_modules/m.js': returning('m.f', '1') } })
  const context = await minion.context()
  expect(await context.call('m.f')).toBe(1)
  writeFiles(minion.states, { '_modules/m.js': returning('m.f', '22') })
  await context.agent.syncExtensions(['modules'])
  expect(await context.call('m.f')).toBe(22)
})

test.each([
  ['\nconst = 1', '_modules/bad.js:2: SyntaxError'],
  ['\n\nlet a; let a', '_modules/bad.js:3: SyntaxError'],
  ['\nawait 1', '_modules/bad.js:2: SyntaxError'],
  ['\nnull.x', '_modules/bad.js:2: TypeError'],
  ["\nimport './gone'", "_modules/bad.js:2: Error: Cannot find module './gone'"],
  ["\nimport 'no-such-package'", "_modules/bad.js:2: Error: Cannot find module 'no-such-package'"],
  [returning('other.f', '1'), "_modules/bad.js: 'other.f' must be named 'bad.…'"],
  ["exports.f = { name: 'bad.f', params: {} }", "'bad.f' has no run()"],
  ["exports.f = { name: 'bad.f', params: { a: 1 }, run() {} }", "must declare 'a' with required()"],
  [returning('bad.f', 'missing'), '_modules/bad.js:3: ReferenceError: missing is not defined'],
])('%j fails only calls to it', async (source, message) => {
  const minion = await syncedMinion({ states: { '_modules/bad.js': source, '_modules/ok.js': returning('ok.f', '1') } })
  expect(await minion.run('bad.f')).toMatchObject({ retcode: 1, value: expect.stringContaining(message) })
  expect((await minion.run('ok.f')).value).toBe(1)
})

test('custom grains go over core grains and under static ones, and each broken file is named', async () => {
  const minion = await syncedMinion({
    states: {
      '_grains/a.js': 'export const = ',
      '_grains/c.ts': "\nexport const broken = () => { throw new Error('no rack') }",
      '_grains/b.ts': `
        export const site = async (grains) => ({ site: 'ams', kernel: 'mine', name: grains.get('id'), tier: 'custom' })`,
    },
    grains: { tier: 'static' },
  })
  const { grains } = await minion.context()
  expect(toPlain(grains)).toMatchObject({ site: 'ams', kernel: 'mine', name: 'web1', tier: 'static' })
  expect(minion.logged.join('\n')).toMatch(/_grains\/a.js:1: SyntaxError.*_grains\/c.ts:2: Error: no rack/s)
})

test('external pillars and runners load from _pillar and _runners', async () => {
  const minion = localMinion({
    states: {
      '_pillar/cmdb.js': "export const extPillar = (id, pillar, config) => ({ seen: [id, pillar.get('a'), config] })",
      '_runners/fleet.js': returning('fleet.count', '3'),
    },
  })
  const context = await minion.context()
  const folder = join(minion.root, 'master')
  await syncExtensions(context.files, folder, ['pillar', 'runners'])
  const extensions = openExtensions({ folder, log: silentLogger, context: () => context })
  const cmdb = await extensions.externalPillar('cmdb')
  expect(toPlain(await cmdb('db1', Dict.of({ a: 1 }), 'x', context))).toEqual({ seen: ['db1', 1, 'x'] })
  expect(await extensions.externalPillar('other')).toBeUndefined()
  const [count] = await extensions.runners.load('fleet')
  expect(await count.run({}, context)).toBe(3)
})

import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { float, Tuple } from '../../../../shared/data/values/value.ts'
import { restore, Snapshot } from '../../../../states/cache/snapshot.ts'
import { filesHolding } from '../../../support/leaks.ts'
import { cachingMinion } from './minion.ts'

/** Its runs render the two top files, the SLS and the template; and the pillar file, unless that is empty. */
const managing = (template, more = {}) =>
  cachingMinion({
    'states/top.sls': "base: {'*': [app]}",
    'states/app.sls': '{{ grains.out }}/conf: {file.managed: [source: salt://conf.jinja, template: jinja]}',
    'states/conf.jinja': template,
    ...more,
  })

test('an edit has only the templates that read it rendered again', async () => {
  const minion = managing('{{ grains.role }} {{ pillar.port }}', { 'pillar/data.sls': 'port: 80' })
  const web = { grains: { role: 'web' } }
  expect(await minion.run(web)).toMatchObject({ reused: 0 })
  expect(await minion.run({ grains: { role: 'web', unread: 1 } })).toMatchObject({ reused: 5, all: 5 })
  minion.edit('pillar/data.sls', 'port: 80\nunread: 1')
  expect(await minion.run(web)).toMatchObject({ reused: 4 })
  expect(await minion.run({ grains: { role: 'db' } })).toMatchObject({
    reused: 4,
    seen: { written: { conf: 'db 80' } },
  })
})

test('commands run and messages are logged once each, in order, whether or not the answers have changed', async () => {
  const shell = (line) => `{{ salt['cmd.shell']('${line}', cwd=grains.out) }}`
  const warn = (word) => `{% do salt['log.warning']('${word}') %}`
  const template = warn('a') + shell('echo 1 >>ledger') + warn('b') + shell('echo 2 >>ledger; cat ../fact') + warn('c')
  const minion = managing(template + shell('echo 3 >>ledger'))
  for (const [fact, reused] of [
    ['up', 0],
    ['up', 4],
    ['down', 3],
    ['down', 4],
  ]) {
    minion.edit('fact', fact)
    const logged = ['warning: a', 'warning: b', 'warning: c']
    expect(await minion.run()).toMatchObject({ reused, seen: { logged, written: { conf: fact, ledger: '1\n2\n3\n' } } })
  }
})

test('a command is not run once an earlier answer shows that the template would not reach it', async () => {
  const minion = managing("{% if grains.armed %}{{ salt['cmd.run']('touch ' ~ grains.out ~ '/fired') }}{% endif %}")
  expect((await minion.run({ grains: { armed: true } })).seen.written).toHaveProperty('fired')
  expect((await minion.run({ grains: { armed: false } })).seen.written).not.toHaveProperty('fired')
})

test.for([
  '{{ 40 | random_str }}',
  '{{ range(1000) | random }}',
  "{{ salt['random.get_str'](40) }}",
  "{{ 'now' | strftime('%Y') }}",
  "{{ salt['slsutil.renderer'](string='a: {{ 40 | random_str }}') }}",
  "{{ salt['pillar.get']('a', pillarenv='base') }}",
])('%s is never reused', async (template) => {
  const minion = managing(template)
  await minion.run()
  const { reused, all, seen } = await minion.run()
  expect([all - reused > 0, seen.retcode]).toEqual([true, 0])
})

test('a custom module that takes the name of a built-in function is called, and so is each edit of it', async () => {
  const minion = managing("{{ salt['test.conf_test']() }}")
  expect((await minion.run()).seen.written.conf).toBe('unconfigured')
  // The built-in function calls this one.
  for (const answer of ['first', 'second']) {
    const definition = `{ name: 'config.option', summary: '', effect: 'pure', params: { all: rest('') }, run: () => '${answer}' }`
    minion.edit('states/_modules/config.js', `import { rest } from 'brine-cm'\nexport const option = ${definition}`)
    expect((await minion.run()).seen.written.conf).toBe(answer)
  }
})

test('what a template changes in pillar reaches the next one in every run', async () => {
  const minion = managing("{{ salt['pillar.get']('app:hosts') | join(',') }}", {
    'pillar/data.sls': 'app: {hosts: [a]}',
    'states/top.sls': "{% do salt['pillar.get']('app:hosts').append('b') %}base: {'*': [app]}",
  })
  await minion.run()
  expect(await minion.run()).toMatchObject({ reused: 4, all: 5, seen: { written: { conf: 'a,b' } } })
})

test('what a filter made of a secret is masked when the render is reused, even if it was no secret before', async () => {
  const minion = managing('{{ pillar.motto | upper }}\n', { 'pillar/data.sls': 'motto: correct-horse' })
  const job = { named: { test: true } }
  minion.edit('states/app.sls', '{{ pillar.motto | upper }}: test.nop')
  expect((await minion.run(job)).seen.result).toContain('CORRECT-HORSE')
  const { seen, reused, all } = await minion.run({ ...job, options: { secret_keys: ['motto'] } })
  expect([reused, all]).toEqual([4, 4])
  expect(seen.result).not.toContain('CORRECT-HORSE')
})

test('a fault in reused output is placed at the line of the macro that wrote it', async () => {
  const minion = managing('', {
    'states/app.sls': "{% from 'lib.jinja' import state %}\n{{ state() }}",
    'states/lib.jinja': '{% macro state() %}\n\nbroken:\n  test.nop: 3\n{% endmacro %}',
  })
  const [first, second] = [await minion.run(), await minion.run()]
  expect(first.seen.result).toContain('lib.jinja:4')
  expect(second).toEqual({ seen: first.seen, reused: 3, all: 3 })
})

test('the cache is private and encrypted, and an unchanged run does not write it', async () => {
  const minion = managing('{{ pillar.word | length }}', { 'pillar/data.sls': "word: {{ 'correct' }}-horse" })
  await minion.run()
  expect(filesHolding('correct-horse', minion.root)).toEqual([])
  for (const path of [minion.cache, minion.key]) expect(statSync(path).mode & 0o777).toBe(0o600)
  await minion.run()
  const before = readFileSync(minion.cache)
  await minion.run()
  // Midnight may come between two runs, but not between each of three.
  const after = readFileSync(minion.cache)
  await minion.run()
  expect(after.equals(before) || after.equals(readFileSync(minion.cache))).toBe(true)
})

test.for([
  ['an empty cache', ({ cache }) => truncateSync(cache, 0)],
  ['a cache that was cut short', ({ cache }) => truncateSync(cache, 200)],
  ['a lost key', ({ key }) => rmSync(key)],
  ['a damaged key', ({ key }) => writeFileSync(key, 'zz')],
])('%s is rebuilt without a word', async ([, damage]) => {
  const minion = managing('text')
  const { seen } = await minion.run()
  damage(minion)
  expect(await minion.run()).toMatchObject({ seen, reused: 0 })
  expect(await minion.run()).toMatchObject({ seen, reused: 4 })
})

test('a cache that cannot be written fails no run', async () => {
  const minion = managing('text')
  await minion.run()
  rmSync(dirname(minion.cache), { recursive: true })
  writeFileSync(dirname(minion.cache), '')
  const { seen } = await minion.run({ fun: 'state.show_top' })
  expect(seen).toMatchObject({ retcode: 0, logged: [expect.stringMatching(/^info: cannot keep what this job/)] })
})

test('a snapshot keeps every type, and which lists are one', () => {
  const list = [1]
  const scalars = [float(1), float(-0), 0.5, Number.NaN, -Infinity, 2n ** 70n, '\ufeff\ud800', Uint8Array.of(255), null]
  const value = [list, new Dict([[new Tuple([1, 'a']), list]]), [1], ...scalars]
  const copy = restore(new Snapshot(value).text)
  const snapshot = new Snapshot(value.slice(0, 3))
  expect(copy).toEqual(value)
  expect([copy[1].values()[0] === copy[0], copy[2] === copy[0], snapshot.isCurrent()]).toEqual([true, false, true])
  list[0] = 2
  expect(snapshot.isCurrent()).toBe(false)
})

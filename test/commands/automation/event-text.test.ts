import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { signedIn } from '../../support/peer.ts'
import { scratch } from '../../support/scratch.ts'
import { fire, listen } from './listener.ts'

const TEXTS = [
  'plain',
  'a", runas: "root',
  "a', runas: 'root",
  'a, b], kwarg: {runas: root}, x: [c',
  'x\nadded:\n  runner.event.send:\n    - tag: added\n',
  '\n  lines\r\n\u2028with: space ',
  'runas=root',
  '{__kwarg__: true, runas: root}',
  '"quoted" # comment',
  '*alias',
  'it\'s "both" \\',
  '{{ 6 * 7 }}',
]

/** Each must give the job the text as its one argument, with `before` and `after` around it. */
const FORMS: Record<string, [template: string, before?: string, after?: string]> = {
  bare: ['- arg: [{{ data.text }}]'],
  double: ['- arg: ["{{ data.text }}"]'],
  single: ["- arg: ['{{ data.text }}']"],
  within: ['- arg:\n      - say {{ data.text }} now', 'say ', ' now'],
  words: ['- arg: {{ data.text }}'],
  json: ['- arg: [{{ data.text | json }}]'],
  tojson: ['- arg: {{ [data.text] | tojson }}'],
  yaml: ['- arg:\n      {{ [data.text] | yaml(False) | indent(6) }}'],
  list: ['- arg: {{ [data.text] }}'],
  filtered: ["- arg: [\"{{ (data.text ~ '!') | replace('!', '') }}\"]"],
  block: ['- arg:\n      - |-\n        {{ data.text | indent(8) }}'],
  macro: ['{% macro m(t) %}- arg:\n  - "{{ t }}"{% endmacro %}{{ m(data.text) | indent(4) }}'],
  loaded: ['{% load_yaml as d %}t: "{{ data.text }}"{% endload %}- arg: [{{ d.t | json }}]'],
  chosen: ["{{ '- tgt_type: list' if data.text else '' }}\n    - arg: [{{ data.text }}]"],
  keyword: ['- arg: ["text={{ data.text }}"]'],
  args: ['- args:\n      - text: {{ data.text }}'],
}

test('however a reaction prints the text of an event, that stays one value', async () => {
  const forms = Object.entries(FORMS)
  const { fleet, master } = await startFleet({
    master: { reactor_rate_limit: 0, reactor: [{ note: forms.map(([name]) => `salt://${name}.sls`) }] },
    states: Object.fromEntries(
      forms.map(([name, [template]]) => [
        `${name}.sls`,
        `a:\n  local.form.${name}:\n    - tgt: web1\n    ${template}\n`,
      ]),
    ),
  })
  await signedIn(fleet.port, 'web1')
  for (const text of TEXTS) await fire(master, 'note', { text })
  const jobs = () => master.client.ask('jobs', { limit: 1000 })
  await until(
    'every reaction',
    async () => master.log.includes('failed') || (await jobs()).length >= TEXTS.length * forms.length,
  )
  expect(master.log).not.toMatch(/failed/)
  const calls = (await jobs()).reverse().map(({ fun, args }) => {
    const { positional, named } = decodeArguments(args)
    return [fun, toPlain([...positional]), toPlain(named)]
  })
  expect(calls).toEqual(
    TEXTS.flatMap((text) =>
      forms.map(([name, [, before = '', after = '']]) =>
        ['keyword', 'args'].includes(name)
          ? [`form.${name}`, [], { text }]
          : [`form.${name}`, [before + text + after], {}],
      ),
    ),
  )
})

test('nor does it become a keyword, or several words, in the arg of salt.execute or salt.function', async () => {
  const arg = (source: string) => `[{{ ${source}.text | json }}, own=1]`
  const { master } = await startFleet({
    master: { timeout: 0.01, reactor: [{ note: 'salt://react.sls' }] },
    states: {
      'react.sls': `
a: {runner.salt.execute: [args: {tgt: gone, fun: form.named, arg: ${arg('data')}}]}
b: {runner.salt.execute: [arg: [gone, form.positional, ${arg('data')}]]}
c: {runner.state.orch: [mods: orch, pillar: {text: {{ data.text | json }}}]}`,
      'orch.sls': `
form.function: {salt.function: [tgt: gone, arg: ${arg('pillar')}]}
words: {salt: [function, name: form.words, tgt: gone, arg: "{{ pillar.text }} own=1"]}
salt.execute: {salt.runner: [arg: [gone, form.runner], kwarg: {arg: ${arg('pillar')}}]}`,
    },
  })
  await master.client.ask('addKey', { id: 'gone', state: 'accepted', publicKey: new Uint8Array(32) })
  const texts = ['runas=root', 'two words', { __kwarg__: true, runas: 'root' }, { __positional__: 'x' }]
  for (const text of texts) await fire(master, 'note', { text })
  const jobs = async () =>
    (await master.client.ask('jobs', { limit: 1000 })).filter(({ fun }) => fun.startsWith('form.'))
  await until('every job', async () => (await jobs()).length === texts.length * 5)
  const calls = (await jobs()).map(({ fun, args }) => {
    const { positional, named } = decodeArguments(args)
    expect([positional.length, toPlain(named)], fun).toEqual([1, { own: 1 }])
    return [fun, toPlain(positional[0])]
  })
  for (const form of ['named', 'positional', 'function', 'runner'])
    for (const text of texts) expect(calls).toContainEqual([`form.${form}`, text])
})

test('so it does in a JSON file', async () => {
  const { master } = await startFleet({
    master: { reactor: [{ note: 'salt://json.sls' }] },
    states: {
      'json.sls':
        '#!jinja|json\n{"a": {"runner.event.send": [{"tag": "out"}, {"data": {"a": "{{ data.text }}", "b": {{ data.text | json }}}}]}}',
    },
  })
  const out = await listen(master, 'out')
  const text = 'x", "added": "y'
  await fire(master, 'note', { text })
  expect((await out.first(1))[0].data).toEqual({
    a: text,
    b: text,
    _id: expect.any(Number),
    _stamp: expect.any(String),
  })
})

test('it adds no state to an orchestration that is passed it, and calls no slot', async () => {
  const proof = join(scratch(), 'proof')
  const { master } = await startFleet({
    master: { reactor: [{ note: 'salt://react.sls' }] },
    states: {
      'react.sls': 'a: {runner.state.orch: [mods: orch, pillar: {text: {{ data.text | json }}}]}',
      'orch.sls': 'say:\n  test.show_notification:\n    - text: "{{ pillar.text }}"\n',
    },
  })
  const ends = await listen(master, 'salt/run/*/ret')
  const text = `x"\nadded:\n  cmd.run:\n    - name: "touch ${proof}`
  await fire(master, 'note', { text: `__slot__:salt:cmd.run("touch ${proof}")` })
  await fire(master, 'note', { text })
  const [{ data }] = await ends.first(1)
  expect(Object.values(Object.values(data.return.data)[0])).toMatchObject([{ comment: text, result: true }])
  expect(json(await master.run('reactor.history', 'failed=True', '--out=json'))).toMatchObject([
    { errors: [expect.stringContaining('__slot__')] },
  ])
  expect(existsSync(proof)).toBe(false)
})

import { existsSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'
import { minionWith } from '../tree.ts'

async function lint(sls, states = {}, args = [], config = {}) {
  const { plain, retcode } = await minionWith(sls, { states, config }).run('state.lint', args)
  const headlines = (messages = []) => messages.map((message) => message.split('\n')[0])
  return { retcode, summary: plain.summary, errors: headlines(plain.errors), warnings: headlines(plain.warnings) }
}

test('a sound tree passes, and nothing is applied', async () => {
  const file = join(scratch(), 'made')
  expect(await lint(`x: {cmd.run: [name: touch ${file}, unless: touch ${file}]}`, { 'b.sls': 'z: test.nop' })).toEqual({
    retcode: 0,
    summary: 'Checked 2 states in 2 SLS files: no errors, no warnings.',
    errors: [],
    warnings: [],
  })
  expect(existsSync(file)).toBe(false)
})

test('every fault is found in one pass, in the order of the files', async () => {
  const sls = `typo: cmd.rum
foreign: zpool.present
typed:
  test.show_notification:
    - text: [1]
    - retry: {attempts: many}
dangling:
  test.nop:
    - require:
      - test: typd
      - pkg: typed
      - test: elsewhere
call: {module.run: [test.ecko: []]}
guard: {test.nop: [unless: [fun: test.pong]]}`
  const states = {
    'b.sls': 'elsewhere: {test.nop: [require: [loop]]}\nloop: {test.nop: [require: [elsewhere]]}',
    'c.sls': '\n{{ nope }}',
  }
  const { errors, retcode } = await lint(sls, states)
  expect(errors).toEqual([
    "a.sls:1: 'cmd.rum' is not available. Did you mean 'cmd.run'?",
    "a.sls:2: Brine does not support Salt's state 'zpool.present' yet.",
    "a.sls:5: argument 'text' of test.show_notification must be text (got list)",
    expect.stringMatching(/^a.sls:6: argument 'retry'/),
    "a.sls:10: 'require' matches no state with 'test: typd'. Did you mean 'typed'?",
    "a.sls:11: 'require' matches no state with 'pkg: typed'. Did you mean 'test: typed'?",
    "a.sls:12: 'require' matches no state with 'test: elsewhere'. SLS 'b' has it, as ID 'elsewhere'.",
    expect.stringMatching(/^a.sls:13: .*Did you mean 'test.echo'/),
    expect.stringMatching(/^a.sls:14: .*Did you mean 'test.ping'/),
    'b.sls:1: Recursive requisite found: elsewhere -> loop -> elsewhere',
    expect.stringMatching(/^c.sls:2: .*nope/),
  ])
  expect(retcode).toBe(1)
})

test('what Salt passes over in silence is a warning, told once for a loop', async () => {
  const sls = `{% for n in range(3) %}
s{{ n }}: {test.succeed_with_changes: [coment: x]}
{% endfor %}
x:
  test.nop:
    - require: [s0]
    - require: [s1]
    - watch_in: [gone]
    - source: salt://files/gone`
  const { warnings, retcode } = await lint(sls)
  expect(warnings).toEqual([
    "a.sls:2: test.succeed_with_changes has no argument 'coment'. Did you mean 'comment'?",
    "a.sls:7: this 'require' replaces the one before it; put their items in one list",
    expect.stringMatching(/^a.sls:8: 'watch_in' matches no state with 'gone'/),
    'a.sls:9: the tree has no such source',
  ])
  expect(retcode).toBe(0)
  expect((await lint(sls, {}, [], { strict_arguments: true })).retcode).toBe(1)
})

test('an SLS outside the highstate may lean on another, unless it is checked by name', async () => {
  const states = { 'b.sls': 'b: {test.nop: [require: [a], watch_in: [test: c]]}', 'c.sls': 'c: test.nop' }
  expect((await lint('a: test.nop', states)).errors).toEqual([])
  expect((await lint('a: test.nop', states, ['b'])).errors).toHaveLength(2)
  expect((await lint('a: test.nop', states, ['a,b,c'])).errors).toEqual([])
})

test('a file that fails to render does not make its states seem missing', async () => {
  const { errors } = await lint('include: [b]\na: {test.nop: [require: [b]]}', { 'b.sls': 'b: {{ nope }}' })
  expect(errors).toEqual([expect.stringMatching(/^b.sls:1: /)])
})

test("the top file is checked for other minions' targets too", async () => {
  const { errors } = await lint('a: test.nop', { 'top.sls': "base:\n  'db*':\n    - postgres\n  'web* and': [a]" })
  expect(errors).toEqual([
    "top.sls:3: No matching sls found for 'postgres' in env 'base'",
    expect.stringMatching(/^top.sls:4: /),
  ])
})

test('an empty tree does not pass for a sound one', async () => {
  expect((await localMinion().run('state.lint')).retcode).toBe(1)
})

test('a fault that recurs is told once, with its other places', async () => {
  const { plain } = await minionWith('x: zpool.present\nz: zpool.present').run('state.lint')
  expect(plain.errors).toEqual([
    "a.sls:1: Brine does not support Salt's state 'zpool.present' yet.\n  1 | x: zpool.present\n      ^\n  also at a.sls:2",
  ])
})

test('an unused file of data is set aside, but not one of broken states', async () => {
  const states = {
    'sample/pillar.sls': 'nginx: {pkg: {name: nginx}, ports: [80]}',
    'b.sls': 'b: {cmd.run: {name: ls}}',
  }
  const { plain } = await minionWith('a: test.nop', { states }).run('state.lint')
  expect(plain).toMatchObject({
    skipped_as_data: ['sample/pillar.sls'],
    errors: [expect.stringContaining('b.sls:1: ')],
  })
})

test('the templates of managed files are rendered, and nothing is written', async () => {
  const folder = scratch()
  const sls = `${folder}/sound: {file.managed: [source: 'salt://t/sound', template: jinja, context: {port: 1}, user: later]}
${folder}/typo: {file.managed: [source: 'salt://t/typo', template: jinja, context: {port: 1}]}
${folder}/inline: {file.managed: [contents: "{{ '{{ 1 + }}' }}", template: jinja]}
${folder}/mako: {file.managed: [source: 'salt://t/sound', template: mako]}
${folder}/many: {file.recurse: [source: 'salt://many', template: jinja, exclude_pat: '*.raw']}`
  const states = {
    't/sound': '{{ port }} {{ name }}',
    't/typo': '\n{{ prot }}',
    'many/a': '{{ first }}',
    'many/b': '{{ second }}',
    'many/c.raw': '{{',
  }
  expect((await lint(sls, states)).errors).toEqual([
    expect.stringMatching(/^a.sls:3: line 1 of the contents: /),
    expect.stringMatching(/^a.sls:4: .*'mako'/),
    expect.stringMatching(/^many\/a:1: 'first' is undefined/),
    expect.stringMatching(/^many\/b:1: 'second' is undefined/),
    expect.stringMatching(/^t\/typo:2: 'prot' is undefined/),
  ])
  expect(readdirSync(folder)).toEqual([])
})

test('a template is checked although its target cannot be looked at', async () => {
  const loop = join(scratch(), 'loop')
  symlinkSync(loop, loop)
  const sls = `${loop}/file: {file.managed: [source: salt://t, template: jinja]}`
  expect(await lint(sls, { t: '{{ 1 }}' })).toMatchObject({ retcode: 0, errors: [], warnings: [] })
})

test('a template that fails on what earlier states may supply is only a warning', async () => {
  const sls = "/x: {file.managed: [source: 'salt://t', template: jinja]}"
  const { retcode, warnings } = await lint(sls, { t: "{{ salt['cmd.run']('installed-later --version') }}" })
  expect([retcode, warnings]).toEqual([0, [expect.stringMatching(/^t:1: cannot run/)]])
})

test('so is one whose variables come from a slot or an accumulator', async () => {
  const sls = `/x: {file.managed: [source: 'salt://x', template: jinja]}
lines: {file.accumulated: [filename: /x, text: a, require_in: [file: /x]]}
/y: {file.managed: [source: 'salt://y', template: jinja, context: {all: '__slot__:salt:grains.items()'}]}`
  const { retcode, warnings } = await lint(sls, { x: '{{ accumulator.lines }}', y: '{{ all.os }}' })
  expect([retcode, warnings]).toEqual([0, [expect.stringMatching(/^x:1: /), expect.stringMatching(/^y:1: /)]])
})

test('every call of a missing function is named, also in branches that this minion does not take', async () => {
  const states = {
    'map.jinja': "{# salt['in.comment']() #}\n{% if false %}{{ salt.zpool.list() }}{{ salt.test.ping() }}{% endif %}",
  }
  const sls = "{% import 'map.jinja' as map %}\n{{ salt['test.ecko']('a') }}\n{{ salt['nosuch.thing']() }}"
  expect(await lint(sls, states)).toMatchObject({
    errors: ["a.sls:2: 'test.ecko' is not available. Did you mean 'test.echo'?"],
    warnings: [
      expect.stringMatching(/^a.sls:3: 'nosuch.thing' is not available/),
      expect.stringMatching(/^map.jinja:2: 'zpool.list' is not available/),
    ],
  })
})

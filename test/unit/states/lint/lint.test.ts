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
    "a.sls:2: Brine does not support Salt's state 'zpool.present' by itself: install Salt, or set salt_python to a Python that has it.",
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
    "a.sls:1: Brine does not support Salt's state 'zpool.present' by itself: install Salt, or set salt_python to a Python that has it.\n  1 | x: zpool.present\n      ^\n  also at a.sls:2",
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

test('orchestrations, reactions and pillar under a root are not taken for states', async () => {
  const states = {
    'orch/deploy.sls': 'web:\n  salt.state:\n    - tgt: {{ pillar.target }}\n    - highstate: True',
    'orch/steps.sls': 'sync: {salt.runner: [name: saltutil.sync_all]}',
    'orch/all.sls': 'include: [.steps]',
    'events/start.sls': "apply:\n  local.state.apply:\n    - tgt: {{ data['id'] }}",
    'reactor/built.sls': "{{ data['id'] | yaml }}",
    'pillar/users.sls': 'include: [groups]\nusers: {{ missing }}',
    'site/top.sls': "base: {'*': [web]}",
    'site/web.sls': 'include: [common]\nport: 80',
  }
  const { plain, retcode } = await minionWith('a: test.nop', { states }).run('state.lint')
  expect([retcode, plain]).toEqual([
    0,
    {
      skipped_as_data: ['pillar/users.sls', 'site/top.sls', 'site/web.sls'],
      skipped_as_run_by_the_master: [
        'events/start.sls',
        'orch/all.sls',
        'orch/deploy.sls',
        'orch/steps.sls',
        'reactor/built.sls',
      ],
      summary: 'Checked 1 state in 1 SLS file: no errors, no warnings.',
    },
  ])
})

test('an orchestration that the top file assigns is still an error', async () => {
  expect((await lint('x: {salt.state: [tgt: web]}')).errors).toEqual([
    expect.stringContaining('only in an orchestration'),
  ])
})

test.each(['\n', '\r\n'])("states in branches for other minions' grains are checked too (%j)", async (lineEnd) => {
  const sls = `{% if grains.id == 'other' %}
pool: zpool.present
long:
  rabbitmq_user:
  - present
extension:
  acme_widget.tuned:
    - level: 3
call:
  module.run:
    - zfs.mount:
    - onlyif:
      - fun: zfs.exists
/etc/x:
  file.managed:
    - source: s3://bucket/x
    - contents: |
        example:
          zpool.absent
    - context:
        hosts:
          example.com:
            - port: 80
short: {zfs.volume_present: [size: 1]}
{% endif %}
{% load_yaml as sites %}
sites:
  example.org:
    - port: 80
{% endload %}`
  const { retcode, warnings } = await lint(sls.replaceAll('\n', lineEnd))
  const named = ['2: .*zpool.present', '4: .*rabbitmq_user.present', '7: .*acme_widget.tuned', '11: .*zfs.mount']
  named.push('13: .*zfs.exists', '16: .*s3://', '24: .*zfs.volume_present')
  expect([retcode, warnings]).toEqual([0, named.map((pattern) => expect.stringMatching(`^a.sls:${pattern}`))])
})

test('a system with no back end for packages or services is an error', async () => {
  const grains = { os_family: 'Gentoo', init: 'openrc' }
  expect((await lint('vim: pkg.installed\nsshd: service.running', {}, [], { grains })).errors).toEqual([
    expect.stringMatching(/^a.sls:1: .*nothing for Gentoo/),
    expect.stringMatching(/^a.sls:2: .*nothing for openrc/),
  ])
})

test('the functions of schedules and the mine, and the kinds of beacons, must exist', async () => {
  const config = {
    schedule: {
      scrub: { function: 'zpool.scrub', hours: 1 },
      fine: { function: 'test.ping', hours: 1 },
      told: { function: 'test.ping', hours: 1, returner: 'slack' },
    },
    mine_functions: {
      'zfs.list': [],
      addresses: [{ mine_function: 'network.ip_addrs' }],
      pools: { mine_function: 'zpool.list' },
    },
    beacons: { load: [], second: [{ beacon_module: 'load' }], glxinfo: [] },
  }
  const sls = 'job: {schedule.present: [function: zfs.snapshot, hours: 1]}\nadb: beacon.present'
  expect((await lint(sls, {}, [], config)).errors).toEqual(
    [
      "^schedule:scrub: 'zpool.scrub'",
      "^schedule:told: .*returner 'slack'",
      "^mine_functions:zfs.list: 'zfs.list'",
      "^mine_functions:pools: 'zpool.list'",
      '^beacons:glxinfo: ',
      "^a.sls:1: 'zfs.snapshot'",
      '^a.sls:2: .*beacon',
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})

test('the arguments of module.run must suit its function, and a source must be one that can be fetched', async () => {
  const sls = `listed: {module.run: [test.echo: [txet: a]]}
named: {module.wait: [name: test.echo]}
sound: {module.run: [test.echo: [text: a]]}
/x: {file.managed: [source: ['salt://a.sls', 's3://bucket/x']]}`
  expect((await lint(sls)).errors).toEqual([
    expect.stringMatching(/^a.sls:1: .*'text'/),
    expect.stringMatching(/^a.sls:2: .*'text'/),
    'a.sls:4: Brine does not support s3:// sources',
  ])
})

test('a pillar that fails does not keep the tree from being checked', async () => {
  const pillar = { 'top.sls': "base: {'*': [broken]}", 'broken.sls': 'a: {{ nope }}' }
  const states = { 'b.sls': 'b: {{ pillar.a }}\nc: zpool.absent' }
  const { plain, retcode } = await minionWith('x: zpool.present', { pillar, states }).run('state.lint')
  expect(retcode).toBe(5)
  expect(plain.errors).toEqual([
    expect.stringContaining('Pillar failed'),
    expect.stringMatching(/^a.sls:1: .*zpool.present/),
  ])
  expect(plain.warnings).toEqual([
    expect.stringMatching(/^b.sls:1: /),
    expect.stringMatching(/^b.sls:2: .*zpool.absent/),
  ])
})

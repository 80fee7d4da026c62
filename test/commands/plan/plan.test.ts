import { existsSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { shareApiFleet } from '../../support/api.ts'
import { json } from '../../support/fleet.ts'
import { checkout, kinds, plan } from '../../support/plan.ts'
import { scratch } from '../../support/scratch.ts'

const NGINX = `
nginx-conf:
  file.managed:
    - name: /etc/nginx/nginx.conf
    - source: salt://nginx/nginx.conf
    - template: jinja
nginx:
  service.running:
    - watch:
      - file: nginx-conf
smoke-test:
  cmd.run:
    - name: curl localhost
    - onchanges:
      - service: nginx
unrelated:
  user.present:
    - watch:
      - file: nginx-conf
`
const CONF = 'server_name {{ grains.id }};\nworkers {{ pillar.nginx.workers }};\nauth {{ pillar.nginx.password }};\n'
const DB = 'db-conf:\n  file.managed:\n    - name: /etc/db.conf\n    - source: salt://db/db.conf\n'
const PILLAR = 'nginx:\n  workers: 2\n  password: old-Secret-4711\n'
const TREE = {
  'states/top.sls': "base:\n  '*': [common]\n  'G@role:web': [nginx]\n  'db*': [db]\n",
  'states/common.sls': 'motd:\n  file.managed:\n    - name: /etc/motd\n    - contents: {{ grains.id }}\n',
  'states/nginx/init.sls': NGINX,
  'states/nginx/nginx.conf': CONF,
  'states/db/init.sls': DB,
  'states/db/db.conf': 'port 5432\n',
  'pillar/top.sls': "base:\n  'web*': [web]\n  'db*': [db]\n",
  'pillar/web.sls': PILLAR,
  'pillar/db.sls': 'db: {size: 1}\nother: 1\n',
}
const WEB = ['web1', 'web2']
const MORE_WORKERS = { 'pillar/web.sls': PILLAR.replace('2', '8') }

const within = (folder: string) =>
  Object.fromEntries(
    Object.entries(TREE).flatMap(([path, text]) =>
      path.startsWith(folder) ? [[path.slice(folder.length), text]] : [],
    ),
  )
const shared = shareApiFleet(
  { ci: [{ '@runner': ['state.plan'] }], lead: [{ '@runner': ['state.plan'] }, 'plan.compare'], other: ['test.ping'] },
  {
    states: within('states/'),
    pillar: within('pillar/'),
    minions: { web1: { grains: { role: 'web' } }, web2: { grains: { role: 'web' } }, db1: {} },
  },
)

/** The plan for `edits`, made on top of `given`. */
function planOf(edits, given = {}, args = {}) {
  return plan(shared.master, { from: checkout(TREE, given), to: checkout(TREE, { ...given, ...edits }), ...args })
}

const statesOf = (result) => result.changed[0].states

describe('what changes', () => {
  test('minions with the same difference are one group, which follows watch and onchanges', async () => {
    const result = await planOf(MORE_WORKERS)
    expect(result).toMatchObject({ unchanged: ['db1'], broken: [], unknown: [], status: 0 })
    const head = (id, fun, name, change) => ({ id, function: fun, name, sls: 'nginx', change })
    const diff = `@@ -1,3 +1,3 @@\n server_name web1;\n-workers 2;\n+workers 8;\n auth ${MASK};\n`
    expect(result.changed).toEqual([
      {
        minions: WEB,
        states: [
          {
            ...head('nginx-conf', 'file.managed', '/etc/nginx/nginx.conf', 'changed'),
            files: [{ path: '/etc/nginx/nginx.conf', change: 'changed', diff }],
          },
          {
            ...head('nginx', 'service.running', 'nginx', 'triggered'),
            reaction: 'restarts',
            triggered_by: ['nginx-conf'],
          },
          {
            ...head('smoke-test', 'cmd.run', 'curl localhost', 'triggered'),
            reaction: 'runs',
            triggered_by: ['nginx'],
          },
        ],
      },
    ])
    expect(result.text).toContain('2 hosts: /etc/nginx/nginx.conf changes, nginx restarts and smoke-test runs\n')
    expect(result.text).toMatch(/: 2 changed; 1 unchanged\n$/)
  })

  test('minions whose changed lines differ are apart, and tgt narrows the fleet', async () => {
    const edits = { 'states/nginx/nginx.conf': `${CONF}log {{ grains.id }};\n` }
    expect((await planOf(edits)).changed.map(({ minions }) => minions)).toEqual([['web1'], ['web2']])
    expect(kinds(await planOf(edits, {}, { tgt: '*1' }))).toEqual({ changed: ['web1'], unchanged: ['db1'] })
    expect((await planOf(edits, {}, { tgt: 'none*' })).status).toBe(2)
  })

  test('comments, line endings and unread pillar change nothing, and what is untouched renders once', async () => {
    const same = await planOf({})
    const result = await planOf({
      'states/db/init.sls': `\ufeff# a note\n${DB}`.replaceAll('\n', '\r\n'),
      'pillar/db.sls': 'x: 1',
    })
    expect(kinds(result)).toEqual({ unchanged: ['db1', ...WEB] })
    // The top files, `nginx` and `db` once for all, and `common` for each minion.
    expect(same.work).toMatchObject({ pillar_renders: 3, sls_renders: 6 })
    expect(result.work).toMatchObject({ pillar_renders: 4, sls_renders: 7, compiles: same.work.compiles + 1 })
  })

  test('a new state renumbers no other; arguments, removals and moves are each told', async () => {
    const added = await planOf({ 'states/db/init.sls': `first:\n  pkg.installed:\n    - version: 2\n${DB}` })
    expect(statesOf(added)).toMatchObject([{ id: 'first', change: 'added', arguments: { version: { new: 2 } } }])
    const [a, b] = ['a:\n  cmd.run:\n    - name: one\n', 'b:\n  test.nop\n']
    const given = { 'states/db/init.sls': a + b + DB }
    const edited = await planOf({ 'states/db/init.sls': `${a.replace('one', 'two') + DB}    - mode: 600\n` }, given)
    expect(statesOf(edited)).toMatchObject([
      { id: 'a', change: 'changed', arguments: { name: { old: 'one', new: 'two' } } },
      { id: 'db-conf', change: 'changed', arguments: { mode: { new: 600 } } },
      { id: 'b', change: 'removed' },
    ])
    expect(statesOf(await planOf({ 'states/db/init.sls': DB + a + b }, given))).toMatchObject([
      { id: 'db-conf', moved: true },
    ])
  })

  test('an argument that leaves the file as it is restarts nothing', async () => {
    const result = await planOf({
      'states/nginx/init.sls': NGINX.replace('jinja', 'jinja\n    - context: {unused: 1}'),
    })
    expect(statesOf(result).map(({ id }) => id)).toEqual(['nginx-conf'])
  })

  test('every way in which a state takes from the tree or the pillar is compared', async () => {
    const given = {
      'states/db/init.sls': `
tree: {file.recurse: [{name: /srv/x}, {source: 'salt://db/x'}, {template: jinja}]}
script: {cmd.script: [{source: 'salt://db/run.sh'}]}
data: {file.serialize: [{name: /etc/db.json}, {dataset_pillar: db}]}
inline: {file.managed: [{name: /etc/size}, {contents_pillar: 'db:size'}]}
blob: {file.managed: [{name: /opt/blob}, {source: ['salt://db/none', 'salt://db/blob']}]}
line: {file.accumulated: [{filename: /etc/list}, {text: 'size {{ pillar.db.size }}'}, {require_in: [{file: list}]}]}
list: {file.managed: [{name: /etc/list}, {source: 'salt://db/list'}, {template: jinja}]}
`,
      'states/db/x/a': '{{ pillar.db.size }}\n',
      'states/db/x/same': 'same\n',
      'states/db/run.sh': 'one\n',
      'states/db/blob': Uint8Array.of(0, 1),
      'states/db/list': '{{ accumulator.line[0] }}\n',
    }
    const edits = {
      'pillar/db.sls': 'db: {size: 2}',
      'states/db/x/b': 'new\n',
      'states/db/run.sh': 'two\n',
      'states/db/blob': Uint8Array.of(0, 2),
    }
    const files = statesOf(await planOf(edits, given)).flatMap(({ files = [] }) => files)
    expect(Object.fromEntries(files.map(({ path, diff, note }) => [path, note ?? diff.replace(/^@.*\n/, '')]))).toEqual(
      {
        '/srv/x/a': '-1\n+2\n',
        '/srv/x/b': '+new\n',
        'salt://db/run.sh': '-one\n+two\n',
        'pillar:db': '-size: 1\n+size: 2\n',
        '/etc/size': '-1\n+2\n',
        '/opt/blob': 'binary',
        '/etc/list': '-size 1\n+size 2\n',
      },
    )
  })

  test('what one SLS does to pillar or grains is seen by the next, and by no other minion', async () => {
    const edit = (value) =>
      `{% if grains.id == 'web1' %}{% do pillar.nginx.update({'extra': ${value}}) %}{% do grains.update({'g': ${value}}) %}{% endif %}`
    const given = {
      'states/common.sls': edit(1),
      'states/nginx/init.sls':
        "x: {test.nop: [{a: {{ pillar.nginx.get('extra', 0) }} }, {b: {{ grains.get('g', 0) }} }]}",
    }
    const result = await planOf({ 'states/common.sls': edit(2) }, given)
    expect(kinds(result)).toEqual({ changed: ['web1'], unchanged: ['db1', 'web2'] })
    expect(statesOf(result)[0].arguments).toEqual({ a: { old: 1, new: 2 }, b: { old: 1, new: 2 } })
  })
})

describe('what no longer compiles', () => {
  test.each([
    ['Jinja', { 'states/db/init.sls': `${DB}{{ nothing.here }}\n` }, { file: 'db/init.sls', line: 5 }],
    ['YAML', { 'states/db/init.sls': `${DB}  - [\n` }, { file: 'db/init.sls' }],
    ['a missing SLS', { 'states/db/init.sls': null }, { file: 'top.sls', line: 4 }],
    ['a missing source', { 'states/db/db.conf': null }, { file: 'db/init.sls', line: 4 }],
    ['a requisite', { 'states/db/init.sls': `${DB}    - require: [{pkg: gone}]\n` }, { file: 'db/init.sls', line: 5 }],
    ['pillar', { 'pillar/db.sls': 'a: 1\nb: {{ 1 / 0 }}\n' }, { tree: 'pillar', file: 'db.sls', line: 2 }],
    [
      'a template',
      { 'states/db/init.sls': `${DB}    - template: jinja\n`, 'states/db/db.conf': '\n{{ x.y }}' },
      { file: 'db/db.conf', line: 2 },
    ],
  ])('%s', async (_name, edits, place) => {
    const result = await planOf(edits)
    expect(result).toMatchObject({ broken: [{ minions: ['db1'], errors: [place] }], unchanged: WEB, status: 1 })
  })

  test('a minion that did not compile before is listed, and fails no plan', async () => {
    const given = { 'states/db/init.sls': '{% if %}' }
    expect(await planOf({}, given)).toMatchObject({ broken: [{ minions: ['db1'], already_broken: true }], status: 0 })
    const mended = await planOf({ 'states/db/init.sls': DB }, given)
    expect(mended).toMatchObject({ changed: [{ minions: ['db1'], compiles_again: true }], status: 0 })
  })
})

describe('secrets', () => {
  test('one that changes shows as changed, in a file and in an argument', async () => {
    const given = { 'states/nginx/init.sls': `${NGINX}    - fullname: {{ pillar.nginx.password }}\n` }
    const result = await planOf({ 'pillar/web.sls': PILLAR.replace('old-Secret', 'new-Secret') }, given)
    expect(statesOf(result)[0].files[0].diff).toContain(`-auth ${MASK};\n+auth ${MASK};\n`)
    expect(statesOf(result).at(-1).arguments).toEqual({ fullname: { old: MASK, new: MASK } })
    expect(result.changed[0].withheld).toBeUndefined()
    expect(JSON.stringify(result)).not.toContain('Secret-4711')
  })

  test.each([
    ['backwards', '{{ pillar.nginx.password | reverse }}', '1174-terceS'],
    ['in pieces', "{{ pillar.nginx.password | list | join(' ') }}", 'S e c r e t'],
    ['by a condition', "{% if pillar.nginx.password[4] == 'S' %}fifth-is-S{% else %}other{% endif %}", 'fifth-is-S'],
    ['in an error', '{{ raise(pillar.nginx.password | reverse) }}', '1174-terceS'],
  ])('a template cannot show one %s', async (_name, line, leak) => {
    const result = await planOf({ 'states/nginx/nginx.conf': `${CONF}${line}\n` })
    expect([...result.changed, ...result.broken]).toMatchObject([{ minions: WEB, withheld: true }])
    expect(JSON.stringify(result)).not.toContain(leak)
  })

  test('a template that fails on any made-up secret does not hide that a minion stops compiling', async () => {
    const given = { 'states/nginx/init.sls': `${NGINX}# {{ pillar.nginx.password.split('-')[2] }}\n` }
    const result = await planOf({ 'states/nginx/nginx.conf': null }, given)
    expect(result).toMatchObject({ broken: [{ minions: WEB, withheld: true }], status: 1 })
  })

  test('an encrypted value is compared without gpg, and show_changes is obeyed', async () => {
    const encrypted = (body) =>
      `#!yaml|gpg\nnginx:\n  workers: 2\n  password: |\n    -----BEGIN PGP MESSAGE-----\n    ${body}\n    -----END PGP MESSAGE-----\n`
    const given = { 'pillar/web.sls': encrypted('AAAA') }
    expect(kinds(await planOf({ 'states/db/db.conf': '' }, given))).toEqual({ changed: ['db1'], unchanged: WEB })
    const rotated = await planOf({ 'pillar/web.sls': encrypted('BBBB') }, given)
    expect(statesOf(rotated)[0].files[0].diff).toContain(`-auth ${MASK};\n+auth ${MASK};\n`)
    const hidden = await planOf(
      { 'states/db/db.conf': 'private' },
      { 'states/db/init.sls': `${DB}    - show_changes: False\n` },
    )
    expect(statesOf(hidden)[0].files).toEqual([
      { path: '/etc/db.conf', change: 'changed', note: 'show_changes is off' },
    ])
  })

  test('a line from the middle of a private key is masked', async () => {
    const key = (line) =>
      `-----BEGIN PRIVATE KEY-----\n${'QUJD'.repeat(16).concat('\n').repeat(5)}${line.repeat(16)}\n${'QUJD'.repeat(16).concat('\n').repeat(5)}-----END PRIVATE KEY-----\n`
    const result = await planOf({ 'states/db/db.conf': key('TkVX') }, { 'states/db/db.conf': key('T0xE') })
    expect(statesOf(result)[0].files[0].diff).toContain(`-${MASK}\n+${MASK}\n`)
    expect(JSON.stringify(result)).not.toMatch(/QUJD|TkVX|T0xE/)
  })
})

describe('a branch under review', () => {
  test('runs nothing on the master, and reads none of its files', async () => {
    const folder = scratch({ private: 'of-the-master' })
    const [marker, file] = [join(folder, 'ran'), join(folder, 'private')]
    const python = `open('${marker}', 'w').close()\ndef run():\n  return {}\ndef f():\n  return 1\n`
    const script = `import { writeFileSync } from 'node:fs'\nwriteFileSync('${marker}', '')\n`
    const inBoth = (text) => ({ 'states/db/init.sls': text, 'pillar/web.sls': text })
    const cases = [
      ['cmd.run', inBoth(`\na: {{ salt['cmd.run']('touch ${marker}') }}`)],
      ['cmd.run', inBoth(`\na: {{ salt.slsutil.renderer(string="{{ salt.cmd.run('touch ${marker}') }}") }}`)],
      ['file.read', inBoth(`\na: {{ salt.file.read('${file}') }}`)],
      ['a file outside the tree', inBoth(`\na: {{ salt.cp.get_file_str('${file}') }}`)],
      ['the list_files filter', inBoth(`\na: {{ '${folder}' | list_files }}`)],
      ['Python', inBoth(`#!py\n${python}`)],
      ['the gpg renderer', inBoth('#!gpg|yaml\n-----BEGIN PGP MESSAGE-----\nx\n-----END PGP MESSAGE-----\n')],
      ['mine.f', { ...inBoth('\na: {{ salt.mine.f() }}'), 'states/_modules/mine.py': python }],
      ['grains.get', { ...inBoth("\na: {{ salt['grains.get']('x') }}"), 'states/_modules/grains.js': script }],
    ] as const
    for (const [call, edits] of cases) {
      const result = await planOf(edits)
      expect(kinds(result), call).toEqual({ unknown: ['db1', ...WEB] })
      expect(result.unknown.map(({ calls }) => calls[0])).toMatchObject([{ call, tree: 'pillar' }, { call }])
      expect(JSON.stringify(result)).not.toContain('of-the-master')
    }
    const local = await planOf({
      'states/db/init.sls': `${DB.replace('salt://db/db.conf', file)}    - template: jinja\n`,
    })
    expect(local.unknown).toMatchObject([{ minions: ['db1'], calls: [{ call: 'a template from outside the tree' }] }])
    expect(kinds(await planOf({ 'states/_grains/g.py': python }))).toEqual({ unknown: ['db1', ...WEB] })
    expect(existsSync(marker)).toBe(false)
  })

  test("cannot have a file of the master's shown as the source behind contents that are None", async () => {
    const file = join(scratch({ private: 'of-the-master' }), 'private')
    const result = await planOf({
      'pillar/db.sls': 'nothing: null',
      'states/db/init.sls': `${DB.replace('salt://db/db.conf', file)}    - contents_pillar: nothing\n`,
    })
    expect(kinds(result)).toEqual({ changed: ['db1'], unchanged: WEB })
    expect(JSON.stringify(result)).not.toContain('of-the-master')
  })

  test.each(['states/db/leak', 'pillar/leak.sls'])('is refused with a link out of it at %s', async (path) => {
    const to = checkout(TREE)
    symlinkSync(join(scratch({ private: 'x' }), 'private'), join(to, path))
    await expect(plan(shared.master, { from: checkout(TREE), to })).rejects.toThrow(
      /is a link that leads out of the tree/,
    )
  })

  test.each([
    [
      'loops',
      '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}',
      /went past the limit/,
      30,
    ],
    ['hangs', "{{ ('a' * 50 ~ '!') | regex_match('(a+)+$') }}", /SLS 'db' at .*did not end within 1 s/, 1],
    [
      'grows',
      "{% set n = namespace(x='ab') %}{% for i in range(60) %}{% set n.x = n.x ~ n.x %}{% endfor %}",
      /limit|memory/,
      30,
    ],
  ])('that %s breaks only the minions that render it', async (_name, text, reason, render_timeout) => {
    const result = await planOf({ 'states/db/init.sls': text }, {}, { render_timeout })
    expect(result).toMatchObject({ broken: [{ minions: ['db1'] }], unchanged: WEB, status: 1 })
    expect(result.broken[0].errors[0].reason).toMatch(reason)
  })
})

describe('a template that asks the host', () => {
  const ASKING = `{% set answer = salt['cmd.run']('echo 7') %}
{% if answer == '7' %}{% from 'lib/map.jinja' import size %}{% endif %}
include: [extra]
db-conf:
  file.managed:
    - name: /etc/db.conf
    - source: salt://db/db.conf
    - template: jinja
    - context: {answer: {{ answer }}, size: {{ size }} }
`
  const given = {
    'states/db/init.sls': ASKING,
    'states/db/db.conf': '{{ answer }} {{ size }}\n',
    'states/lib/map.jinja': "{% set size = salt['pillar.get']('db:size') %}",
    'states/lib/unused.jinja': '',
    'states/extra.sls': '',
  }

  test('leaves its minions unchanged while nothing that it could read differs', async () => {
    const edits = { ...MORE_WORKERS, 'states/lib/unused.jinja': 'x', 'pillar/db.sls': 'db: {size: 1}\nother: 2\n' }
    expect(kinds(await planOf(edits, given))).toEqual({ changed: WEB, unchanged: ['db1'] })
  })

  test.each([
    ['the file itself', { 'states/db/init.sls': `${ASKING}    - mode: 600\n` }],
    ['a later import', { 'states/lib/map.jinja': '{% set size = 3 %}' }],
    ['an include', { 'states/extra.sls': 'x: test.nop' }],
    ['a source', { 'states/db/db.conf': 'other\n' }],
    ['a pillar key', { 'pillar/db.sls': 'db: {size: 2}\n' }],
    ['another SLS of the minion', { 'states/common.sls': '' }],
  ])('makes them unknown when %s differs', async (_name, edits) => {
    const { unknown, status } = await planOf(edits, given, { tgt: 'db1' })
    expect(unknown).toEqual([{ minions: ['db1'], calls: [{ call: 'cmd.run', file: 'db/init.sls', line: 1 }] }])
    expect(status).toBe(0)
  })

  test.each(['_states/own.py', '_renderers/own.py'])('makes them unknown when %s differs', async (file) => {
    const { unknown } = await planOf({ [`states/${file}`]: '' }, given, { tgt: 'db1', live: true })
    expect(unknown).toEqual([{ minions: ['db1'], calls: [{ call: 'custom code that differs', file }] }])
  })

  test('in pillar, hides only what reads that pillar', async () => {
    const asking = { 'pillar/web.sls': `${PILLAR}now: {{ salt['cmd.run']('date') }}\n` }
    expect(kinds(await planOf({ 'states/db/db.conf': '' }, asking))).toEqual({ changed: ['db1'], unchanged: WEB })
    const result = await planOf({ 'states/nginx/nginx.conf': `${CONF}x\n` }, asking)
    expect(result.unknown).toEqual([
      { minions: WEB, calls: [{ call: 'cmd.run', tree: 'pillar', file: 'web.sls', line: 4 }] },
    ])
    expect(kinds(await planOf({ 'states/common.sls': '{% if %}' }, asking))).toEqual({ broken: ['db1', ...WEB] })
  })

  test('is compiled by the minions with live=True, which apply nothing and keep their modules', async () => {
    const target = join(scratch(), 'db.conf')
    const module =
      "import { defineFunction } from 'brine-cm'\nexport const x = defineFunction({ name: 'fresh.x', summary: 'x', params: {}, effect: 'pure', run: () => 'from the branch' })\n"
    const edits = {
      'pillar/db.sls': 'db: {size: 2, password: brand-New-9000}\n',
      'states/db/db.conf': '{{ answer }} {{ size }}\n{{ salt.fresh.x() }} {{ pillar.db.password }}\n',
      'states/_modules/fresh.js': module,
    }
    const result = await planOf(
      edits,
      { ...given, 'states/db/init.sls': ASKING.replace('/etc/db.conf', target) },
      { live: true },
    )
    expect(kinds(result)).toEqual({ changed: ['db1'], unchanged: WEB })
    expect(statesOf(result)[0].files[0].diff).toBe(`@@ -1,1 +1,2 @@\n-7 1\n+7 2\n+from the branch ${MASK}\n`)
    expect(existsSync(target)).toBe(false)
    expect((await shared.master.brine('db1', 'fresh.x')).stdout).toContain("'fresh.x' is not available")
    expect(await shared.master.client.ask('latestHighstates', {})).toEqual([])
    expect(readdirSync(shared.minions.db1.folder, { recursive: true }).join()).not.toMatch(/plan-|fresh/)
    expect((await shared.master.run('jobs.list_jobs')).stdout).not.toContain('brand-New')

    const broken = await planOf({ 'states/db/db.conf': '{{ answer.x.y }}' }, given, { live: true })
    expect(broken).toMatchObject({
      broken: [{ minions: ['db1'], errors: [{ file: 'db/db.conf', line: 1 }] }],
      status: 1,
    })
  })

  test("in a branch's pillar stays unknown with live=True", async () => {
    const marker = join(scratch(), 'ran')
    const result = await planOf({ 'pillar/db.sls': `x: {{ salt['cmd.run']('touch ${marker}') }}` }, {}, { live: true })
    expect(kinds(result)).toEqual({ unknown: ['db1'], unchanged: WEB })
    expect(existsSync(marker)).toBe(false)
  })

  test('can be planned through the API, but live only by a user who may run the job', async () => {
    const [from, to] = [checkout(TREE, given), checkout(TREE, { ...given, 'states/db/db.conf': 'x\n' })]
    const low = { client: 'runner', fun: 'state.plan', from, to }
    expect(kinds(await shared.users.ci.run(low))).toEqual({ unknown: ['db1'], unchanged: WEB })
    expect((await shared.users.other.post('/', [low])).status).toBe(401)
    expect((await shared.users.ci.post('/', [{ ...low, live: true }])).status).toBe(401)
    expect(kinds(await shared.users.lead.run({ ...low, live: true }))).toEqual({ changed: ['db1'], unchanged: WEB })
    const failing = await shared.users.ci.run({
      ...low,
      to: checkout(TREE, { 'states/db/init.sls': '{{' }),
      format: 'markdown',
      full_return: true,
    })
    expect(failing.data).toMatchObject({
      success: false,
      return: { markdown: expect.stringContaining('1 no longer compiling') },
    })
  })
})

test('the command prints text, JSON or Markdown, in which a tree cannot act, and its status tells CI', async () => {
  const to = checkout(TREE, { ...MORE_WORKERS, 'states/db/db.conf': '```\n@everyone \x1b[2J<img>\n' })
  const args = ['state.plan', `from=${checkout(TREE)}`, `to=${to}`]
  const [text, data, markdown, failed] = await Promise.all([
    shared.master.run(...args),
    shared.master.run(...args, '--out=json'),
    shared.master.run(...args, 'format=markdown'),
    shared.master.run('state.plan', `from=${to}`, `to=${checkout(TREE, { 'states/db/init.sls': '{{' })}`, '--out=json'),
  ])
  expect(text.stdout).toContain('    +@everyone \\x1b[2J<img>\n')
  expect(kinds(json(data))).toEqual({ changed: ['db1', ...WEB] })
  expect(markdown.stdout).toContain('#### `1 host: /etc/db.conf changes`\n\n````diff\non db1\n')
  expect(markdown.stdout).toContain('+```\n+@everyone \\x1b[2J<img>\n````\n')
  expect([text.status, data.status, markdown.status, failed.status]).toEqual([0, 0, 0, 1])
  const missing = await shared.master.run('state.plan', 'from=nowhere', `to=${to}`)
  expect(missing).toMatchObject({ status: 1, stderr: expect.stringContaining('from=nowhere is not a folder') })
})

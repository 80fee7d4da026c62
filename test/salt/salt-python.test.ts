// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Mako writes its expressions in the same way.
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { loadConfigWithSdb } from '../../modules/secrets/sdb/load-config.ts'
import { SALT_RELEASES } from '../../scripts/fleet/salt.ts'
import { formatHighstate } from '../../shared/cli/output/highstate.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { json as jsonOf, startFleet, until } from '../support/fleet.ts'
import { localMinion } from '../support/local.ts'
import { collectEvents } from '../support/salt.ts'
import { installSaltPython } from '../support/salt-python.ts'
import { scratch, writeFiles } from '../support/scratch.ts'

const TOKEN = 'glsa-0123456789abcdef'

/** As much of Grafana's API as `grafana4_user.present` uses. */
async function startGrafana() {
  const users = []
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end()
    if (request.method === 'POST') users.push({ id: 1, isAdmin: false, ...(await json(request)) })
    response.end(JSON.stringify(request.url === '/api/users' ? users : users[0]))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { users, url: `http://127.0.0.1:${server.address().port}` }
}

function byId(results) {
  if (Array.isArray(results)) throw new Error(results.join('\n'))
  return Object.fromEntries(Object.values(results).map((state) => [state.__id__, state]))
}

describe.each(['3006', '3008'])('with Salt %s as salt_python', (series) => {
  let python: string
  beforeAll(async () => {
    python = await installSaltPython(series)
  }, 600_000)

  function minionWith(states, { config = {}, ...setup } = {}) {
    const tree = { 'top.sls': "base: {'*': [a]}", ...states }
    const minion = localMinion({ states: tree, config: { salt_python: python, ...config }, ...setup })
    return { ...minion, apply: async (named = {}) => byId((await minion.run('state.apply', [], named)).plain) }
  }

  test('a state from a saltext package runs dry and for real, with requisites and masking', async () => {
    const grafana = await startGrafana()
    const marker = join(scratch(), 'told')
    const minion = minionWith(
      {
        'a.sls': `
${marker}: {file.managed: [{contents: told}, {onchanges: [grafana4_user: ada]}]}
ada: {grafana4_user.present: [{password: {{ pillar.password }}}, {email: ada@example.com}]}`,
      },
      {
        pillar: {
          'p.sls': `{password: correct-horse, grafana: {grafana_url: '${grafana.url}', grafana_token: ${TOKEN}}}`,
        },
      },
    )

    const dry = await minion.apply({ test: true })
    expect(dry.ada).toMatchObject({ result: null, comment: 'User ada will be created' })
    expect(dry[marker].result).toBe(null)
    expect([grafana.users, existsSync(marker)]).toEqual([[], false])

    const { value, plain } = await minion.run('state.apply')
    const real = byId(plain)
    expect(real.ada).toMatchObject({ result: true, changes: { login: 'ada' }, ran_in: `Salt ${SALT_RELEASES[series]}` })
    expect(real[marker]).not.toHaveProperty('ran_in')
    expect(grafana.users).toMatchObject([{ login: 'ada', password: 'correct-horse' }])
    expect(JSON.stringify(plain)).not.toContain('correct-horse')
    expect(readFileSync(marker, 'utf8')).toBe('told\n')
    expect(formatHighstate(Dict.of({ web1: value }))).toContain(`  Ran in: Salt ${series}`)

    expect((await minion.apply()).ada).toMatchObject({ result: true, comment: 'User ada already up-to-date' })
    expect(minion.logged.filter((line) => /^(warning|error)/.test(line))).toEqual([])
  })

  test("Salt's code reaches Brine's functions, states, data and files, and reacts to a watch", async () => {
    const folder = scratch()
    writeFiles(folder, {
      'states/site.py': `
import json, salt.fileclient
def deployed(name, source):
    with salt.fileclient.get_file_client(__opts__) as client:
        with open(client.cache_file(source, __env__)) as file:
            seen = [file.read(), client.file_list(__env__, 'files'), client.cache_file('salt://none')]
    seen += [__salt__['own.name'](), __pillar__['colour'], __opts__['grains']['id'], json.loads(json.dumps(__opts__['test']))]
    seen.append(__salt__['cmd.run']('echo one', log_callback=lambda line: line))
    return {**__states__['file.managed'](name, source), 'comment': json.dumps(seen)}
def running(name):
    return {'name': name, 'result': True, 'changes': {}, 'comment': 'Running', 'warnings': ['Old']}
def mod_watch(name, sfun):
    return {'name': name, 'result': None if __opts__['test'] else True, 'changes': {sfun: name}, 'comment': ''}`,
    })
    const target = join(folder, 'copy')
    const { apply } = minionWith(
      {
        'a.sls': `
copy: {site.deployed: [{name: ${target}}, {source: 'salt://files/page'}]}
web: {site.running: [{watch: [site: copy]}]}
facts: {test.nop: [{name: "{{ 'no.such' in salt }} {{ 'file.nothing' in salt }} {{ salt.file.get_selinux_context is defined }} {{ salt.baredoc is defined }}"}]}`,
        'files/page': 'hello',
        '_modules/own.py': 'def name(): return "own"',
      },
      { config: { module_dirs: [folder] }, pillar: { 'p.sls': 'colour: red' } },
    )
    const dry = await apply({ test: true })
    expect([dry.copy.result, dry.web.result, existsSync(target)]).toEqual([null, null, false])
    const { copy, web, facts } = await apply()
    expect(JSON.parse(copy.comment)).toEqual(['hello', ['files/page'], false, 'own', 'red', 'web1', false, 'one'])
    expect(readFileSync(target, 'utf8')).toBe('hello')
    expect(web).toMatchObject({ result: true, changes: { running: 'web' }, warnings: ['Old'] })
    expect(facts.name).toBe('False False True True')
  })

  test("a tree's module runs in Salt's Python only if it imports what python3 lacks", async () => {
    const where = '\nimport salt\ndef real(): return "site-packages" in salt.__file__'
    const minion = minionWith({
      '_modules/plain.py': `import salt.utils.path${where}\ndef both(): return [real(), __salt__['needy.real']()]`,
      '_modules/needy.py': `import shared${where}`,
      '_modules/guarded.py': `try:\n    import mako\nexcept ImportError:\n    pass${where}`,
      '_utils/shared.py': 'import salt\ndef f(): return salt.utils.xmlutil.to_dict',
      '_states/s.py': `
def __virtual__(): return 'needy.real' in __salt__ and 'baredoc.list_states' in __salt__
def f(name): return {'name': name, 'result': True, 'changes': {}, 'comment': str(__salt__['guarded.real']())}`,
      'a.sls': "a: {s.f: [{name: '{{ salt.plain.both() }}'}]}",
    })
    expect((await minion.apply()).a).toMatchObject({ name: '[False, True]', comment: 'True' })
  })

  test('a module that declines says why, and loads once an earlier state has installed its program', async () => {
    const bin = scratch()
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
    onTestFinished(() => void vi.unstubAllEnvs())
    const { apply } = minionWith({
      'a.sls': `
early: rabbitmq_vhost.present
${bin}/rabbitmqctl: {file.managed: [{mode: 755}, {contents: "#!/bin/sh\\necho late"}]}
late: rabbitmq_vhost.absent`,
    })
    const { early, late } = await apply()
    expect(early.comment).toContain(`Salt ${SALT_RELEASES[series]} has 'rabbitmq_vhost', which did not load`)
    expect(late).toMatchObject({ result: true, changes: { old: 'late' } })
  })

  test("Salt's functions for its own daemon are refused, and so is a name that nobody has", async () => {
    const context = await minionWith({}).context()
    const call = async (name: string) => context.call(name)
    await expect(call('saltutil.regen_keys')).rejects.toThrow("works only inside Salt's own daemons")
    await expect(call('nosuchthing.f')).rejects.toThrow('install that with salt-pip')
    await expect(call('baredoc.list_stats')).rejects.toThrow("Did you mean 'baredoc.list_states'?")
  })

  test("Salt's renderers and the tree's own take their place in a pipeline", async () => {
    const target = join(scratch(), 'motd')
    const files = {
      'm.sls': `#!mako|yaml
<%namespace file="salt://lib.mako" import="shout"/>
m: {test.nop: [{name: "\${shout(pillar['word'])} \${salt['test.echo'](sls)}"}]}
motd: {file.managed: [{name: ${target}}, {source: 'salt://t'}, {template: mako}, {context: {n: 2}}]}`,
      'lib.mako': '<%def name="shout(text)">${text.upper()}</%def>',
      t: "${grains['id']} ${n * 2}",
      'o.sls': "#!pyobjects\nwith Test.nop('o1', name=pillar('word')):\n    Test.nop('o2')",
      'c.sls': '#!stateconf -G yaml . jinja\n.c: {test.nop: [{name: {{ sls }}}]}',
      'x.sls': '#!yamlex\nx: {test.nop: [{name: !!str 1}]}',
      'r.sls': '#!swap cat dog|jinja|yaml\nr: {test.nop: [{name: {{ "cat" }}}]}',
      '_renderers/swap.py':
        'def render(text, saltenv, sls, argline, **_): return text.read().replace(*argline.split())',
      'd.sls': "#!pydsl\ninclude('x')\nstate('d').test.nop(name=__grains__['id']).require(test='x')",
      // Salt 3008 has no pydsl.
      'a.sls': `include: [m, o, c, x, r${series === '3006' ? ', d' : ''}]`,
    }
    const pillar = { 'p.sls': '#!mako|yaml\n<%include file="salt://word.mako"/>', 'word.mako': 'word: ${"h" + "i"}' }
    const results = await minionWith(files, { pillar }).apply()
    expect(Object.fromEntries(Object.entries(results).map(([id, { name, result }]) => [id, result && name]))).toEqual({
      ...{ m: 'HI m', motd: target, o1: 'hi', o2: 'o2', 'c::c': 'c', x: '1', r: 'dog' },
      ...(series === '3006' && { d: 'web1' }),
    })
    expect(readFileSync(target, 'utf8')).toBe('web1 4')
  })

  test.each([
    ['#!mako|yaml\npassword: hunter2-${1 / 0}', 'ZeroDivisionError'],
    ['#!mako|yaml\npassword: hunter2-${', 'line: 2'],
    ['#!yamlex\npassword: hunter2: [', 'yamlex'],
  ])('a fault in the pillar file %j is named, and its lines are not quoted', async (text, cause) => {
    const minion = minionWith({}, { pillar: { 'p.sls': text } })
    const { value } = await minion.run('pillar.items')
    expect(value).toContain('p.sls')
    expect(value).toContain(cause)
    expect([value, ...minion.logged].join()).not.toContain('hunter2')
  })

  test("an sdb driver of Salt's loader gives a secret, to a function and to the configuration", async () => {
    const folder = scratch({ 'sdb/reversed.py': "def get(key, profile): return profile['prefix'] + key[::-1]" })
    const settings = { module_dirs: [folder], mirror: { driver: 'reversed', prefix: 'my-' } }
    const minion = minionWith(
      { 'a.sls': "a: {test.nop: [{name: {{ salt['sdb.get']('sdb://mirror/terces-tseb') }}}]}" },
      { config: settings },
    )
    expect(await (await minion.context()).call('sdb.get', ['sdb://mirror/terces-tseb'])).toBe('my-best-secret')
    expect(JSON.stringify(await minion.apply())).not.toContain('best-secret')

    writeFiles(folder, {
      minion: JSON.stringify({ ...settings, root_dir: folder, salt_python: python, 'db.name': 'sdb://mirror/bd' }),
    })
    expect((await loadConfigWithSdb(folder, 'minion')).opts.get('db.name')).toBe('my-db')
  })

  test('a name counts as supplied even where its module declines', async () => {
    const { states, functions } = (await minionWith({}).context()).environment
    const names = ['rabbitmq_user.present', 'grafana4_org.absent', 'rabbitmq_user.presnt', 'salt.state']
    expect(await Promise.all(names.map((name) => states.inFallback(name)))).toEqual([true, true, false, false])
    expect(await functions.inFallback('rabbitmq.list_users')).toBe(true)
  })

  test("a fleet runs Salt's external pillars, tops, runners, beacons and returners", async () => {
    const folder = scratch({
      'classes/web.yml': 'states: [assigned]',
      'nodes/web1.yml': '{environment: base, classes: [web]}',
      'returners/ledger.py': `
def write(*words):
    with open(__opts__['ledger.file'], 'a') as file: print(*words, file=file)
def save_load(jid, load, minions=None): write('job', load['fun'], load['tgt'])
def returner(ret): write('return', ret['fun'], ret['id'], ret['return'])
def event_return(events):
    for event in events: write('event', event['tag'], __opts__['id'])`,
      'pillar/inventory.py': `
def ext_pillar(minion_id, pillar, city):
    calls = __context__['calls'] = __context__.get('calls', 0) + 1
    return {'city': city, 'password': 'correct-horse', 'seen': [__grains__['id'], calls]}`,
    })
    const returned = join(folder, 'returned.json')
    const { master } = await startFleet({
      states: {
        'top.sls': "base: {'*': []}",
        'assigned.sls': `
counter: {beacon.present: [{interval: 0.1}, {unit: each}]}
tick: {schedule.present: [{function: pillar.get}, {job_args: [password]}, {seconds: 1}, {returner: rawfile_json}]}`,
        '_runners/fleet.py': `
import salt.client
def ids(): return [__salt__['manage.up'](), salt.client.LocalClient().cmd('web1', 'grains.get', ['id'])]`,
        '_beacons/counter.py': `
def beacon(config):
    __context__['looks'] = __context__.get('looks', 0) + 1
    return [{'tag': 'look', 'looks': __context__['looks'], 'config': config, 'city': __salt__['pillar.get']('city')}]`,
      },
      master: {
        salt_python: python,
        module_dirs: [folder],
        master_tops: { saltclass: { path: folder } },
        id: 'boss',
        master_job_cache: 'ledger',
        event_return: 'ledger',
        event_return_whitelist: ['salt/minion/*/start'],
        'ledger.file': join(folder, 'ledger'),
        ext_pillar: [{ inventory: { city: 'Oslo' } }],
      },
      minions: { web1: { salt_python: python, 'rawfile_json.filename': returned }, web2: { salt_python: false } },
    })
    const looks = await collectEvents(master, 'salt/beacon/web1/counter/*')
    expect((await master.brine('web1', 'state.apply')).stdout).toMatch(/Succeeded: 2 .*\nFailed: +0/)
    await until('two looks of the beacon', () => looks.length > 1)
    expect(looks[1]).toMatchObject({
      tag: 'salt/beacon/web1/counter/look',
      data: { id: 'web1', looks: 2, city: 'Oslo', config: [{ unit: 'each' }, { _beacon_name: 'counter' }] },
    })

    const line = await until(
      'a returned job',
      () => existsSync(returned) && readFileSync(returned, 'utf8').split('\n')[0],
    )
    expect(JSON.parse(line)).toMatchObject({ id: 'web1', fun: 'pillar.get', fun_args: ['password'], success: true })
    expect(line).not.toContain('correct-horse')

    const seen = jsonOf(await master.brine('*', 'pillar.get', 'seen', '--out=json', '--static'))
    expect(seen).toEqual({ web1: ['web1', 1], web2: ['web2', 1] })
    expect(jsonOf(await master.run('fleet.ids', '--out=json'))).toEqual([['web1', 'web2'], { web1: 'web1' }])
    expect(jsonOf(await master.run('test.metasyntactic', '--out=json'))).toContain('foo')

    const written = ['job grains.get web1', 'return grains.get web1 web1', 'event salt/minion/web2/start boss']
    await until("the master's returner", () => {
      const lines = existsSync(join(folder, 'ledger')) ? readFileSync(join(folder, 'ledger'), 'utf8').split('\n') : []
      return written.every((each) => lines.includes(each))
    })
  })
})

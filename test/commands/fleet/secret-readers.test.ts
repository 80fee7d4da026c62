import { generateKeyPairSync, hash } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { overhear } from '../../support/leaks.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const DENIED = 77
const TOKEN = 'tok-5e1d07aa'
const PILLAR = {
  'top.sls': 'base: {db1: [db]}',
  'db.sls': `
db: {password: postgres, password_file: /etc/passwd, password_encryption: scram-sha-256}
secrets: {env: production}
api_key: ${TOKEN}
ldap: {bindpw: admin, pin_pass: 4711}`,
}
const words = (text) => text.trim().replace(/\s+/g, ' ')

async function twoMinions(states = {}, master = {}) {
  const out = scratch({ where: '/var/lib/postgresql/15', token: TOKEN })
  const files = Object.entries(states).map(([name, text]) => [name, text.replaceAll('OUT', out)])
  const started = await startFleet({
    pillar: PILLAR,
    states: Object.fromEntries(files),
    master,
    minions: { db1: {}, web1: {} },
  })
  await started.master.brine('db1', 'pillar.items')
  const written = async (name) => {
    await until(name, () => existsSync(join(out, name)) && readFileSync(join(out, name), 'utf8') !== '')
    return readFileSync(join(out, name), 'utf8').trim()
  }
  async function history() {
    const jobs = await started.master.client.ask('jobs', { limit: 100 })
    const shown = await Promise.all(jobs.map(({ jid }) => started.master.run('jobs.list_job', jid, '--out=json')))
    return shown.map(({ stdout }) => stdout).join()
  }
  return { ...started, out, written, history }
}

test('an orchestration carries real values between minions, across a restart, and nothing shows them', async () => {
  const { master, out, written, history } = await twoMinions({
    'copy.sls': `
{% set read = 'cat OUT/where; echo; cat OUT/token; touch OUT/begun; until [ -e OUT/go ]; do sleep 0.1; done' %}
{% set found = salt.saltutil.runner('salt.execute', arg=['db1', 'cmd.run'], kwarg={'arg': [read]}).db1.split() %}
write:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['echo {{ found | join(" ") }} | tee OUT/copied']
again:
  salt.runner:
    - name: salt.execute
    - arg: [db1, pillar.get, [api_key]]
announce:
  salt.runner:
    - name: event.send
    - arg: [copied, {what: {{ found[1] }}}]`,
  })
  const running = master.run('state.orchestrate', 'copy', '--out=json')
  await until('the first job', () => existsSync(join(out, 'begun')))
  await master.stop()
  await master.start()
  await master.sees('db1', 'web1')
  const events = await overhear(master)
  writeFiles(out, { go: '' })
  const { status, stdout } = await running
  expect(await written('copied')).toBe(`/var/lib/postgresql/15 ${TOKEN}`)
  expect(status).toBe(0)
  for (const text of [stdout, await events(), await history()]) {
    expect(text).toContain(`/var/lib/postgresql/15 ${MASK}`)
    expect(text).not.toContain(TOKEN)
  }
})

test('a reaction gets the real tag, data and result, and listeners, the history and the log get masks', async () => {
  const write = (value, name) => `write: {local.cmd.run: [tgt: web1, arg: ["echo {{ ${value} }} | tee OUT/${name}"]]}`
  const { master, minion, written, history } = await twoMinions(
    {
      'event.sls': write("tag ~ ' ' ~ data.data.env ~ ' ' ~ data.data.word", 'event'),
      'broken.sls': "{{ raise('cannot use ' ~ data.data.word) }}",
      'result.sls': `{% if data.fun == 'pillar.get' %}${write('data.return', 'result')}{% endif %}`,
      'runner.sls': 'go: {runner.state.orchestrate: [args: [mods: orch, pillar: {word: {{ data.data.word }}}]]}',
      'orch.sls': 'write: {salt.function: [name: cmd.run, tgt: web1, arg: ["echo {{ pillar.word }} | tee OUT/orch"]]}',
    },
    {
      reactor: [
        { 'deploy/production': ['salt://event.sls', 'salt://broken.sls', 'salt://runner.sls'] },
        { 'salt/job/*/ret/db1': ['salt://result.sls'] },
      ],
    },
  )
  const events = await overhear(master)
  await minion('db1').call('event.send', 'deploy/production', `{env: production, word: ${TOKEN}}`)
  await master.brine('db1', 'pillar.get', 'api_key')
  expect(await written('event')).toBe(`deploy/production production ${TOKEN}`)
  expect(await written('result')).toBe(TOKEN)
  expect(await written('orch')).toBe(TOKEN)
  await until('the complaint', () => master.log.includes(`cannot use ${MASK}`))
  const heard = await events()
  expect(heard).toContain(`deploy/${MASK}`)
  expect([heard, await history(), master.log].join()).not.toContain(TOKEN)
})

test('a program gets real values, or masks and a failure; a person gets masks', async () => {
  const { master, minion, out } = await twoMinions()
  const db1 = minion('db1')
  const get = ['pillar.get', 'db:password']
  expect(await db1.call(...get, '--out=newline_values_only')).toMatchObject({ status: 0, stdout: 'postgres\n' })
  expect(words((await db1.call(...get)).stdout)).toBe(`local: ${MASK}`)
  for (const format of ['json', 'yaml', 'raw', 'txt'])
    expect(await master.brine('db1', ...get, `--out=${format}`)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('postgres'),
    })
  expect(json(await master.brine('db1', ...get, '--group', '--out=json'))[0].return).toBe('postgres')
  const keyed = await master.brine('db1', 'test.arg', '{postgresql-15: 1, postgres: 2}', '--out=json')
  expect(json(keyed).db1.args).toEqual([{ 'postgresql-15': 1, postgres: 2 }])
  expect(words((await master.brine('db1', 'pillar.get', 'ldap')).stdout)).toContain(`bindpw: ${MASK} pin_pass: ${MASK}`)
  expect(words((await master.brine('db1', 'pillar.get', 'ldap:bindpw')).stdout)).toBe(`db1: ${MASK}`)

  const execute = ['salt.execute', 'db1', 'pillar.get', 'api_key']
  expect(json(await master.run(...execute, '--out=json'))).toEqual({ db1: TOKEN })
  expect(words((await master.run(...execute)).stdout)).toBe(`db1: ${MASK}`)
  const report = await master.brine('db1', 'state.single', 'cmd.run', `cat ${out}/token`, '--out=json')
  expect(report.status).toBe(0)
  expect(Object.values(json(report).db1)[0].changes.stdout).toBe(MASK)

  const { jid } = json(await master.brine('db1', 'pillar.get', 'api_key', '--async', '--out=json'))
  expect(json(await master.run('jobs.attach', jid, '--out=json'))).toEqual({ db1: TOKEN })
  expect(await master.run('jobs.lookup_jid', jid)).toMatchObject({ status: 0, stdout: expect.stringContaining(MASK) })
  const refused = await master.run('jobs.lookup_jid', jid, '--out=json')
  expect(refused).toMatchObject({ status: DENIED, stderr: expect.stringContaining('unmask=True') })
  expect(json(refused)).toEqual({ db1: MASK })
  expect(json(await master.run('jobs.lookup_jid', jid, 'unmask=True', '--out=json'))).toEqual({ db1: TOKEN })

  await master.brine('db1', 'mine.send', 'join_token', 'api_key', 'mine_function=pillar.get')
  expect(json(await master.run('mine.get', 'db1', 'join_token', '--out=json'))).toEqual({ db1: TOKEN })
  expect(json(await master.brine('web1', 'mine.get', 'db1', 'join_token', '--out=json')).web1).toEqual({ db1: TOKEN })
  for (const { stdout } of [
    await master.run('mine.get', 'db1', 'join_token'),
    await master.brine('web1', 'mine.get', 'db1', 'join_token'),
  ])
    expect(words(stdout)).toContain(`db1: ${MASK}`)
})

test('what is only about a secret is shown, and what is given as one on a command line is not', async () => {
  const { master, history } = await twoMinions()
  const events = await overhear(master)
  const plain = 'scram-sha-256 /var/lib/postgresql/15 preproduction'
  const { stdout } = await master.brine('db1', 'cmd.run', `ls /etc/passwd; echo ${plain} postgres`)
  expect(words(stdout)).toBe(`db1: /etc/passwd ${plain} ${MASK}`)

  const printed = [
    await master.brine('web1', 'cmd.run', 'echo https://ada:typed-one@example.org --password=typed-two'),
    await master.brine('web1', 'shadow.gen_password', 'typed-three'),
    await master.brine('web1', 'grains.setval', 'db_pass', 'typed-four'),
    await master.brine('web1', 'grains.items'),
    await master.brine('web1', 'grains.get', 'db_pass'),
    await master.run('event.send', 'hello', '{api_key: typed-five}'),
  ]
  expect(printed.map(({ status }) => status)).toEqual(printed.map(() => 0))
  expect([...printed.map((each) => each.stdout), await events(), await history()].join()).not.toContain('typed-')
})

test('a private key, and whatever filters and serializers make of a secret, reach the file and no diff or event', async () => {
  const newKey = () => generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })
  const [inPillar, inTree] = [newKey(), newKey()]
  const password = `MARK<a>&'b' "c" $d\\é/MARK`
  const passphrase = Array.from({ length: 30 }, (_, index) => `MARK${index}`).join(' ')
  const filters =
    `e forceescape tojson json yaml yaml_dquote yaml_squote yaml_encode python pprint quote urlencode regex_escape
    upper lower title reverse sha256 md5 base64_encode replace('$','$$') wordwrap(12) truncate(15) e|json|quote`.split(
      /\s+/,
    )
  const serializers = ['yaml', 'json', 'python', 'toml', 'configparser']
  const out = scratch(Object.fromEntries(['pillar', 'tree', 'filtered', ...serializers].map((name) => [name, 'old\n'])))
  const { master } = await startFleet({
    pillar: {
      'top.sls': "base: {'*': [app]}",
      'app.sls': JSON.stringify({ tls: { key: inPillar }, app: { db_pass: password, passphrase } }),
    },
    states: {
      'key.pem': inTree,
      'filtered.j2': [
        ...filters.map((filter) => `{{ pillar.app.db_pass | ${filter} }}`),
        "{{ {'a': {'b': pillar.app.db_pass}} | xml }}",
        '{{ [pillar.app.passphrase] | yaml(False) }}',
        'visible\n',
      ].join('\n'),
      'app.sls': `
${out}/pillar: {file.managed: [contents_pillar: 'tls:key', fire_event: True]}
${out}/tree: {file.managed: [source: 'salt://key.pem', fire_event: True]}
${out}/filtered: {file.managed: [source: 'salt://filtered.j2', template: jinja]}
{% for format in ${JSON.stringify(serializers)} %}
${out}/{{ format }}:
  file.serialize:
    - serializer: {{ format }}
    - dataset: {{ {'s': {'a': pillar.app.db_pass, 'b': pillar.app.passphrase} } | json }}
{% endfor %}`,
    },
    minions: { web1: {} },
  })
  const events = await overhear(master)
  const { status, stdout } = await master.brine('web1', 'state.apply', 'app')
  expect(status, stdout).toBe(0)
  expect(stdout).toContain('+visible')
  expect(readFileSync(join(out, 'pillar'), 'utf8')).toBe(inPillar)
  expect(readFileSync(join(out, 'yaml'), 'utf8')).toMatch(/MARK\d+\n +MARK\d+/)
  const shown = stdout + (await events())
  expect(shown).not.toMatch(/MARK|KRAM/i)
  for (const text of [inPillar.split('\n')[1], inTree.split('\n')[1], hash('sha256', password), hash('md5', password)])
    expect(shown).not.toContain(text)
})

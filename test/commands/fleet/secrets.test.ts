import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { filesBelow, filesHolding, overhear } from '../../support/leaks.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const MARKER = 'marker-7f3a91c2'
const DEBUG = { log_file: '/var/log/brine.log', log_level_logfile: 'debug' }
const words = (text) => text.trim().replace(/\s+/g, ' ')
const pillarWith = (secret) => ({
  'top.sls': "base: {'*': [db]}",
  'db.sls': `db: {password: ${secret}, host: db.example.org}\nPasswordAuthentication: 'no'`,
})

async function secretFleet(states = {}, master = {}) {
  const out = scratch({ conf: 'password=none\n' })
  const started = await startFleet({
    pillar: pillarWith(MARKER),
    states: Object.fromEntries(Object.entries(states).map(([name, text]) => [name, text.replaceAll('OUT', out)])),
    master: { ...DEBUG, ...master },
    minions: { web1: DEBUG },
  })
  const minion = started.minion('web1')
  const events = await overhear(started.master)
  const printed = []
  async function brine(...args) {
    const ended = await started.master.brine('web1', ...args, '--out=json')
    printed.push(ended.stdout, ended.stderr)
    return json(ended).web1
  }
  /** As a person sees it. */
  async function shown(...args) {
    const ended = await started.master.brine('web1', ...args)
    printed.push(ended.stdout, ended.stderr)
    return ended.stdout
  }
  /** Looks at all that was printed, fired, logged and stored, and gives the events. */
  async function expectNowhere(...secrets) {
    const jobs = await started.master.client.ask('jobs', { limit: 100 })
    const history = await Promise.all(jobs.map(({ jid }) => started.master.run('jobs.list_job', jid)))
    const heard = await events()
    const texts = [...printed, ...history.map(({ stdout }) => stdout), heard, started.master.log, minion.log]
    for (const secret of secrets) {
      expect(texts.join('\n')).not.toContain(secret)
      expect(filesHolding(secret, started.master.folder, minion.folder)).toEqual([])
    }
    return heard
  }
  return { ...started, minion, out, brine, shown, events, expectNowhere }
}

const APP = `
OUT/conf:
  file.managed:
    - contents: |
        password={{ pillar.db.password }}
        login={{ pillar.PasswordAuthentication }}
        basic={{ ('admin:' ~ pillar.db.password) | base64_encode }}
{% do salt['log.warning']('using ' ~ pillar.db.password) %}
echo {{ pillar.db.password }} | tee OUT/echoed:
  cmd.run: []
`

test('a secret reaches the file and the command, and no output, event, log or store', async () => {
  const { out, brine, shown, minion, master, expectNowhere } = await secretFleet({ 'app.sls': APP })
  await brine('state.apply', 'app', 'test=True')
  const result = await brine('state.apply', 'app')
  expect(readFileSync(join(out, 'conf'), 'utf8')).toContain(`password=${MARKER}\n`)
  expect(readFileSync(join(out, 'echoed'), 'utf8')).toBe(`${MARKER}\n`)
  const [file, command] = Object.values(result)
  expect(file.changes.diff).toContain(`+password=${MASK}\n+login=no\n+basic=YWRtaW46${MASK}`)
  expect(command).toMatchObject({ name: `echo ${MASK} | tee ${out}/echoed`, changes: { stdout: MASK } })
  expect(minion.log).toContain(`using ${MASK}`)
  expect(words(await shown('pillar.items'))).toContain(`password: ${MASK} host: db.example.org`)
  expect(await shown('state.show_sls', 'app')).toContain(MASK)
  expect(words((await minion.call('cmd.run', `echo ${MARKER}`)).stdout)).toBe(`local: ${MASK}`)
  expect((await master.run('jobs.list_jobs')).stdout).toContain(`echo ${MASK}`)
  expect(await expectNowhere(MARKER)).toContain(`'stdout': '${MASK}'`)
})

test('template, target and command errors leak nothing at debug level, and what is kept is private', async () => {
  const { fleet, master, minion, brine, shown, expectNowhere } = await secretFleet({
    'top.sls': "base: {'I@db:password:( and': [yaml]}",
    'template.sls': "{{ raise('bad ' ~ pillar.db.password) }}",
    'yaml.sls': 'a: {{ pillar.db.password }}: [',
    'function.sls': 'a: {{ pillar.db.password }}.run',
    'command.sls': 'a: {cmd.run: [name: "no-such-program --password={{ pillar.db.password }}"]}',
  })
  expect(JSON.stringify(await brine('state.apply', 'template'))).toContain(MASK)
  expect(JSON.stringify(await brine('state.apply', 'command'))).toContain(`--password=${MASK}`)
  for (const args of [['state.apply'], ['state.apply', 'yaml'], ['state.apply', 'function']]) await brine(...args)
  await brine('match.pillar_pcre', 'db:password:(')
  writeFiles(fleet.pillar, { 'top.sls': "base: {'*': [db], 'J@db:password:(': [db]}" })
  await shown('pillar.items')
  writeFiles(fleet.pillar, {
    'top.sls': "base: {'*': [db]}",
    'db.sls': `{% do salt['log.error']('set to ${MARKER}') %}\npassword: ${MARKER}`,
  })
  await shown('pillar.items')
  expect(master.log).toContain(`set to ${MASK}`)
  for (const value of ['never-met: [', '*never-met', '!never-met']) {
    writeFiles(fleet.pillar, { 'db.sls': `password: ${value}` })
    expect(await brine('pillar.items')).toContain('Pillar failed to render')
  }
  await expectNowhere(MARKER, 'never-met')

  const kept = [master, minion].flatMap(({ folder }) => filesBelow(join(folder, 'var')))
  expect(kept.some((path) => path.endsWith('store.sqlite'))).toBe(true)
  expect(kept.filter((path) => statSync(path).mode & 0o077)).toEqual([])
})

test('a job that asks for no pillar masks what earlier jobs met, in streamed output too', async () => {
  const { fleet, master, out, brine, shown, minion } = await secretFleet({ 'app.sls': APP })
  await brine('state.apply', 'app')
  await minion.stop()
  await minion.start()
  // A job that rendered pillar would now fail.
  writeFiles(fleet.pillar, { 'db.sls': '{{ broken' })
  expect(words(await shown('cmd.run', `cat ${out}/echoed`))).toBe(`web1: ${MASK}`)
  expect(words(await shown('test.echo', MARKER))).toBe(`web1: ${MASK}`)

  const wait = (name) => `for i in $(seq 600); do [ -e ${out}/${name} ] && break; sleep 0.1; done`
  const script = `printf 'first '; head -c 9 ${out}/echoed; ${wait('a')}; echo aside >&2; ${wait('b')}; tail -c +10 ${out}/echoed`
  const { jid } = json(await master.brine('--async', '--out=json', 'web1', 'cmd.run_all', `${script}; ${wait('c')}`))
  let streamed = ''
  for await (const { output } of master.client.stream('progress', { jid })) {
    streamed += output.map(({ text }) => text).join('')
    for (const [seen, name] of [
      ['first', 'a'],
      ['aside', 'b'],
      [MASK, 'c'],
    ])
      if (streamed.includes(seen)) writeFileSync(join(out, name), '')
  }
  expect(streamed).toBe(`first aside\n${MASK}\n`)
})

test('so does the first job of all, and a scheduled job shows none in its arguments', async () => {
  const out = scratch({ file: MARKER })
  const schedule = `\nschedule: {backup: {function: test.arg, args: [-p${MARKER}], hours: 1, run_on_start: True}}`
  const pillar = pillarWith(MARKER)
  const { master } = await startFleet({
    pillar: { ...pillar, 'db.sls': pillar['db.sls'] + schedule },
    minions: { web1: { pillar_at_start: true } },
  })
  await until('the scheduled run', async () => (await master.client.ask('jobs', { limit: 1 })).length > 0)
  expect(Object.values(json(await master.run('jobs.list_jobs', '--out=json')))[0].Arguments).toEqual([`-p${MASK}`])
  expect(words((await master.brine('web1', 'cmd.run', `cat ${out}/file`)).stdout)).toBe(`web1: ${MASK}`)
})

test('so does a job that reaches a new minion before its daemon has a pillar', async () => {
  const out = scratch({ file: MARKER })
  const { fleet, minion } = await startFleet({
    pillar: { ...pillarWith(MARKER), 'db.sls': '{{ broken' },
    minions: { web1: { pillar_at_start: true } },
  })
  await minion('web1').daemon.logs(/in pillar are not loaded/)
  writeFiles(fleet.pillar, pillarWith(MARKER))
  expect(words((await fleet.master.brine('web1', 'cmd.run', `cat ${out}/file`)).stdout)).toBe(`web1: ${MASK}`)
})

test('neither side of a rotation shows, nor a secret given on the command line', async () => {
  const { fleet, out, brine, shown, expectNowhere } = await secretFleet({ 'app.sls': APP })
  await brine('state.apply', 'app')
  writeFiles(fleet.pillar, pillarWith('second-secret'))
  await brine('state.apply', 'app', 'test=True')
  expect(await shown('cmd.run', `cat ${out}/conf`)).toContain(`password=${MASK}`)
  await brine('state.apply', 'app', 'pillar={db: {password: inline-secret}}')
  expect(readFileSync(join(out, 'conf'), 'utf8')).toContain('password=inline-secret\n')
  await brine('state.apply', 'app')
  expect(await expectNowhere(MARKER, 'second-secret', 'inline-secret')).toContain(`{'db': {'password': '${MASK}'}}`)
})

test('unmask=True shows a secret to the caller, and it is in no event and on no disk', async () => {
  const { master, minion, shown, events } = await secretFleet()
  expect(await shown('pillar.get', 'db:password', 'unmask=True')).toContain(MARKER)
  expect(await shown('pillar.get', 'db:password', 'unmask=no')).toContain(MASK)
  expect(json(await minion.call('pillar.items', 'unmask=True', '--out=json')).local.db.password).toBe(MARKER)
  expect(words(await shown('test.arg', 'unmask=True', 'token=argument-secret'))).toContain(`token: ${MASK}`)
  const jobs = await master.client.ask('jobs', { limit: 9 })
  expect((await master.run('jobs.lookup_jid', jobs.at(-1).jid)).stdout).toContain(MARKER)
  await until('the spool to be delivered', () => filesBelow(minion.folder).some((path) => path.endsWith('.delivered')))
  const heard = await events()
  for (const secret of [MARKER, 'argument-secret']) {
    expect(heard).not.toContain(secret)
    expect(filesHolding(secret, master.folder, minion.folder)).toEqual([])
  }
})

test("the master's secret_keys decide on its minions", async () => {
  const { shown } = await secretFleet({}, { secret_keys: ['HO?T'] })
  expect(words(await shown('pillar.items'))).toContain(`password: ${MARKER} host: ${MASK}`)
})

test('without a master, the same is masked for a person and real for a program', async () => {
  const { fleet, minion } = await secretFleet({ 'app.sls': APP })
  const local = async (...args) =>
    (await minion.call('--local', '--file-root', fleet.states, '--pillar-root', fleet.pillar, ...args)).stdout
  expect(await local('state.show_sls', 'app')).toContain(`password=${MASK}`)
  expect(await local('state.show_sls', 'app', '--out=yaml')).toContain(`password=${MARKER}`)
  expect(await local('state.apply', 'app', '--out=json')).toContain(`password=${MASK}`)
})

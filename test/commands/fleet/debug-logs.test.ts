import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { filesHolding } from '../../support/leaks.ts'
import { writeFiles } from '../../support/scratch.ts'

/** Every secret here holds this, so one search finds any of them, whole or in part. */
const MARKER = 'marker7f3a'
const PILLAR = {
  'top.sls': "base: {'*': [db]}",
  'db.sls': `{% do salt['cmd.run']('true --login ${MARKER}-in-a-pillar-command') %}
db:
  host: db.example.org
  password: ${MARKER}-one
  private_key: |
    ${MARKER}-first-line
    ${MARKER}-second-line
`,
}

const app = (url) => `
{% do salt['http.query']('${url}/status?session=' ~ pillar.db.password) %}
greet:
  cmd.run:
    - name: echo {{ pillar.db.host }} {{ pillar.db.password }}
fail:
  cmd.run:
    - name: exit 3
`

const BROKEN = `first: test.nop
{{ pillar.db.private_key }}
{% for n in range(2) %}
key{{ n }}: {{ pillar.db.password }}
{% endfor %}
`

async function startServer() {
  const server = createServer((_request, response) => response.end('ok')).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  return `http://127.0.0.1:${await until('a port', () => server.address()?.port)}`
}

function expectExplained(log, url) {
  expect(log).toMatch(/rendered app\.sls in 'base' with jinja\|yaml in [\d.]+ ms/)
  expect(log).toMatch(/Jinja made this of app\.sls:.*- name: echo db\.example\.org \*{10}/s)
  expect(log).toMatch(/ran \(status 0, [\d.]+ ms\): echo db\.example\.org \*{10}/)
  expect(log).toMatch(/ran \(status 3, [\d.]+ ms\): exit 3/)
  expect(log).toMatch(/the state 'greet' \(cmd\.run\) ended in [\d.]+ ms: changed/)
  expect(log).toMatch(/the state 'fail' \(cmd\.run\) ended in [\d.]+ ms: failed/)
  expect(log).toContain(`HTTP GET ${url}/status: status 200`)
  expect(log).not.toContain(MARKER)
}

test('at debug level, every program tells what it rendered, fetched and ran, and no secret', async () => {
  const url = await startServer()
  const debug = { log_file: 'log', log_level_logfile: 'debug', log_format: 'json' }
  const { fleet, master, minion } = await startFleet({
    pillar: PILLAR,
    states: {
      'app.sls': app(url),
      'broken.sls': BROKEN,
      'react.sls': "{% do salt.log.debug('for ' ~ data.password) %}",
    },
    master: { ...debug, reactor: [{ go: ['salt://react.sls'] }] },
    minions: { web1: debug },
  })
  const web1 = minion('web1')
  const entriesOf = ({ folder }) =>
    readFileSync(join(folder, 'log'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  const messagesOf = (entries) => entries.map(({ message }) => message).join('\n')

  await master.brine('web1', 'state.apply', 'app')
  const [{ jid }] = await master.client.ask('jobs', { limit: 1 })
  await until("the job's last line", () => messagesOf(entriesOf(web1)).includes(`job ${jid} ended`))
  const ofJob = messagesOf(entriesOf(web1).filter((entry) => entry.jid === jid && entry.minion === 'web1'))
  expectExplained(ofJob, url)
  expect(ofJob).toMatch(/revision \S+ has 3 files in 'base'.*fetched salt:\/\/app\.sls in 'base': \d+ bytes/s)
  const onMaster = messagesOf(entriesOf(master).filter((entry) => entry.minion === 'web1'))
  expect(onMaster).toContain("pillar of web1: SLS 'db' in 'base' was rendered")
  expect(onMaster).toMatch(/ran \(status 0, [\d.]+ ms\): \S+ \.\.\.\nrendered db\.sls in 'base' with jinja\|yaml/)
  expect(entriesOf(master)).toContainEqual(
    expect.objectContaining({ jid, minion: 'web1', message: expect.stringContaining('reported on job') }),
  )
  expect(web1.log).not.toContain('"debug"')

  await master.run('event.send', 'go', `{password: ${MARKER}-event}`)
  const reacted = await until('the reaction', () => entriesOf(master).find(({ message }) => message.startsWith('for ')))
  expect(reacted).toMatchObject({ level: 'debug', jid: expect.any(String), message: `for ${MASK}` })

  const called = await web1.call('-l', 'debug', 'state.apply', 'app')
  expect(called.stderr).toContain("salt://app.sls in 'base' is in the cache")

  const local = fleet.addMinion('local', {
    file_roots: { base: [fleet.states] },
    pillar_roots: { base: [fleet.pillar] },
  })
  const { stderr } = await local.call('--local', '-l', 'debug', 'state.apply', 'app')
  expectExplained(stderr, url)
  expect(stderr).toContain(`[DEBUG] salt://app.sls in 'base' is ${fleet.states}/app.sls`)
  expectExplained((await master.run('-l', 'debug', 'state.orchestrate', 'app')).stderr, url)

  const hidden = await web1.call(
    ...['-l', 'debug', 'cmd.run', `cat # ${MARKER}-quiet`, 'output_loglevel=quiet', 'hide_output=True'],
    ...[`stdin=${MARKER}-input`, `env={A: ${MARKER}-variable}`],
  )
  expect(hidden.stderr).toContain('ran (status 0')

  const [error] = json(await master.brine('web1', 'state.apply', 'broken', '--out=json')).web1
  expect(error).toMatch(/^broken\.sls:2: /)
  expect(error).toContain(`rendered as:\n    1 | first: test.nop\n  > 2 | ${MASK}\n    3 | ${MASK}\n`)

  writeFiles(fleet.pillar, { 'db.sls': `{% if true %}\nlogin: ${MARKER}-unknown: [\n{% endif %}` })
  const failed = await local.call('--local', '-l', 'debug', 'pillar.items')
  const refused = await master.brine('web1', 'pillar.items')
  for (const { stdout } of [failed, refused]) expect(stdout).toContain('db.sls:2: ')

  await Promise.all([web1.stop(), master.stop()])
  const printed = [called, hidden, failed, refused].flatMap(({ stdout, stderr }) => [stdout, stderr])
  expect([...printed, error, master.log, web1.log].join('\n')).not.toContain(MARKER)
  expect(filesHolding(MARKER, master.folder, web1.folder, local.folder)).toEqual([])
})

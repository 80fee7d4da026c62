import { expect, test } from 'vitest'
import { addKey, EVERYTHING, shareApiFleet } from '../../support/api.ts'
import { until } from '../../support/fleet.ts'

const api = shareApiFleet(
  { ada: EVERYTHING },
  {
    minions: { web1: {}, web2: {}, db1: { grains: { huge: 2n ** 70n } }, odd: {} },
    states: {
      'top.sls': "base: {'web*': [site], db1: [site, fault], odd: [missing]}",
      'site.sls': 'first: test.succeed_with_changes\nsecond: {test.nop: [{require: [first]}]}',
      'fault.sls': 'third: {test.fail_without_changes: [{onchanges: [first]}]}',
    },
    pillar: { 'top.sls': "base: {'*': [common]}", 'common.sls': 'a: 1' },
  },
)

async function runToEnd(request: object) {
  const { status, body } = await api.users.ada.post('/v1/jobs', request)
  expect(status).toBe(202)
  const live = await api.users.ada.listen(`/v1/jobs/${body.jid}/live`)
  await live.ended
  return { jid: body.jid, frames: live.frames() }
}

const verdicts = async () =>
  Object.fromEntries(
    (await api.users.ada.get('/v1/fleet')).body.minions.map(({ id, highstate }) => [id, highstate?.verdict]),
  )

test('a highstate is watched live, folded, summed up for the fleet, and read as a timeline', async () => {
  const { ada } = api.users
  const { jid, frames } = await runToEnd({ tgt: '*', fun: 'state.apply' })
  expect(frames.at(0)).toMatchObject({ name: 'job', data: { jid, fun: 'state.apply', user: 'api:ada' } })
  expect(frames.at(-1).name).toBe('end')
  expect(frames.map(({ name }) => name)).toContain('progress')
  const streamed = frames.filter(({ name }) => name === 'outcomes').map(({ data }) => data)

  const { outcomes, groups, job } = (await ada.get(`/v1/jobs/${jid}`)).body
  expect(job.counts).toEqual({ succeeded: 2, failed: 2 })
  expect(streamed.flatMap((page) => page.outcomes)).toHaveLength(4)
  expect(streamed.flatMap((page) => page.groups)).toEqual(expect.arrayContaining(groups))
  const groupOf = (id: string) =>
    groups.find(({ group }) => group === outcomes.find(({ minion }) => minion === id).group)
  expect(groups).toHaveLength(3)
  expect(groupOf('web1')).toBe(groupOf('web2'))
  expect(groupOf('web1')).toMatchObject({ verdict: 'changed', states: [{ id: 'first' }] })
  expect(groupOf('odd').value).toEqual([expect.stringMatching(/missing/)])

  expect(await verdicts()).toEqual({ web1: 'changed', web2: 'changed', db1: 'failed', odd: 'broken' })
  expect((await ada.get('/v1/minions/db1')).body).toMatchObject({
    connected: true,
    grains: { id: 'db1', huge: '1180591620717411303424' },
    highstate: { jid, states: 3, changed: 1, failed: 1 },
  })
  const { states } = (await ada.get(`/v1/jobs/${jid}/minions/db1`)).body
  expect(states).toMatchObject([
    { id: 'first', sls: 'site', startMs: 0, requisites: [] },
    { id: 'second', changes: null, requisites: [{ kind: 'require', key: states[0].key }] },
    { id: 'third', result: false, requisites: [{ kind: 'onchanges', key: states[0].key }] },
  ])

  await runToEnd({ tgt: 'web1', fun: 'state.apply', arg: ['test=True'] })
  expect(await verdicts()).toMatchObject({ web1: 'drifted', web2: 'changed' })
})

test('metrics count jobs, failures and drift', async () => {
  const read = async () => {
    const { text, headers } = await api.users.ada.get('/metrics')
    expect(headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/)
    return Object.fromEntries(
      Array.from(text.matchAll(/^brine_(.*) (\S+)$/gm), ([, name, value]) => [name, Number(value)]),
    )
  }
  const before = await read()
  await runToEnd({ tgt: '*', fun: 'state.apply' })
  const after = await read()
  expect(Object.values(after).filter(Number.isNaN)).toEqual([])
  expect(after).toMatchObject({
    jobs_total: before.jobs_total + 1,
    'job_reports_total{status="failed"}': before['job_reports_total{status="failed"}'] + 2,
    'minions_by_highstate{verdict="changed"}': 2,
    'minions_by_highstate{verdict="broken"}': 1,
    'check_ok{check="minions"}': 1,
    minions_connected: 4,
    states_failed: 1,
    states_drifted: 3,
  })
  expect(after.pillar_render_seconds_total).toBeGreaterThan(0)
})

test('the history comes by page, for the fleet or for one minion', async () => {
  const jids: string[] = []
  for (const tgt of ['web*', 'db1', 'web1']) jids.unshift((await runToEnd({ tgt, fun: 'test.echo', arg: ['5'] })).jid)
  const page = async (query: string) => (await api.users.ada.get(`/v1/jobs?${query}`)).body
  expect(await page('limit=2')).toMatchObject({
    jobs: [{ jid: jids[0], arguments: [5] }, { jid: jids[1] }],
    next: jids[1],
  })
  expect((await page(`limit=1&before=${jids[1]}`)).jobs).toMatchObject([{ jid: jids[2], counts: { succeeded: 2 } }])
  expect((await page('limit=1&minion=web2')).jobs).toMatchObject([{ jid: jids[2], counts: { succeeded: 1 } }])
  expect((await page('')).next).toBe(null)
  for (const query of ['limit=0', 'before=x']) expect((await page(query)).status).toBe(400)
})

test('a target is previewed, and a job for a minion that is away can be cancelled', async () => {
  const { ada } = api.users
  await addKey(api.master, 'away', 'accepted')
  expect((await ada.get('/v1/targets?tgt=web*+and+not+web1')).body).toEqual({ minions: ['web2'], unknown: [] })
  expect((await ada.get('/v1/targets?tgt=web*+and')).status).toBe(400)
  expect((await ada.post('/v1/jobs', { tgt: 'nobody*', fun: 'test.ping' })).status).toBe(400)
  expect((await ada.get('/v1/minions/away')).body).toEqual({
    id: 'away',
    kind: 'brine',
    connected: false,
    grains: { id: 'away' },
  })

  const { jid } = (await ada.post('/v1/jobs', { tgt: 'away', fun: 'test.ping', timeout: 600 })).body
  expect((await ada.get(`/v1/jobs/${jid}`)).body.outcomes).toMatchObject([{ status: 'queued' }])
  expect((await ada.post(`/v1/jobs/${jid}/cancel`)).body).toEqual({ withdrawn: ['away'], stopping: [] })
  expect((await ada.get(`/v1/jobs/${jid}`)).body.groups).toMatchObject([{ verdict: 'cancelled' }])
})

test('a key is accepted only by its exact id and fingerprint', async () => {
  const { ada } = api.users
  const [own, other] = [await addKey(api.master, 'newer', 'pending'), await addKey(api.master, 'new', 'pending')]
  expect((await ada.post('/v1/keys/accept', { id: 'new*', fingerprint: other })).status).toBe(404)
  expect((await ada.post('/v1/keys/accept', { id: 'newer', fingerprint: other })).status).toBe(404)
  expect((await ada.post('/v1/keys/accept', { id: 'newer', fingerprint: own })).body.state).toBe('accepted')
  expect((await ada.post('/v1/keys/reject', { id: 'newer', fingerprint: own })).status).toBe(404)
  expect((await ada.get('/v1/keys?state=pending')).body.keys).toEqual([
    { id: 'new', state: 'pending', kind: 'brine', fingerprint: other, actions: ['accept', 'reject', 'delete'] },
  ])
  expect((await ada.get('/v1/minions/*')).status).toBe(404)
  expect((await ada.post('/v1/keys/reject', { id: 'new', fingerprint: other })).body.state).toBe('rejected')
})

test('health is sampled over time, and whoami tells what to offer', async () => {
  const { ada } = api.users
  const health = await until('a sample with every minion', async () => {
    const { body } = await ada.get('/v1/health')
    return body.samples.at(-1)?.connected === 4 && body
  })
  expect(health.checks.map(({ name }) => name)).toContain('pillar cache')
  const { at } = health.samples.at(-1)
  expect((await ada.get(`/v1/health?since=${at}`)).body.samples.filter((sample) => sample.at <= at)).toEqual([])
  expect((await ada.get('/v1/whoami')).body).toMatchObject({
    user: 'ada',
    perms: EVERYTHING,
    may: { runJobs: true, acceptKeys: true },
  })
})

test('the console is served under a policy that lets it load nothing from outside', async () => {
  const { anyone } = api
  for (const path of ['/', '/console'])
    expect((await anyone.get(path, { accept: 'text/html' })).headers.get('location')).toBe('console/')
  const { headers, text } = await anyone.get('/console/')
  expect(text).toMatch(/^<!doctype html>/i)
  expect(headers.get('content-security-policy')).toMatch(/default-src 'none'.*script-src 'self';/)
  const script = await anyone.get('/console/console.js')
  expect(script.headers.get('content-type')).toMatch(/^text\/javascript/)
  expect((await anyone.get('/console/console.js', { 'if-none-match': script.headers.get('etag') })).status).toBe(304)
  expect((await api.users.ada.get('/v1/fleet')).headers.get('cache-control')).toBe('no-store')
})

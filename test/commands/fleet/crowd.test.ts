import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { outcomesOf, runJob, submit } from '../../../bench/measure/jobs.ts'
import { tally } from '../../../bench/measure/statistics.ts'
import { usageOf } from '../../../bench/measure/usage.ts'
import type { Experience, Plan } from '../../../bench/simulated/plan.ts'
import { numberedIds, Swarm } from '../../../bench/simulated/swarm.ts'
import type { Outcome } from '../../../master/core/store.ts'
import type { Settings } from '../../../scripts/fleet/fleet.ts'
import { toPayload } from '../../../shared/protocol/payload.ts'
import { sameBytes } from '../../../shared/system/crypto/keys.ts'
import { QUICK, startFleet, until } from '../../support/fleet.ts'

async function startCrowd(count: number, options: Settings = {}, plan: Partial<Plan> = {}) {
  const { fleet, master } = await startFleet({ master: { auto_accept: false, ...options } })
  const { client } = master
  const settings = { ...QUICK, auth_timeout: 60, master: `127.0.0.1:${fleet.port}`, ...plan.settings }
  const swarm = new Swarm({ ...plan, ids: numberedIds('sim', count), settings }).launch()
  onTestFinished(() => swarm.kill())
  await until('every key', async () => (await client.ask('keys', {})).keys.length === count)
  await client.ask('moveKeys', { keys: (await client.ask('keys', {})).keys, to: 'accepted' })
  await swarm.signedIn(master)
  return { master, client, swarm, ids: swarm.ids }
}

/** A source of pillar that answers nobody until it is released. */
async function stalledSource() {
  const held: ServerResponse[] = []
  const source = { url: '', asked: [] as string[], release }
  let released = false
  const server = createServer((request, response) => {
    source.asked.push(request.url?.slice(1) ?? '')
    if (released) response.end('{}')
    else held.push(response)
  })
  function release() {
    released = true
    for (const response of held) response.end('{}')
  }
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  source.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/%s`
  return source
}

const statuses = (outcomes: readonly Pick<Outcome, 'status'>[]) => tally(outcomes.map(({ status }) => status))

/** All but having waited for its key to be accepted. */
const troublesOf = ({ problems }: Experience) => problems.filter((problem) => !problem.includes('(fingerprint '))

async function expectOneRunEach(swarm: Swarm, jid: string) {
  expect((await swarm.experiences()).map(({ runs }) => runs)).toEqual(swarm.ids.map(() => [jid]))
}

test('a ping is answered while a slow pillar holds every worker, and no highstate is lost', async () => {
  const source = await stalledSource()
  const { client, swarm, ids } = await startCrowd(200, {
    worker_threads: 2,
    ext_pillar: [{ http_json: { url: source.url } }],
  })
  const jid = await submit(client, { minions: ids, fun: 'state.apply' })
  await until('all to wait for pillar', async () => (await client.ask('health', {})).lanes.pillar.running === 200)
  await until('renders to queue', async () => (await client.ask('health', {})).pillar.queue.waiting.queued > 100)

  expect(statuses(await runJob(client, { minions: ids, fun: 'test.ping' }))).toBe('200 succeeded')
  expect(statuses((await client.ask('job', { jid })).deliveries)).toBe('200 running')

  source.release()
  expect(statuses(await outcomesOf(client, jid))).toBe('200 succeeded')
  expect(source.asked.toSorted()).toEqual(ids)
  await expectOneRunEach(swarm, jid)
  expect(await client.ask('jobs', { limit: 10 })).toHaveLength(2)
  expect((await swarm.experiences()).flatMap(troublesOf)).toEqual([])
})

test('300 reports of 200 KB at once are all stored whole, in bounded memory', async () => {
  const report = toPayload(randomBytes(200_000))
  const { master, client, ids } = await startCrowd(300, {}, { report })
  const outcomes = await runJob(client, { minions: ids, fun: 'state.apply' })
  expect(statuses(outcomes)).toBe('300 succeeded')
  expect(outcomes.filter(({ payload }) => payload && sameBytes(payload, report))).toHaveLength(300)
  expect(usageOf(master.daemon?.child).peakMegabytes).toBeLessThan(600)
})

test('minions that are told "busy" come back on the same connection, and lose nothing', async () => {
  const { client, swarm, ids } = await startCrowd(100, { lane_capacity: 4 })
  const jid = await submit(client, { minions: ids, fun: 'state.apply' })
  expect(statuses(await outcomesOf(client, jid))).toBe('100 succeeded')
  await expectOneRunEach(swarm, jid)
  const { lanes, minions } = await client.ask('health', {})
  expect(lanes.job.busy + lanes.file.busy + lanes.pillar.busy).toBeGreaterThan(0)
  expect(minions.signIns).toBe(100)
})

test('deleting keys cuts those minions off, and the others neither sign in again nor miss a job', async () => {
  const { client, swarm, ids } = await startCrowd(200)
  const [deleted, kept] = [ids.slice(0, 20), ids.slice(20)]
  const { keys } = await client.ask('keys', {})
  const [before, , during] = await Promise.all([
    submit(client, { minions: kept, fun: 'state.apply' }),
    client.ask('moveKeys', { keys: keys.filter(({ id }) => deleted.includes(id)), to: 'deleted' }),
    submit(client, { minions: kept, fun: 'state.apply' }),
  ])
  expect((await client.ask('health', {})).minions.connected).toBe(180)

  const after = await submit(client, { minions: ids, fun: 'state.apply' })
  for (const jid of [before, during, after]) expect(statuses(await outcomesOf(client, jid))).toBe('180 succeeded')
  await until('the deleted to notice', async () =>
    (await swarm.experiences()).slice(0, 20).every(({ problems }) => problems.length > 1),
  )
  const experiences = await swarm.experiences()
  expect(experiences.map(({ signIns }) => signIns.length)).toEqual(ids.map(() => 1))
  expect(experiences.map(({ runs }) => runs.length)).toEqual(ids.map((id) => (deleted.includes(id) ? 0 : 3)))
  expect(experiences.slice(20).flatMap(troublesOf)).toEqual([])
})

test('a job sent the moment that the master has restarted runs once everywhere, and minions return spread out', async () => {
  const { master, client, swarm, ids } = await startCrowd(200, {}, { settings: { random_reauth_delay: 8 } })
  const killedAt = Date.now()
  await master.stop('SIGKILL')
  await master.start()
  const jid = await submit(client, { minions: ids, fun: 'state.apply' })
  expect(statuses(await outcomesOf(client, jid))).toBe('200 succeeded')
  await expectOneRunEach(swarm, jid)
  // A busy machine can only make them later.
  const returns = (await swarm.experiences()).map(({ signIns }) => Math.max(...signIns) - killedAt)
  expect(returns.filter((ms) => ms > 4000).length).toBeGreaterThan(50)
})

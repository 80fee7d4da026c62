// A whole fleet runs its first highstate at once, and then the master is killed.
import { cpSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import type { MasterClient } from '../master/control/client/client.ts'
import type { Fleet, Master } from '../scripts/fleet/fleet.ts'
import { sameBytes } from '../shared/system/crypto/keys.ts'
import { check, FLEET_TREE, note, wholeNumber, withFleet } from './measure/benchmark.ts'
import { outcomesOf, runJob, submit } from './measure/jobs.ts'
import { quantile, seconds, tally } from './measure/statistics.ts'
import { usageOf } from './measure/usage.ts'
import { type Rehearsal, rehearse } from './simulated/rehearsal.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED } from './simulated/swarm.ts'

const IDLE_MINION = 'idle'
const PING_EVERY_MS = 100
const LIMITS = { pingMs: 1000, megabytes: 1024, returnMs: 30_000 }

const flags = new Command('bench:storm')
  .option('--minions <count>', 'simulated minions', wholeNumber, 5000)
  .parse()
  .opts<{ minions: number }>()

console.log(WHAT_IS_SIMULATED)
await withFleet({}, async (fleet) => {
  const { master } = fleet
  const { grains, report } = await prepare(fleet)
  const settings = { master: `127.0.0.1:${fleet.port}` }
  const swarm = new Swarm({ ids: numberedIds('sim', flags.minions), settings, grains, report })
  try {
    await timed(master, `${flags.minions} new minions signed in`, () => swarm.launch().signedIn(master))
    await pingAll(master, swarm)
    const jid = await storm(master, swarm, report)
    await killMaster(master, swarm)
    await checkReports(master.client, swarm, jid, report, 'every report is still there')
    await pingAll(master, swarm)
    checkMemory(master)
  } finally {
    await swarm.kill()
  }
})

/** Leaves the master running with cold caches, and the real minion idle. */
async function prepare(fleet: Fleet): Promise<Rehearsal> {
  const { master } = fleet
  cpSync(FLEET_TREE, fleet.folder, { recursive: true })
  await master.start()
  const rehearsal = await rehearse(fleet, IDLE_MINION)
  await master.stop()
  await master.start()
  await rehearsal.minion.start()
  return rehearsal
}

async function timed<T>(master: Master, what: string, work: () => Promise<T>): Promise<T> {
  const before = { at: performance.now(), cpuSeconds: usageOf(master.daemon?.child).cpuSeconds }
  const result = await work()
  const cpuMs = (usageOf(master.daemon?.child).cpuSeconds - before.cpuSeconds) * 1000
  note(`${what} in ${seconds(performance.now() - before.at)}; master CPU ${(cpuMs / flags.minions).toFixed(2)} ms each`)
  return result
}

async function pingAll(master: Master, { ids }: Swarm): Promise<void> {
  const outcomes = await timed(master, 'pinged all', () => runJob(master.client, { minions: ids, fun: 'test.ping' }))
  const statuses = outcomes.map(({ status }) => status)
  check(statuses.filter((status) => status === 'succeeded').length === ids.length, 'all answer', tally(statuses))
}

async function storm(master: Master, swarm: Swarm, report: Uint8Array): Promise<string> {
  const { client } = master
  const startedAt = Date.now()
  const earlierProblems = new Map((await swarm.experiences()).map(({ id, problems }) => [id, problems.length]))
  note(`problems before the storm: ${tally((await swarm.experiences()).flatMap(({ problems }) => problems))}`)

  const over = new AbortController()
  const [jid, pings] = await Promise.all([
    timed(master, 'all synced, fetched pillar and reported', async () => {
      const id = await submit(client, { minions: swarm.ids, fun: 'state.apply' })
      await outcomesOf(client, id)
      return id
    }).finally(() => over.abort()),
    keepPinging(client, over.signal),
  ])

  const experiences = await swarm.experiences()
  const troubles = experiences.flatMap(({ id, problems, signIns }) => [
    ...problems.slice(earlierProblems.get(id)),
    ...signIns.filter((time) => time >= startedAt).map(() => 'signed in again'),
  ])
  check(troubles.length === 0, 'no timeout or eviction', tally(troubles))
  await checkReports(client, swarm, jid, report, 'every report is stored once')
  const [median, slowest] = [quantile(pings, 0.5), quantile(pings, 1)]
  check(
    slowest < LIMITS.pingMs,
    `an idle real minion answers within ${seconds(LIMITS.pingMs)}`,
    `${pings.length} pings, median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms`,
  )
  checkMemory(master)
  const { lanes, eventLoopDelayMs } = await client.ask('health', {})
  const waits = Object.entries(lanes).map(([name, { waitMs }]) => `${name} ${seconds(waitMs.max)}`)
  note(`longest wait by lane: ${waits.join(', ')}; event loop ${eventLoopDelayMs.max.toFixed(0)} ms`)
  return jid
}

/** Gives how long each ping took, from submitting it to reading its result. One that failed took for ever. */
async function keepPinging(client: MasterClient, signal: AbortSignal): Promise<number[]> {
  const durations: number[] = []
  do {
    const sentAt = performance.now()
    const [outcome] = await runJob(client, { minions: [IDLE_MINION], fun: 'test.ping' })
    durations.push(outcome?.status === 'succeeded' ? performance.now() - sentAt : Number.POSITIVE_INFINITY)
    await sleep(PING_EVERY_MS)
  } while (!signal.aborted)
  return durations
}

async function checkReports(
  client: MasterClient,
  swarm: Swarm,
  jid: string,
  report: Uint8Array,
  claim: string,
): Promise<void> {
  const outcomes = await outcomesOf(client, jid)
  const whole = outcomes.filter(
    ({ status, payload }) => status === 'succeeded' && payload && sameBytes(payload, report),
  )
  const runs = (await swarm.experiences()).flatMap((experience) => experience.runs).length
  // A report that the master could not match to its job would be kept as a job of its own.
  const strays = (await client.ask('jobs', { limit: 1000 })).filter(({ user }) => user.startsWith('minion:')).length
  check(
    whole.length === swarm.ids.length && runs === swarm.ids.length && strays === 0,
    claim,
    `${runs} runs, ${whole.length} reports equal to what was sent, ${strays} strays`,
  )
}

function checkMemory(master: Master): void {
  const { peakMegabytes, descriptors } = usageOf(master.daemon?.child)
  const reading = `${peakMegabytes.toFixed(0)} MB at its peak, with ${descriptors} descriptors`
  check(peakMegabytes < LIMITS.megabytes, `the master stays under ${LIMITS.megabytes} MB`, reading)
}

async function killMaster(master: Master, swarm: Swarm): Promise<void> {
  const killedAt = Date.now()
  await master.stop('SIGKILL')
  const goneAt = Date.now()
  await master.start()
  note(`kill -9 of the master; it listens again after ${seconds(Date.now() - killedAt)}`)
  await timed(master, 'all signed in again', () => swarm.signedIn(master, goneAt))
  const returns = (await swarm.experiences()).map(({ signIns }) => Math.max(...signIns) - killedAt)
  const last = quantile(returns, 1)
  const reading = `median ${seconds(quantile(returns, 0.5))}, last ${seconds(last)}`
  check(last < LIMITS.returnMs, `all are back within ${seconds(LIMITS.returnMs)}`, reading)
  for (let second = 0; second <= last / 1000; second++) {
    const count = returns.filter((time) => Math.floor(time / 1000) === second).length
    note(`${String(second).padStart(3)} s ${String(count).padStart(5)} ${'#'.repeat((200 * count) / returns.length)}`)
  }
}

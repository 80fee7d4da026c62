// What a storm does and checks, whatever the kind of its minions.
import { setTimeout as sleep } from 'node:timers/promises'
import type { MasterClient } from '../../master/control/client/client.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { sameBytes } from '../../shared/system/crypto/keys.ts'
import { check, note } from '../measure/benchmark.ts'
import { outcomesOf, runJob, submit } from '../measure/jobs.ts'
import { quantile, seconds, tally } from '../measure/statistics.ts'
import { usageOf } from '../measure/usage.ts'
import type { Swarm } from '../simulated/swarm.ts'

export const IDLE_MINION = 'idle'
const PING_EVERY_MS = 100
const LIMITS = { pingMs: 1000, megabytes: 1024 }
/** The limits on memory and on returning are for this many minions, and grow with a larger fleet. */
const USUAL_FLEET = 5000

export function scaled(limit: number, { ids }: Swarm): number {
  return Math.round(limit * Math.max(1, ids.length / USUAL_FLEET))
}

export async function timed<T>(master: Master, { ids }: Swarm, what: string, work: () => Promise<T>): Promise<T> {
  const before = { at: performance.now(), cpuSeconds: usageOf(master.daemon?.child).cpuSeconds }
  const result = await work()
  const cpuMs = (usageOf(master.daemon?.child).cpuSeconds - before.cpuSeconds) * 1000
  note(`${what} in ${seconds(performance.now() - before.at)}; master CPU ${(cpuMs / ids.length).toFixed(2)} ms each`)
  return result
}

export async function pingAll(master: Master, swarm: Swarm): Promise<void> {
  const { ids } = swarm
  const outcomes = await timed(master, swarm, 'pinged all', () =>
    runJob(master.client, { minions: ids, fun: 'test.ping' }),
  )
  const statuses = outcomes.map(({ status }) => status)
  check(statuses.filter((status) => status === 'succeeded').length === ids.length, 'all answer', tally(statuses))
}

export async function storm(master: Master, swarm: Swarm, report: Uint8Array): Promise<string> {
  const { client } = master
  const startedAt = Date.now()
  const earlierProblems = new Map((await swarm.experiences()).map(({ id, problems }) => [id, problems.length]))
  note(`problems before the storm: ${tally((await swarm.experiences()).flatMap(({ problems }) => problems))}`)

  const jid = await whilePinging(client, () =>
    timed(master, swarm, 'all synced, fetched pillar and reported', async () => {
      const id = await submit(client, { minions: swarm.ids, fun: 'state.apply' })
      await outcomesOf(client, id)
      return id
    }),
  )

  const experiences = await swarm.experiences()
  const troubles = experiences.flatMap(({ id, problems, signIns }) => [
    ...problems.slice(earlierProblems.get(id)),
    ...signIns.filter((time) => time >= startedAt).map(() => 'signed in again'),
  ])
  check(troubles.length === 0, 'no timeout or eviction', tally(troubles))
  await checkReports(client, swarm, jid, report, 'every report is stored once')
  checkMemory(master, swarm)
  const { lanes, eventLoopDelayMs } = await client.ask('health', {})
  const waits = Object.entries(lanes).map(([name, { waitMs }]) => `${name} ${seconds(waitMs.max)}`)
  note(`longest wait by lane: ${waits.join(', ')}; event loop ${eventLoopDelayMs.max.toFixed(0)} ms`)
  return jid
}

/** Checks that the idle minion answers promptly throughout `work`. */
export async function whilePinging<T>(client: MasterClient, work: () => Promise<T>): Promise<T> {
  const over = new AbortController()
  const [result, pings] = await Promise.all([work().finally(() => over.abort()), keepPinging(client, over.signal)])
  const [median, slowest] = [quantile(pings, 0.5), quantile(pings, 1)]
  check(
    slowest < LIMITS.pingMs,
    `an idle real minion answers within ${seconds(LIMITS.pingMs)}`,
    `${pings.length} pings, median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms`,
  )
  return result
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

export async function checkReports(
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

export function checkMemory(master: Master, swarm: Swarm): void {
  const { peakMegabytes, descriptors } = usageOf(master.daemon?.child)
  const reading = `${peakMegabytes.toFixed(0)} MB at its peak, with ${descriptors} descriptors`
  const limit = scaled(LIMITS.megabytes, swarm)
  check(peakMegabytes < limit, `the master stays under ${limit} MB`, reading)
}

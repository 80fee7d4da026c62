// What one minion costs a cluster, in CPU time, memory and Redis commands, and what that comes to for a large fleet.
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import type { Fleet, Master } from '../scripts/fleet/fleet.ts'
import { freePortPair } from '../scripts/fleet/ports.ts'
import { RedisGroup } from '../scripts/fleet/redis.ts'
import { startWorker } from '../scripts/fleet/worker.ts'
import { costEach, Meter, printCosts } from './cluster/meter.ts'
import { type Costs, printEstimate } from './cluster/sizing.ts'
import { check, FLEET_TREE, note, positiveNumber, wholeNumber, withFleet } from './measure/benchmark.ts'
import { type Order, runJob } from './measure/jobs.ts'
import { tally } from './measure/statistics.ts'
import { usageOf } from './measure/usage.ts'
import { rehearse } from './simulated/rehearsal.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED } from './simulated/swarm.ts'

/** Each kind of job is run once to warm up, and then so often. */
const ROUNDS = 3

const flags = new Command('bench:cluster')
  .option('--minions <count>', 'simulated minions', wholeNumber, 1000)
  .option('--idle <seconds>', 'how long to watch the idle cluster, without and with minions', positiveNumber, 20)
  .parse()
  .opts<{ minions: number; idle: number }>()
/** For garbage to be collected, and departed minions to be noticed. */
const coolingMs = (flags.idle * 1000) / 3

console.log(WHAT_IS_SIMULATED)
console.log('All are on one master. The other has none, and so shows what a minion costs each of the other masters.')
await withFleet({}, async (fleet) => {
  const redis = await RedisGroup.start(join(fleet.folder, 'redis'), { replicas: 1 })
  try {
    await measure(fleet, redis)
  } finally {
    await redis.destroy()
  }
})

async function measure(fleet: Fleet, redis: RedisGroup): Promise<void> {
  const settings = { ...redis.settings, min_replicas: 1, redis_timeout: 10 }
  cpSync(FLEET_TREE, fleet.folder, { recursive: true })
  const own = await fleet.master.configure(settings).start()
  const other = await fleet.addMaster('other', await freePortPair(), settings).start()
  const emptyKb = await restingKilobytes(other)
  const worker = await startWorker(other)
  const { grains, report } = await rehearse(fleet, 'real')
  const meter = new Meter({ own: own.daemon, other: other.daemon, worker }, await redis.primary())
  const swarm = new Swarm({ ids: numberedIds('sim', flags.minions), settings: { master: own.address }, grains, report })
  try {
    const costs = await measureCosts(fleet, meter, swarm)
    // A running master's heap swings by more than its copy of the keys and grains takes, so a fresh one is weighed.
    await other.stop()
    const copyKb = Math.max(0, (await restingKilobytes(await other.start())) - emptyKb) / flags.minions
    note(`each other master's copy of a minion's key and grains takes ${copyKb.toPrecision(2)} KB`)
    printEstimate({ ...costs, copyKb })
  } finally {
    await swarm.kill()
  }
}

async function restingKilobytes({ daemon }: Master): Promise<number> {
  await sleep(coolingMs)
  return usageOf(daemon?.child).megabytes * 1024
}

async function measureCosts({ master, folder }: Fleet, meter: Meter, swarm: Swarm): Promise<Omit<Costs, 'copyKb'>> {
  const run = (order: Omit<Order, 'minions'>, rounds: number) =>
    meter.during(() => runOnAll(master, swarm, order, rounds))
  const idle = () => sleep(coolingMs).then(() => meter.during(() => sleep(flags.idle * 1000)))
  const work = { fun: 'ledger.work', args: [join(folder, 'ledger'), 'ticket', 0] }

  const signIns = await meter.during(() => swarm.launch().signedIn(master))
  await run(work, 1)
  const jobs = await run(work, ROUNDS)
  const firstHighstates = await run({ fun: 'state.apply' }, 1)
  await run({ fun: 'state.apply' }, 1)
  const highstates = await run({ fun: 'state.apply' }, ROUNDS)
  // Last, because a young process spends much of its idle time compiling.
  const connected = await idle()
  await swarm.kill()
  const empty = await idle()

  const { minions } = flags
  const signIn = costEach(minions, signIns, empty)
  const idleSecond = costEach((minions * connected.elapsedMs) / 1000, connected, empty)
  const job = costEach(minions * ROUNDS, jobs, connected)
  const firstHighstate = costEach(minions, firstHighstates, connected)
  const highstate = costEach(minions * ROUNDS, highstates, connected)
  printCosts({
    'First sign-in': signIn,
    'A second of idling': idleSecond,
    'A job with a small result': job,
    'First highstate': firstHighstate,
    'A later highstate': highstate,
  })
  note(`with no minions, a master uses ${((100 * empty.used.otherMs) / empty.elapsedMs).toFixed(1)}% of a core`)
  return { signIn, idleSecond, job, firstHighstate, highstate }
}

async function runOnAll({ client }: Master, { ids }: Swarm, order: Omit<Order, 'minions'>, rounds: number) {
  const statuses: string[] = []
  for (let round = 0; round < rounds; round++)
    statuses.push(...(await runJob(client, { minions: ids, ...order })).map(({ status }) => status))
  const { completed, takenBack } = (await client.ask('health', {})).pillar.queue.remote ?? {}
  check(
    statuses.filter((status) => status === 'succeeded').length === rounds * ids.length,
    `${order.fun} succeeds everywhere`,
    `${tally(statuses)}; so far the worker has done ${completed} renders, and ${takenBack} were taken back`,
  )
}

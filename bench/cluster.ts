// What one minion costs a cluster, in CPU time, memory and Redis commands, and what that comes to for a large fleet.
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import type { Fleet } from '../scripts/fleet/fleet.ts'
import { freePortPair } from '../scripts/fleet/ports.ts'
import { RedisGroup } from '../scripts/fleet/redis.ts'
import { startWorker } from '../scripts/fleet/worker.ts'
import { type Cost, Meter, printCosts } from './cluster/meter.ts'
import { printEstimate } from './cluster/sizing.ts'
import { check, FLEET_TREE, positiveNumber, wholeNumber, withFleet } from './measure/benchmark.ts'
import { type Order, runJob } from './measure/jobs.ts'
import { tally } from './measure/statistics.ts'
import { rehearse } from './simulated/rehearsal.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED } from './simulated/swarm.ts'

/** Only ends a wait that would never end. */
const PATIENCE_MS = 300_000
/** Each kind of job is run once to warm up, and then so often. */
const ROUNDS = 3

const flags = new Command('bench:cluster')
  .option('--minions <count>', 'simulated minions', wholeNumber, 1000)
  .option('--idle <seconds>', 'how long to watch the idle cluster, without and with minions', positiveNumber, 30)
  .parse()
  .opts<{ minions: number; idle: number }>()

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
  const worker = await startWorker(other)
  const { grains, report } = await rehearse(fleet, 'real')
  const meter = new Meter({ own: own.daemon, other: other.daemon, worker }, await redis.primary(), flags.minions)
  const swarm = new Swarm({
    ids: numberedIds('sim', flags.minions),
    settings: { master: `127.0.0.1:${fleet.port}` },
    grains,
    report,
  })
  const run = async (order: Omit<Order, 'minions'>, rounds = 1): Promise<Cost> => {
    const statuses: string[] = []
    const cost = await meter.each(rounds, async () => {
      const outcomes = await runJob(own.client, { minions: swarm.ids, ...order })
      statuses.push(...outcomes.map(({ status }) => status))
    })
    const succeeded = statuses.filter((status) => status === 'succeeded').length
    check(succeeded === rounds * flags.minions, `${order.fun} succeeds everywhere`, tally(statuses))
    return cost
  }
  try {
    await meter.calibrate(flags.idle * 1000)
    const signIn = await meter.each(1, () => swarm.launch().signedIn(own, 0, PATIENCE_MS))
    const idleSecond = await meter.each(Math.ceil(flags.idle), () => sleep(1000))
    const work = { fun: 'ledger.work', args: [join(fleet.folder, 'ledger'), 'ticket', 0] }
    await run(work)
    const job = await run(work, ROUNDS)
    const firstHighstate = await run({ fun: 'state.apply' })
    const highstate = await run({ fun: 'state.apply' }, ROUNDS)
    printCosts({
      'First sign-in': signIn,
      'A second of idling': idleSecond,
      'A job with a small result': job,
      'First highstate': firstHighstate,
      'A later highstate': highstate,
    })
    printEstimate({ signIn, idleSecond, job, highstate })
  } finally {
    await swarm.kill()
  }
}

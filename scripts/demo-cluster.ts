// `npm run demo:cluster`: Redis, two masters, a worker and three minions on loopback, in a scratch folder. One master is killed.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from '../shared/base/errors/brine-error.ts'
import { addExampleMinions, announce, installExample, interruption, ROLES, show } from './fleet/demonstration.ts'
import { Fleet, type Master } from './fleet/fleet.ts'
import { until } from './fleet/processes.ts'
import { RedisGroup, requireRedisServer } from './fleet/redis.ts'
import { startWorker } from './fleet/worker.ts'

const MINIONS = Object.keys(ROLES)
const NAMES = ['north', 'south']
const APPLY = ['*', 'state.apply', '--state-output=terse']

const minionsOn = async (master: Master): Promise<number> => (await master.client.ask('health', {})).minions.connected

async function start(fleet: Fleet, redis: RedisGroup): Promise<Master[]> {
  const settings = (name: string) => ({ ...redis.settings, cluster_node_name: name, cluster_heartbeat_interval: 1 })
  const masters = await fleet.masters(2)
  installExample('quickstart', fleet)
  for (const [index, master] of masters.entries()) await master.configure(settings(NAMES[index] ?? '')).start()
  await startWorker(fleet.addMaster('render', fleet.port, settings('render')))
  const minions = addExampleMinions(fleet, {
    master: masters.map(({ address }) => address),
    heartbeat_interval: 2,
    random_reauth_delay: 1,
  })
  for (const minion of minions) minion.launch()
  await until(
    'the minions to offer their keys',
    async () => (await fleet.master.client.ask('keys', {})).keys.length === minions.length,
  )
  return masters
}

/** Waits for the heartbeats to tell what has just happened. The exit status is not 0 when the cluster is degraded. */
async function showStatus(master: Master, comment: string, state: 'healthy' | 'degraded'): Promise<void> {
  await until(`the cluster to be ${state}`, async () => {
    const status = JSON.parse((await master.run('cluster.status', '--out=json')).stdout)
    const connected = status.masters.reduce((sum: number, { minions }: { minions: number }) => sum + minions, 0)
    return status.state === state && connected === MINIONS.length
  })
  announce(comment, 'brine-run', 'cluster.status')
  process.stdout.write((await master.run('cluster.status')).stdout)
}

async function tour(masters: readonly Master[]): Promise<void> {
  const [north, south] = masters as [Master, Master]
  await show(north, 'Three minions have offered their keys. Accept them on either master.', 'brine-key', '-A', '-y')
  await north.sees(...MINIONS)
  await showStatus(north, 'Each minion has picked a master at random.', 'healthy')
  await show(north, 'Apply the example tree. The job reaches the minions of both masters.', 'brine', ...APPLY)
  const [victim, survivor] = (await minionsOn(north)) > (await minionsOn(south)) ? [north, south] : [south, north]
  const pid = String(victim.daemon?.child.pid)
  announce(`Kill ${NAMES[masters.indexOf(victim)]}, which has most of the minions.`, 'kill', '-9', pid)
  await victim.stop('SIGKILL')
  await until('the minions to move', async () => (await minionsOn(survivor)) === MINIONS.length)
  await show(survivor, 'They have moved to the other master. Apply again: nothing changes.', 'brine', ...APPLY)
  await showStatus(survivor, 'The cluster says what has failed, and what to do.', 'degraded')
}

async function main(): Promise<void> {
  requireRedisServer()
  const folder = mkdtempSync(join(tmpdir(), 'brine-demo-'))
  const fleet = await Fleet.create(folder)
  const interrupted = interruption()
  const redis = RedisGroup.start(join(folder, 'redis'))
  console.log('Starting Redis, two masters, a worker and three minions on loopback.')
  try {
    await Promise.race([redis.then((group) => start(fleet, group)).then(tour), interrupted])
  } finally {
    await (await redis.catch(() => undefined))?.destroy()
    await fleet.destroy()
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  }
  console.log('\nThe cluster is stopped and its files are gone. docs/cluster.md shows how to set one up.')
}

await main().catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`)
  process.exit(1)
})

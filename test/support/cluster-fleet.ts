import { onTestFailed, onTestFinished } from 'vitest'
import { Fleet, type Master, type Minion, type Settings } from '../../scripts/fleet/fleet.ts'
import type { RedisSetup } from '../../scripts/fleet/redis.ts'
import { type FleetSetup, killJobs, QUICK } from './fleet.ts'
import { startRedis } from './redis.ts'
import { scratch, writeFiles } from './scratch.ts'

export interface ClusterSetup extends Omit<FleetSetup, 'minions'> {
  masters?: number
  redis?: RedisSetup
  /** Options for one master alone, in the order of the masters. */
  each?: readonly Settings[]
}

/** Running masters on one Redis and one pair of trees, which end with the current test. */
export async function startCluster({
  states = {},
  pillar = {},
  master,
  masters: count = 2,
  ...setup
}: ClusterSetup = {}) {
  const redis = await startRedis(setup.redis)
  const fleet = await Fleet.create(scratch(), { auto_accept: true, worker_threads: 1, ...redis.settings, ...master })
  const masters = await fleet.masters(count)
  const minions = new Map<string, Minion>()
  onTestFinished(async () => {
    await fleet.destroy()
    for (const minion of minions.values()) killJobs(minion)
  })
  onTestFailed(() => {
    for (const { folder, log } of [...masters, ...minions.values()]) console.log(`--- ${folder}\n${log}`)
  })
  writeFiles(fleet.states, states)
  writeFiles(fleet.pillar, pillar)
  await Promise.all(masters.map((each, index) => each.configure(setup.each?.[index] ?? {}).start()))

  /** A minion that knows these masters. It is configured, and not started. */
  function minion(name: string, known: readonly Master[] = masters, settings: Settings = {}): Minion {
    const added = fleet.addMinion(name, { ...QUICK, master: known.map(({ address }) => address), ...settings })
    minions.set(name, added)
    return added
  }

  /** The master that a minion last signed in to. */
  function masterOf({ log }: Minion): Master | undefined {
    const address = [...log.matchAll(/signed in to the master at (\S+)/g)].at(-1)?.[1]
    return masters.find((each) => each.address === address)
  }

  return { fleet, redis, masters, minion, masterOf }
}

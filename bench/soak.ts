// Keeps a small fleet busy with jobs, sign-ins, timeouts and reconnects, and watches what its processes take up.
import type { ChildProcess } from 'node:child_process'
import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import type { MasterClient } from '../master/control/client/client.ts'
import type { Minion } from '../scripts/fleet/fleet.ts'
import { FaultProxy } from '../scripts/fleet/proxy.ts'
import { remember } from '../shared/base/collections/remember.ts'
import { KeyPair } from '../shared/system/crypto/keys.ts'
import { check, FLEET_TREE, note, positiveNumber, wholeNumber, withFleet } from './measure/benchmark.ts'
import { runJob, submit } from './measure/jobs.ts'
import { tally } from './measure/statistics.ts'
import { type Usage, usageOf } from './measure/usage.ts'
import { IMPATIENT } from './simulated/plan.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED } from './simulated/swarm.ts'
import { trendsOf } from './soak/levelling.ts'

/** Sessions are renewed, and history is dropped, many times within a run. */
const MASTER_SETTINGS = { publish_session: 3, keep_jobs_seconds: 90 }
const REAL_MINIONS = ['real0', 'real1']
const ABSENT_MINION = 'absent'
/** One for each third of the run. */
const LEAST_ROUNDS = 3
const TTL_MS = 60_000
const OUTAGE_MS = 1000

const FAULTS: readonly ((proxy: FaultProxy) => void)[] = [
  (proxy) => proxy.cut(),
  (proxy) => proxy.dropMasterLeg(),
  (proxy) => proxy.refuse(),
  (proxy) => proxy.freeze(),
  (proxy) => proxy.refuse('bus'),
]

const flags = new Command('bench:soak')
  .option('--minutes <minutes>', 'how long to go on', positiveNumber, 15)
  .option('--minions <count>', 'simulated minions, beside two real ones', wholeNumber, 50)
  .option('--samples <file>', 'write every sample there, as JSON')
  .parse()
  .opts<{ minutes: number; minions: number; samples?: string }>()

console.log(WHAT_IS_SIMULATED)
await withFleet(MASTER_SETTINGS, async (fleet) => {
  cpSync(FLEET_TREE, fleet.folder, { recursive: true })
  const master = await fleet.master.start()
  const { client } = master
  const proxy = await FaultProxy.before(fleet.port)
  const settings = { ...IMPATIENT, master: proxy.address }
  const swarm = new Swarm({ ids: numberedIds('sim', flags.minions), settings }).launch()
  try {
    const real = await Promise.all(
      REAL_MINIONS.map((id) =>
        fleet.addMinion(id, { ...settings, grains: { sandbox: join(fleet.folder, 'sandbox', id) } }).start(),
      ),
    )
    await swarm.signedIn(master)
    await client.ask('addKey', {
      id: ABSENT_MINION,
      state: 'accepted',
      algorithm: 'x25519',
      publicKey: new KeyPair().publicKey,
    })
    const watched = new Map<string, ChildProcess | undefined>([
      ['master', master.daemon?.child],
      ...real.map((minion, index) => [`real minion ${index}`, minion.daemon?.child] as const),
      ['simulated minions', swarm.processes[0]],
    ])

    const samples = new Map<string, Usage[]>()
    const statuses: string[] = []
    const endsAt = performance.now() + flags.minutes * 60_000
    for (let round = 0; round < LEAST_ROUNDS || performance.now() < endsAt; round++) {
      // So that the caches of files and pillar keep getting new entries.
      writeFileSync(join(fleet.states, 'site/files/NOTICE'), `Edition ${round}\n`)
      writeFileSync(join(fleet.pillar, 'host.sls'), `host: {name: {{ grains.id }}, edition: ${round}}\n`)
      const [ended] = await Promise.all([runJobs(client, swarm, real), breakLinks(proxy, round)])
      statuses.push(...ended)
      for (const [name, child] of watched) remember(samples, name, () => []).push(usageOf(child))
      if (flags.samples) writeFileSync(flags.samples, JSON.stringify(Object.fromEntries(samples)))
    }

    const { minions } = await client.ask('health', {})
    note(`${samples.get('master')?.length} rounds, ${minions.signIns} sign-ins, ${proxy.dials().length} dials`)
    check(new Set(statuses).size === 1 && statuses[0] === 'succeeded', 'every job succeeds', tally(statuses))
    for (const [name, usages] of samples) {
      for (const { measure, thirds, levelsOff } of trendsOf(usages))
        check(levelsOff, `${name}, ${measure} level off`, thirds.map(Math.round).join(' -> '))
    }
  } finally {
    await swarm.kill()
    proxy.close()
  }
})

/** Gives the status of each delivery that ought to succeed. */
async function runJobs(client: MasterClient, swarm: Swarm, real: readonly Minion[]): Promise<string[]> {
  const minions = [...swarm.ids, ...REAL_MINIONS]
  const outcomes = await Promise.all([
    runJob(client, { minions, fun: 'test.ping', ttlMs: TTL_MS }),
    runJob(client, { minions, fun: 'state.apply', ttlMs: TTL_MS }),
    runJob(client, { minions: REAL_MINIONS, fun: 'cmd.run', args: ['sleep 1'], ttlMs: TTL_MS }),
  ])
  await submit(client, { minions: [ABSENT_MINION], fun: 'test.ping', ttlMs: 1 })
  // A session of the other kind. It fails when a fault strikes it, which is part of the exercise.
  await real[0]?.call('pillar.get', 'host')
  return outcomes.flat().map(({ status }) => status)
}

async function breakLinks(proxy: FaultProxy, round: number): Promise<void> {
  await sleep(Math.random() * OUTAGE_MS)
  FAULTS[round % FAULTS.length]?.(proxy)
  await sleep(OUTAGE_MS)
  proxy.heal()
}

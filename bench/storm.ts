// A whole fleet runs its first highstate at once, and then the master is killed.
import { cpSync } from 'node:fs'
import { Command, Option } from 'commander'
import type { Fleet, Master } from '../scripts/fleet/fleet.ts'
import { check, FLEET_TREE, note, wholeNumber, withFleet } from './measure/benchmark.ts'
import { quantile, seconds } from './measure/statistics.ts'
import { type Rehearsal, rehearse } from './simulated/rehearsal.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED, WHAT_IS_SIMULATED_OF_SALT } from './simulated/swarm.ts'
import { checkMemory, checkReports, IDLE_MINION, pingAll, scaled, storm, timed } from './storm/phases.ts'
import { addReactor, checkReactions } from './storm/reactor.ts'
import { stormOfSaltMinions } from './storm/salt-minions.ts'

const LIMITS = { returnMs: 30_000 }

const flags = new Command('bench:storm')
  .option('--minions <count>', 'simulated minions', wholeNumber, 5000)
  .addOption(new Option('--kind <kind>', 'their kind').choices(['brine', 'salt']).default('brine'))
  .addOption(new Option('--salt <folder>', 'a virtual environment with Salt, for the real minion').env('BENCH_SALT'))
  .option('--cold-start', 'the Salt minions are new and start in one moment, in place of being taken over')
  .option('--reactor', "answer each of the Brine minions' reports with a job")
  .parse()
  .opts<{ minions: number; kind: 'brine' | 'salt'; salt?: string; coldStart?: boolean; reactor?: boolean }>()

console.log(flags.kind === 'salt' ? WHAT_IS_SIMULATED_OF_SALT : WHAT_IS_SIMULATED)
await withFleet({}, (fleet) => {
  cpSync(FLEET_TREE, fleet.folder, { recursive: true })
  return flags.kind === 'salt' ? stormOfSaltMinions(fleet, flags) : stormOfBrineMinions(fleet)
})

async function stormOfBrineMinions(fleet: Fleet): Promise<void> {
  const { master } = fleet
  if (flags.reactor) addReactor(fleet)
  const { grains, report } = await prepare(fleet)
  const settings = { master: `127.0.0.1:${fleet.port}` }
  const swarm = new Swarm({ ids: numberedIds('sim', flags.minions), settings, grains, report })
  try {
    await timed(master, swarm, `${flags.minions} new minions signed in`, () => swarm.launch().signedIn(master))
    await pingAll(master, swarm)
    const jid = await storm(master, swarm, report)
    if (flags.reactor) await checkReactions(master.client, swarm)
    await killMaster(master, swarm)
    await checkReports(master.client, swarm, jid, report, 'every report is still there')
    await pingAll(master, swarm)
    checkMemory(master, swarm)
  } finally {
    await swarm.kill()
  }
}

/** Leaves the master running with cold caches, and the real minion idle. */
async function prepare(fleet: Fleet): Promise<Rehearsal> {
  const { master } = fleet
  await master.start()
  const rehearsal = await rehearse(fleet, IDLE_MINION)
  await master.stop()
  await master.start()
  await rehearsal.minion.start()
  return rehearsal
}

async function killMaster(master: Master, swarm: Swarm): Promise<void> {
  const killedAt = Date.now()
  await master.stop('SIGKILL')
  const goneAt = Date.now()
  await master.start()
  note(`kill -9 of the master; it listens again after ${seconds(Date.now() - killedAt)}`)
  await timed(master, swarm, 'all signed in again', () => swarm.signedIn(master, goneAt))
  const returns = (await swarm.experiences()).map(({ signIns }) => Math.max(...signIns) - killedAt)
  const last = quantile(returns, 1)
  const reading = `median ${seconds(quantile(returns, 0.5))}, last ${seconds(last)}`
  const limit = scaled(LIMITS.returnMs, swarm)
  check(last < limit, `all are back within ${seconds(limit)}`, reading)
  for (let second = 0; second <= last / 1000; second++) {
    const count = returns.filter((time) => Math.floor(time / 1000) === second).length
    note(`${String(second).padStart(3)} s ${String(count).padStart(5)} ${'#'.repeat((200 * count) / returns.length)}`)
  }
}

// Sends jobs, events and orchestrations while masters, minions, links and a cluster's Redis are broken at random, then audits the master against the jobs' own ledger.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import type { Fleet, Master } from '../scripts/fleet/fleet.ts'
import { until } from '../scripts/fleet/processes.ts'
import { RedisGroup } from '../scripts/fleet/redis.ts'
import { type Account, audit } from './chaos/audit.ts'
import { Automation, automationSetup } from './chaos/automation.ts'
import { Dice } from './chaos/dice.ts'
import { Traffic } from './chaos/traffic.ts'
import { type Fault, Victims } from './chaos/victims.ts'
import { check, endingWith, note, wholeNumber, withFleet } from './measure/benchmark.ts'
import { tally } from './measure/statistics.ts'
import { readLedger } from './simulated/ledger.ts'
import { WHAT_IS_SIMULATED, WHAT_IS_SIMULATED_OF_SALT } from './simulated/swarm.ts'

const JOB_EVERY_MS = 200
const JOB_IN_OUTAGE_EVERY_MS = 1000
const SIMULATED_JOBS_PER_REAL_JOB = 5
/** The events of a run are spread over this many rounds, each of which takes a fifth of a second or more. */
const ROUNDS = 500
const ROUNDS_PER_ORCHESTRATION = 10
/** A minion with the options of this run takes 3 s of silence for a dead link, so outages lie on both sides of that. */
const OUTAGE_MS = [100, 4000] as const
const CALM_MS = [500, 6000] as const
/** Only ends a wait that would never end. */
const SETTLING_MS = 120_000
const UNTRUTHS_SHOWN = 20

const flags = new Command('bench:chaos')
  .option('--deliveries <count>', 'the least number of jobs times minions', wholeNumber, 10_000)
  .option(
    '--events <count>',
    'the least number of events, each of which the reactor answers with a job',
    wholeNumber,
    10_000,
  )
  .option('--minions <count>', 'simulated minions in each of three processes', wholeNumber, 20)
  .option('--salt-minions <count>', 'simulated Salt minions too: so many in each of two or more processes', wholeNumber)
  .option(
    '--masters <count>',
    'more than one makes a cluster, on three Redis nodes and three Sentinels',
    wholeNumber,
    1,
  )
  .option('--seed <seed>', 'decides the jobs and the faults, but not how they interleave', '1')
  .parse()
  .opts<{ deliveries: number; events: number; minions: number; saltMinions?: number; masters: number; seed: string }>()

console.log(`${WHAT_IS_SIMULATED}\nIn this run their disk is real too, and real daemons run cmd.run beside them.`)
if (flags.saltMinions) console.log(WHAT_IS_SIMULATED_OF_SALT)
await withFleet({}, async (fleet) => {
  if (flags.masters === 1) return run(fleet, [fleet.master])
  const redis = await RedisGroup.start(join(fleet.folder, 'redis'), { replicas: 2, sentinels: 3, downAfterMs: 2000 })
  await endingWith(
    () => redis.destroy(),
    async () => {
      const masters = await fleet.masters(flags.masters)
      for (const master of masters) master.configure(redis.settings)
      await run(fleet, masters, redis)
    },
  )
})

async function run(fleet: Fleet, masters: readonly Master[], redis?: RedisGroup): Promise<void> {
  const ledger = join(fleet.folder, 'ledger')
  const victims = new Victims(fleet, masters, ledger, redis)
  const dice = new Dice(`${flags.seed} jobs`)
  const operator = new Dice(`${flags.seed} masters`)
  const traffic = new Traffic(() => victims.masterToAsk(operator).client, ledger, dice)
  const automation = new Automation(() => victims.masterToAsk(operator).client, ledger)
  const { settings, states } = automationSetup(ledger)
  for (const [name, text] of Object.entries(states)) writeFileSync(join(fleet.states, name), text)
  for (const master of masters) master.configure(settings)
  try {
    await victims.start(flags.minions, flags.saltMinions)
    const enough = (): boolean => traffic.deliveries >= flags.deliveries && automation.events.size >= flags.events
    let faulting = true
    const [struck] = await Promise.all([
      Promise.all(
        victims
          .faults()
          .map((faults, index) => keepStriking(victims, faults, new Dice(`${flags.seed} faults ${index}`), enough)),
      ).finally(() => {
        faulting = false
      }),
      keepSending(traffic, victims, dice, () => faulting),
      keepAutomating(automation, victims, new Dice(`${flags.seed} events`), () => faulting),
    ])
    note(`seed ${flags.seed}: ${tally(struck.flat())}`)

    await automation.settle(SETTLING_MS)
    note(`${automation.events.size} events, ${automation.orchestrations.size} orchestrations`)
    const stored = await traffic.accounts(SETTLING_MS)
    const accounts = stored.filter(({ isOwnRun }) => !isOwnRun)
    const real = accounts.filter(({ minion }) => victims.real.has(minion))
    note(`${accounts.length} deliveries: ${tally(accounts.map(({ status }) => status))}`)
    note(`${real.length} of them to real minions: ${tally(real.map(({ status }) => status))}`)
    const salt = accounts.filter(({ minion }) => victims.salt.has(minion))
    if (flags.saltMinions) {
      note(`${salt.length} of them to Salt minions: ${tally(salt.map(({ status }) => status))}`)
      note(`${stored.length - accounts.length} results came after their job was given up`)
    }
    const untruths = [
      ...audit(readLedger(ledger), stored, new Set(victims.salt.keys())),
      ...(await automation.untruths()),
    ]
    check(
      untruths.length === 0,
      'no job, reaction or step ran twice, no report or event is lost, every status is true',
      `${untruths.length} untruths`,
    )
    for (const untruth of untruths.slice(0, UNTRUTHS_SHOWN)) note(untruth)
    checkEnough(
      accounts.filter(({ minion }) => !victims.salt.has(minion)),
      'jobs',
    )
    if (flags.saltMinions) checkEnough(salt, "of the Salt minions' jobs")
  } finally {
    await victims.close()
  }
}

function checkEnough(accounts: readonly Account[], what: string): void {
  const succeeded = accounts.filter(({ status }) => status === 'succeeded').length
  check(succeeded > accounts.length / 4, `enough ${what} ran for that to mean something`, String(succeeded))
}

/** Strikes with each fault once, in a random order, and so on until there has been `enough`. Gives their names. */
async function keepStriking(
  victims: Victims,
  faults: readonly Fault[],
  dice: Dice,
  enough: () => boolean,
): Promise<string[]> {
  const struck: string[] = []
  do {
    for (const fault of dice.sample(faults, faults.length)) {
      // On a slow machine, faults would otherwise follow each other with no job running in between.
      await until('the fleet to recover', () => sleep(JOB_EVERY_MS).then(() => victims.areServing()), SETTLING_MS)
      await sleep((2 * dice.between(...CALM_MS)) / faults.length)
      await fault.strike(dice, dice.between(...OUTAGE_MS))
      struck.push(fault.name)
    }
  } while (!enough())
  return struck
}

async function keepSending(traffic: Traffic, victims: Victims, dice: Dice, goOn: () => boolean): Promise<void> {
  const simulated = victims.swarms.flatMap(({ ids }) => ids)
  for (let count = 0; goOn(); count++) {
    await traffic.toSimulated(dice.sample(simulated, dice.between(1, simulated.length)))
    if (count % SIMULATED_JOBS_PER_REAL_JOB === 0) await traffic.toReal(dice.pick([...victims.real.keys()]))
    await sleep((await victims.areServing()) ? JOB_EVERY_MS : JOB_IN_OUTAGE_EVERY_MS)
  }
}

/** Each orchestration comes with an event from a real minion, which goes through its spool when the master is away. */
async function keepAutomating(
  automation: Automation,
  victims: Victims,
  dice: Dice,
  goOn: () => boolean,
): Promise<void> {
  const targets = victims.swarms.flatMap(({ ids }) => ids).filter((id) => !victims.salt.has(id))
  const slow: Promise<void>[] = []
  for (let round = 0; goOn(); round++) {
    await Promise.all(
      Array.from({ length: Math.ceil(flags.events / ROUNDS) }, () => automation.fire(dice.pick(targets))),
    )
    if (round % ROUNDS_PER_ORCHESTRATION === 0) {
      await automation.orchestrate(dice.pick(targets))
      slow.push(automation.fireOn(dice.pick([...victims.real.values()]), dice.pick(targets)))
    }
    await sleep(JOB_EVERY_MS)
  }
  await Promise.all(slow)
}

// A plan for a whole fleet, while the master goes on answering pings.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import { collectCoreGrains } from '../modules/grains/collect.ts'
import type { Fleet, Master } from '../scripts/fleet/fleet.ts'
import { encodeValue } from '../shared/data/values/codec.ts'
import { Dict } from '../shared/data/values/dict.ts'
import { check, note, wholeNumber, withFleet } from './measure/benchmark.ts'
import { pingMs } from './measure/jobs.ts'
import { peakMegabytesDuring } from './measure/process-tree.ts'
import { figure, seconds } from './measure/statistics.ts'
import { EDITS, type Files, ROLES, SITE } from './plan/site.ts'
import { numberedIds, Swarm, WHAT_IS_SIMULATED } from './simulated/swarm.ts'

const LIMITS = { planMs: 10_000, megabytes: 1000, pingMs: 1000 }
const PING_PAUSE_MS = 100

const flags = new Command('bench:plan')
  .option('--minions <count>', 'simulated minions', wholeNumber, 5000)
  .parse()
  .opts<{ minions: number }>()

console.log(WHAT_IS_SIMULATED)
await withFleet({}, async (fleet) => {
  const master = await fleet.master.start()
  const grains = encodeValue(await collectCoreGrains(Dict.of({ id: 'model' })))
  const settings = { master: master.address }
  const swarm = new Swarm({ ids: numberedIds('sim', flags.minions), settings, grains, roles: ROLES })
  try {
    await swarm.launch().signedIn(master)
    const from = checkout(fleet, 'main', SITE)
    for (const [index, { name, files, roles }] of EDITS.entries()) {
      console.log(`\n${figure(flags.minions)} minions of ${ROLES.length} roles; the commit changes ${name}`)
      const expected = swarm.ids.filter((_id, at) => roles.includes(ROLES[at % ROLES.length] ?? ''))
      await measure(master, from, checkout(fleet, `edit${index}`, { ...SITE, ...files }), expected)
    }
  } finally {
    await swarm.kill()
  }
})

function checkout(fleet: Fleet, name: string, files: Files): string {
  const folder = join(fleet.folder, name)
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text)
  }
  return folder
}

async function measure(master: Master, from: string, to: string, expected: readonly string[]): Promise<void> {
  const { client } = master
  const startedAt = performance.now()
  const command = master.command('brine-run', ['state.plan', `from=${from}`, `to=${to}`, '--out=json'])
  const took = command.exited.then(() => performance.now() - startedAt)
  const pings: number[] = []
  const megabytes = await peakMegabytesDuring([command.child.pid ?? 0], async () => {
    for (; command.running; await sleep(PING_PAUSE_MS)) pings.push(await pingMs(client, 'sim0000', 1))
  })
  const { status, stdout, stderr } = await command.ended()
  if (status !== 0) throw new Error(stdout + stderr)
  const plan = JSON.parse(stdout) as { changed: { minions: string[] }[]; unchanged: string[]; work: object }
  const isRight =
    plan.changed.map(({ minions }) => minions.join()).join(' ') === expected.join() &&
    plan.unchanged.length === flags.minions - expected.length
  const slowest = Math.max(...pings)
  check(isRight, 'the minions that change are one group', `${figure(expected.length)} of them`)
  check((await took) < LIMITS.planMs, `it takes under ${seconds(LIMITS.planMs)}`, seconds(await took))
  check(megabytes < LIMITS.megabytes, `it takes under ${LIMITS.megabytes} MB`, `${figure(megabytes)} MB at its peak`)
  check(slowest < LIMITS.pingMs, 'pings stay under 1 s', `the slowest of ${pings.length} took ${figure(slowest)} ms`)
  note(JSON.stringify(plan.work))
}

import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFailed, onTestFinished } from 'vitest'
import { Fleet, type Minion, type Settings } from '../../scripts/fleet/fleet.ts'
import type { Ended } from '../../scripts/fleet/processes.ts'
import { FaultProxy } from '../../scripts/fleet/proxy.ts'
import { ifPresent } from '../../shared/base/errors/brine-error.ts'
import { isAlive } from '../../shared/system/process/process-identity.ts'
import { type Files, scratch, writeFiles } from './scratch.ts'

export { until } from '../../scripts/fleet/processes.ts'

/** Waits between attempts that are short enough for tests. Deadlines keep their defaults, so a busy machine trips none. */
export const QUICK: Settings = {
  recon_default: 50,
  // Tests count renders.
  pillar_at_start: false,
  recon_max: 400,
  random_reauth_delay: 0.1,
  return_retry_timer: 0.1,
  return_retry_timer_max: 1,
}

export interface FleetSetup {
  states?: Files
  pillar?: Files
  /** Options for the master, which accepts every key unless told not to. */
  master?: Settings
  /** The minions to start and wait for, each with options of its own. */
  minions?: Record<string, Settings>
}

/** A running fleet, which ends with the current test. */
export async function startFleet({ states = {}, pillar = {}, master = {}, minions = {} }: FleetSetup = {}) {
  const fleet = await Fleet.create(scratch(), { auto_accept: true, ...master })
  const added = new Map<string, Minion>()
  onTestFinished(async () => {
    await fleet.destroy()
    for (const minion of added.values()) killJobs(minion)
  })
  onTestFailed(() => {
    for (const [name, { log }] of [['master', fleet.master] as const, ...added]) console.log(`--- ${name}\n${log}`)
  })
  writeFiles(fleet.states, states)
  writeFiles(fleet.pillar, pillar)
  await fleet.master.start()

  /** The minion of this name, which is configured, and not started, the first time. */
  function minion(name: string, settings: Settings = {}): Minion {
    if (!added.has(name)) added.set(name, fleet.addMinion(name, { ...QUICK, ...settings }))
    return added.get(name) as Minion
  }

  await Promise.all(Object.entries(minions).map(([name, settings]) => minion(name, settings).start()))
  await fleet.master.sees(...Object.keys(minions))
  return { fleet, master: fleet.master, minion }
}

/** A running fleet whose minions reach the master through a proxy. */
export async function startFleetBehindProxy({ minions = {}, ...setup }: FleetSetup = {}) {
  const started = await startFleet(setup)
  const proxy = await proxyBefore(started.fleet.port)
  const minion = (name: string, settings: Settings = {}) => started.minion(name, { master: proxy.address, ...settings })
  await Promise.all(Object.entries(minions).map(([name, settings]) => minion(name, settings).start()))
  await started.master.sees(...Object.keys(minions))
  return { ...started, minion, proxy }
}

export async function proxyBefore(port: number): Promise<FaultProxy> {
  const proxy = await FaultProxy.before(port)
  onTestFinished(() => proxy.close())
  return proxy
}

/** The names in a minion's journal. */
export function journalOf({ folder }: Minion): string[] {
  return ifPresent(() => readdirSync(join(folder, 'var/lib/brine/minion/journal-v1'))) ?? []
}

/** The pids of the job processes that are alive, which a daemon leaves running when it ends. */
export function jobProcesses(minion: Minion): number[] {
  const identities = journalOf(minion).flatMap((name) => name.split('.started.').slice(1))
  return identities.filter(isAlive).map((identity) => Number.parseInt(identity, 10))
}

export function killJobs(minion: Minion): void {
  for (const pid of jobProcesses(minion)) {
    try {
      process.kill(pid, 'SIGKILL')
    } catch {
      // It has just ended by itself.
    }
  }
}

/** What a command that was given `--out=json` printed. */
export function json({ stdout, stderr }: Ended) {
  if (stdout === '') throw new Error(`nothing was printed:\n${stderr}`)
  return JSON.parse(stdout)
}

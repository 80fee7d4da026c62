import type { ChildProcess } from 'node:child_process'
import { generateKeyPairSync } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { Child } from '../measure/child.ts'
import type { Experience, Plan, SaltPlan } from './plan.ts'

export const WHAT_IS_SIMULATED =
  'Simulated minions run the real link code, each with its own key and connections. Only their functions and disk are simulated. ' +
  'They share this machine with the master, at a lower priority.'

export const WHAT_IS_SIMULATED_OF_SALT =
  "Simulated Salt minions make a stock minion's requests, with its time-outs and retries, each on connections of its own. " +
  'They share one RSA key, and this machine with the master, at a lower priority.'

/** Each takes eight descriptors. */
const MINIONS_PER_PROCESS = 1000
/** Each look makes the master count its descriptors. */
const LOOK_MS = 500
/** Only ends a wait that would never end. */
const PATIENCE_MS = 300_000

/** `prefix0000`, `prefix0001` and so on. */
export function numberedIds(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => prefix + String(index).padStart(4, '0'))
}

export function newSaltKey(): string {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
  return String(privateKey.export({ type: 'pkcs8', format: 'pem' }))
}

/** The ids that each process of simulated minions gets. */
export function inProcesses(ids: readonly string[]): string[][] {
  return Array.from({ length: Math.ceil(ids.length / MINIONS_PER_PROCESS) }, (_, index) =>
    ids.slice(index * MINIONS_PER_PROCESS, (index + 1) * MINIONS_PER_PROCESS),
  )
}

/** Simulated minions, in processes of their own that end when this one does. The master must accept their keys. */
export class Swarm {
  #hosts: Child[] = []
  #loading: Promise<unknown>[] = []

  constructor(private readonly plan: Plan | SaltPlan) {}

  get ids(): readonly string[] {
    return this.plan.ids
  }

  get processes(): ChildProcess[] {
    return this.#hosts.map((host) => host.process)
  }

  /**
   * Starts them without waiting; Salt minions start together at the first `experiences`. After `kill`, Brine minions are
   * the same ones only if the plan has a folder.
   */
  launch(): this {
    for (const ids of inProcesses(this.ids)) {
      const host = new Child(new URL('salt' in this.plan ? 'salt-host.ts' : 'host.ts', import.meta.url))
      this.#loading.push(host.ask({ ...this.plan, ids }))
      this.#hosts.push(host)
    }
    return this
  }

  /** Waits until each process has read its plan. */
  async loaded(): Promise<void> {
    await Promise.all(this.#loading.splice(0))
  }

  /** Waits until each has signed in after `since`, and the master has taken in what they sent on arriving. */
  async signedIn(master: Master, since = 0): Promise<void> {
    const { client } = master
    const settled = async (): Promise<boolean> => {
      await sleep(LOOK_MS)
      const { minions, lanes } = await client.ask('health', {})
      if (minions.connected < this.ids.length || lanes.return.waiting + lanes.job.waiting > 0) return false
      const back = (await this.experiences()).filter(({ signIns }) => signIns.some((time) => time >= since))
      return back.length === this.ids.length
    }
    await until(`${this.ids.length} simulated minions to sign in`, settled, PATIENCE_MS)
  }

  async experiences(): Promise<Experience[]> {
    return (await Promise.all(this.#hosts.map((host) => host.ask('experiences')))).flat() as Experience[]
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    this.#loading = []
    await Promise.all(this.#hosts.splice(0).map((host) => host.kill()))
  }
}

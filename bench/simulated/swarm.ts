import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { until } from '../../scripts/fleet/processes.ts'
import type { Experience, Plan } from './plan.ts'

export const WHAT_IS_SIMULATED =
  'Simulated minions run the real link code, each with its own key and connections. Only their functions and disk are simulated. ' +
  'They share this machine with the master, at a lower priority.'

/** Each takes eight descriptors. */
const MINIONS_PER_PROCESS = 1000
/** Each look makes the master count its descriptors. */
const LOOK_MS = 500
const TYPESCRIPT_LOADER = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href

/** `prefix0000`, `prefix0001` and so on. */
export function numberedIds(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => prefix + String(index).padStart(4, '0'))
}

/** Simulated minions, in processes of their own that end when this one does. The master must accept their keys. */
export class Swarm {
  #hosts: Host[] = []

  constructor(private readonly plan: Plan) {}

  get ids(): readonly string[] {
    return this.plan.ids
  }

  get processes(): ChildProcess[] {
    return this.#hosts.map(({ child }) => child)
  }

  /** Starts them without waiting. After `kill`, they are the same minions only if the plan has a folder. */
  launch(): this {
    for (let first = 0; first < this.ids.length; first += MINIONS_PER_PROCESS)
      this.#hosts.push(new Host({ ...this.plan, ids: this.ids.slice(first, first + MINIONS_PER_PROCESS) }))
    return this
  }

  /** Waits until each has signed in after `since`, and the master has taken in what they sent on arriving. */
  async signedIn(master: Master, since = 0, patienceMs?: number): Promise<void> {
    const { client } = master
    const settled = async (): Promise<boolean> => {
      await sleep(LOOK_MS)
      const { minions, lanes } = await client.ask('health', {})
      if (minions.connected < this.ids.length || lanes.return.waiting + lanes.job.waiting > 0) return false
      const back = (await this.experiences()).filter(({ signIns }) => signIns.some((time) => time >= since))
      return back.length === this.ids.length
    }
    await until(`${this.ids.length} simulated minions to sign in`, settled, patienceMs)
  }

  async experiences(): Promise<Experience[]> {
    return (await Promise.all(this.#hosts.map((host) => host.experiences()))).flat()
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    await Promise.all(this.#hosts.splice(0).map((host) => host.kill()))
  }
}

class Host {
  readonly child: ChildProcess
  readonly #exited: Promise<unknown>
  /** The process answers one question at a time. */
  #lastAnswer: Promise<unknown>

  constructor(plan: Plan) {
    this.child = fork(new URL('host.ts', import.meta.url), {
      execArgv: ['--import', TYPESCRIPT_LOADER],
      serialization: 'advanced',
    })
    this.#exited = once(this.child, 'exit')
    this.#lastAnswer = this.#ask(plan)
    // It may be killed before anyone asks it anything.
    this.#lastAnswer.catch(() => {})
  }

  experiences(): Promise<Experience[]> {
    const answer = this.#lastAnswer.then(() => this.#ask('experiences'))
    this.#lastAnswer = answer
    return answer as Promise<Experience[]>
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL')
    await this.#exited
  }

  #ask(message: Plan | 'experiences'): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.child.once('message', resolve).send(message, (error) => error && reject(error))
      void this.#exited.then(() => reject(new Error('a process of simulated minions has ended')))
    })
  }
}

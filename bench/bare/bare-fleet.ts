// The floor under a ping: ZeroMQ with CURVE, a sealed publish for each minion, and one sync of SQLite for the answers that
// arrive together. It has no sign-in, sessions, heartbeats, validation, lanes, deadlines or record of who has yet to answer.
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { Child } from '../measure/child.ts'
import { millisecondsOf } from '../measure/statistics.ts'
import { inProcesses } from '../simulated/swarm.ts'

export interface MasterPlan {
  readonly port: number
  readonly store: string
}

export interface MinionsPlan {
  readonly port: number
  readonly masterKey: string
  readonly ids: readonly string[]
}

/** A bare minion's first request gives its bus key. Each later one is the answer to a job. */
export type Request = { readonly busKey: Uint8Array } | { readonly jid: string; readonly value: boolean }

/** Laid out as the simulated fleet is: one process for the master, and one for each thousand minions. */
export class BareFleet {
  readonly #master = new Child(new URL('master.ts', import.meta.url))
  readonly #hosts: Child[] = []
  #size = 0

  async start(store: string, ids: readonly string[]): Promise<void> {
    this.#size = ids.length
    const port = await freePortPair()
    const masterKey = (await this.#master.ask({ port, store } satisfies MasterPlan)) as string
    await Promise.all(
      inProcesses(ids).map((ids) => {
        const host = new Child(new URL('minions.ts', import.meta.url))
        this.#hosts.push(host)
        return host.ask({ port, masterKey, ids } satisfies MinionsPlan)
      }),
    )
  }

  pingMs(): Promise<number> {
    return millisecondsOf(() => this.#master.ask(this.#size))
  }

  async kill(): Promise<void> {
    await Promise.all([this.#master, ...this.#hosts].map((child) => child.kill()))
  }
}

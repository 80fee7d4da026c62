import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { MasterGone } from '../../master/operator/client.ts'
import type { Fleet, Minion, Settings } from '../../scripts/fleet/fleet.ts'
import { FaultProxy } from '../../scripts/fleet/proxy.ts'
import { writeLedger } from '../simulated/ledger.ts'
import { IMPATIENT } from '../simulated/plan.ts'
import { numberedIds, Swarm } from '../simulated/swarm.ts'
import type { Dice } from './dice.ts'

export interface Fault {
  readonly name: string
  /** Resolves when the fault has been undone, and what it killed has been started again. */
  strike(dice: Dice, forMs: number): Promise<void>
}

const SWARMS = 3
const REAL_MINIONS = 2

/** A fleet in which everything can be broken. Each swarm and each real minion has a proxy of its own. */
export class Victims {
  readonly swarms: Swarm[] = []
  readonly real = new Map<string, Minion>()
  readonly #proxies: FaultProxy[] = []

  constructor(
    private readonly fleet: Fleet,
    private readonly ledger: string,
  ) {}

  async start(minionsPerSwarm: number): Promise<void> {
    const { fleet } = this
    await fleet.master.start()
    for (const name of numberedIds('swarm', SWARMS)) {
      const ids = numberedIds(`${name}-`, minionsPerSwarm)
      const settings = await this.#throughProxy()
      this.swarms.push(new Swarm({ ids, settings, folder: join(fleet.folder, name) }).launch())
    }
    for (const id of numberedIds('real', REAL_MINIONS))
      this.real.set(id, fleet.addMinion(id, await this.#throughProxy()))
    await Promise.all([...this.real.values()].map((minion) => minion.start()))
    for (const swarm of this.swarms) await swarm.signedIn(fleet.master)
  }

  /** Faults of one list take turns, because they act on the same things. Lists run side by side. */
  faults(): Fault[][] {
    return [this.#masterFaults(), this.#minionFaults(), this.#linkFaults()]
  }

  /** Whether most minions are signed in to a running master. */
  async areServing(): Promise<boolean> {
    try {
      const { minions } = await this.fleet.master.client.ask('health', {})
      return minions.connected > minions.accepted / 2
    } catch (error) {
      if (error instanceof MasterGone) return false
      throw error
    }
  }

  async close(): Promise<void> {
    for (const proxy of this.#proxies) proxy.close()
    await Promise.all(this.swarms.map((swarm) => swarm.kill()))
  }

  async #throughProxy(): Promise<Settings> {
    const proxy = await FaultProxy.before(this.fleet.port)
    this.#proxies.push(proxy)
    return { ...IMPATIENT, master: proxy.address }
  }

  #masterFaults(): Fault[] {
    const { master } = this.fleet
    return [
      {
        name: 'master killed',
        async strike(_dice, forMs) {
          await master.stop('SIGKILL')
          await sleep(forMs / 4)
          await master.start()
        },
      },
      {
        name: 'master frozen',
        async strike(_dice, forMs) {
          master.daemon?.child.kill('SIGSTOP')
          await sleep(forMs)
          master.daemon?.child.kill('SIGCONT')
        },
      },
    ]
  }

  #minionFaults(): Fault[] {
    return [
      {
        name: 'swarm killed',
        strike: async (dice) => {
          const swarm = dice.pick(this.swarms)
          await swarm.kill()
          writeLedger(this.ledger, 'killed', swarm.ids)
          await swarm.launch().experiences()
        },
      },
      {
        // Not in the ledger: a real job outlives its daemon, so this excuses nothing.
        name: 'real daemon killed',
        strike: async (dice) => {
          const minion = dice.pick([...this.real.values()])
          await minion.stop('SIGKILL')
          minion.launch()
        },
      },
    ]
  }

  #linkFaults(): Fault[] {
    const faults: Record<string, (proxy: FaultProxy) => void> = {
      'links cut': (proxy) => proxy.refuse(),
      'links frozen': (proxy) => proxy.freeze(),
      'links forgotten': (proxy) => proxy.vanish(),
      'replies lost': (proxy) => proxy.swallow('minion', 'request'),
      'bus lost': (proxy) => proxy.vanish('bus'),
    }
    return Object.entries(faults).map(([name, begin]) => ({
      name,
      strike: async (dice, forMs) => {
        const proxy = dice.pick(this.#proxies)
        begin(proxy)
        await sleep(forMs)
        proxy.heal()
      },
    }))
  }
}

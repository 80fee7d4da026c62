import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Fleet, Master, Minion, Settings } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { FaultProxy } from '../../scripts/fleet/proxy.ts'
import type { RedisGroup } from '../../scripts/fleet/redis.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { servingSalt } from '../measure/benchmark.ts'
import { writeLedger } from '../simulated/ledger.ts'
import { IMPATIENT } from '../simulated/plan.ts'
import { newSaltKey, numberedIds, Swarm } from '../simulated/swarm.ts'
import type { Dice } from './dice.ts'
import { redisFaults } from './redis-faults.ts'
import { isOutage } from './traffic.ts'

export interface Fault {
  readonly name: string
  /** Resolves when the fault has been undone, and what it killed has been started again. */
  strike(dice: Dice, forMs: number): Promise<void>
}

const SILENT_ON_THE_BUS = ['links forgotten', 'bus lost']
const SWARMS = 3
const REAL_MINIONS = 2
/** So that the master gives up a Salt minion's job within the run, and sometimes before its result comes. */
const GATHER_JOB_TIMEOUT = 1
/** So that a cluster's outages lie on both sides of the time in which its masters give each other up. */
const CLUSTER_OUTAGE_FACTOR = 3

/** A fleet in which everything can be broken. Each swarm and each real minion has a proxy of its own for each master. */
export class Victims {
  readonly swarms: Swarm[] = []
  readonly real = new Map<string, Minion>()
  /** By id, with the one master that each has. */
  readonly salt = new Map<string, Master>()
  readonly #proxies: FaultProxy[] = []
  readonly #saltProxies = new Set<FaultProxy>()
  #struck: Master | undefined

  constructor(
    private readonly fleet: Fleet,
    private readonly masters: readonly Master[],
    private readonly ledger: string,
    private readonly redis?: RedisGroup,
  ) {}

  async start(minionsPerSwarm: number, saltMinionsPerSwarm = 0): Promise<void> {
    const { fleet } = this
    if (saltMinionsPerSwarm > 0) await this.#addSaltSwarms(saltMinionsPerSwarm)
    await Promise.all(this.masters.map((master) => master.start()))
    await Promise.all(this.swarms.map((swarm) => swarm.launch().experiences()))
    for (const name of numberedIds('swarm', SWARMS)) {
      const ids = numberedIds(`${name}-`, minionsPerSwarm)
      const settings = await this.#throughProxy()
      this.swarms.push(new Swarm({ ids, settings, folder: join(fleet.folder, name) }).launch())
    }
    for (const id of numberedIds('real', REAL_MINIONS))
      this.real.set(id, fleet.addMinion(id, await this.#throughProxy()))
    await Promise.all([...this.real.values()].map((minion) => minion.start()))
    const count = SWARMS * minionsPerSwarm + REAL_MINIONS + this.salt.size
    await until(`${count} minions to sign in`, async () => (await this.#headcount()).connected === count)
  }

  /** In a cluster, an operator turns to a master that is not being struck. */
  masterToAsk(dice: Dice): Master {
    return dice.pick(this.masters.filter((master) => master !== this.#struck || this.masters.length === 1))
  }

  /** Faults of one list take turns, because they act on the same things. Lists run side by side. */
  faults(): Fault[][] {
    return [
      this.#masterFaults(),
      this.#minionFaults(),
      this.#linkFaults(),
      ...(this.redis ? [redisFaults(this.redis)] : []),
    ]
  }

  /** Whether most minions are signed in to a running master. */
  async areServing(): Promise<boolean> {
    const { connected, accepted } = await this.#headcount()
    return connected > accepted / 2
  }

  async close(): Promise<void> {
    for (const proxy of this.#proxies) proxy.close()
    await Promise.all(this.swarms.map((swarm) => swarm.kill()))
  }

  async #headcount(): Promise<{ connected: number; accepted: number }> {
    const total = { connected: 0, accepted: 0 }
    for (const { client } of this.masters.filter((master) => master !== this.#struck)) {
      try {
        const { minions } = await client.ask('health', {})
        total.connected += minions.connected
        total.accepted = minions.accepted
      } catch (error) {
        if (!isOutage(error)) throw error
      }
    }
    return total
  }

  /** Two for a single master, and one for each of a cluster. */
  async #addSaltSwarms(size: number): Promise<void> {
    const privateKey = newSaltKey()
    for (const master of this.masters) {
      const port = await freePortPair()
      master.configure({ ...servingSalt(port), gather_job_timeout: GATHER_JOB_TIMEOUT })
      for (let left = this.masters.length === 1 ? 2 : 1; left > 0; left--) {
        const proxy = await FaultProxy.before(port)
        const ids = numberedIds(`salt${this.swarms.length}-`, size)
        this.#proxies.push(proxy)
        this.#saltProxies.add(proxy)
        for (const id of ids) this.salt.set(id, master)
        this.swarms.push(new Swarm({ ids, salt: { retPort: proxy.port, privateKey } }))
      }
    }
  }

  async #throughProxy(): Promise<Settings> {
    const proxies: FaultProxy[] = []
    for (const { port } of this.masters) proxies.push(await FaultProxy.before(port))
    this.#proxies.push(...proxies)
    return { ...IMPATIENT, master: proxies.map(({ address }) => address) }
  }

  #masterFaults(): Fault[] {
    const faults: Record<string, (master: Master, forMs: number) => Promise<void>> = {
      'master killed': async (master, forMs) => {
        await master.stop('SIGKILL')
        const orphans = [...this.salt.keys()].filter((id) => this.salt.get(id) === master)
        writeLedger(this.ledger, 'orphaned', orphans)
        await sleep(forMs / 4)
        await this.#restart(master)
      },
      'master frozen': async (master, forMs) => {
        master.daemon?.child.kill('SIGSTOP')
        await sleep(forMs)
        master.daemon?.child.kill('SIGCONT')
      },
    }
    return Object.entries(faults).map(([name, strike]) => ({
      name,
      strike: async (dice, forMs) => {
        this.#struck = dice.pick(this.masters)
        await strike(this.#struck, this.redis ? CLUSTER_OUTAGE_FACTOR * forMs : forMs)
        this.#struck = undefined
      },
    }))
  }

  /** As a service manager would: a master exits if it starts in the middle of a failover. */
  async #restart(master: Master): Promise<void> {
    await until('the master to start', () =>
      master.start().catch((error: unknown) => {
        if (master.daemon?.child.exitCode !== Exit.unavailable) throw error
      }),
    )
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
        // Salt's bus has no heartbeat. TCP's keep-alive would end a forgotten connection, but the proxy answers that.
        if (this.#saltProxies.has(proxy) && SILENT_ON_THE_BUS.includes(name)) proxy.cut('bus')
      },
    }))
  }
}

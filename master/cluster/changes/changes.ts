import type { Redis } from 'ioredis'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterOptions } from '../../core/config.ts'
import { MemberRegistry } from '../members/registry.ts'
import { askNode, askSentinel } from '../redis/connection.ts'
import { type Address, type ClusterSettings, parseAddress } from '../redis/settings.ts'
import type { ClusterStatus, SentinelView } from '../status/cluster-status.ts'
import { readSentinel } from '../status/probes.ts'
import { servingMasters } from '../status/quorum.ts'
import { survey } from '../status/survey.ts'
import { dropQueue } from '../workers/protocol.ts'
import { type Component, judgeRemoving, needsReset, rememberedDead } from './safety.ts'

const DRAIN_POLL_MS = 500
const SENTINEL_POLL_MS = 250
/** A Sentinel hears from its peers every 2 s, and asks the primary for its replicas every 10 s. */
const RELEARNING_MS = 45_000

/** Carries out changes that have been judged safe for the status `cluster`. */
export class Changes {
  readonly #registry: MemberRegistry

  constructor(
    private readonly settings: ClusterSettings,
    private readonly options: MasterOptions,
    private readonly cluster: ClusterStatus,
  ) {
    this.#registry = new MemberRegistry(settings)
  }

  /** Gives all that was removed: a Sentinel cannot forget one dead server and keep another. */
  async remove(components: readonly Component[], onProgress: (message: string) => void): Promise<Component[]> {
    const { settings, options, cluster } = this
    for (const { kind, name } of components) {
      if (kind === 'replica' || kind === 'sentinel') continue
      await this.#onPrimary((redis) => this.#registry.remove(redis, name))
      if (kind === 'worker') await this.#onPrimary((redis) => dropQueue(redis, name))
    }
    if (settings.route.kind === 'direct' || !components.some((component) => needsReset(cluster, component)))
      return [...components]
    const primaryName = settings.route.name
    const others = rememberedDead(cluster).filter(
      ({ name }) => !components.some((component) => component.name === name),
    )
    const servers = [...components.filter((component) => needsReset(cluster, component)), ...others]
    await resetSentinels(settings, options, primaryName, servers, onProgress)
    return [...components, ...others]
  }

  async drain(name: string, overMs: number): Promise<void> {
    const others = servingMasters(this.cluster.members, new Set([name])).map((other) => other.name)
    if (!(await this.#onPrimary((redis) => this.#registry.drain(redis, name, overMs, others))))
      throw new BrineError('failed', 'another master has just been drained; see cluster.status, then try again')
  }

  undrain(name: string): Promise<void> {
    return this.#onPrimary((redis) => this.#registry.undrain(redis, name))
  }

  /** Gives the minions that a master still has once it has none, or the time is up. */
  async minionsLeft(name: string, withinMs: number): Promise<number> {
    const deadline = performance.now() + withinMs
    let firstPollAt: number | undefined
    for (;;) {
      const { members, takenAt } = await this.#onPrimary((redis) => this.#registry.read(redis, ''))
      const master = members.find((member) => member.name === name && member.state === 'up')
      if (master === undefined) return 0
      firstPollAt ??= takenAt
      // A count from before it had seen the request to drain may be out of date.
      const isEmpty = master.minions === 0 && master.seenAt > firstPollAt + master.heartbeatMs
      if (isEmpty || performance.now() > deadline) return master.minions ?? 0
      await pause(DRAIN_POLL_MS)
    }
  }

  #onPrimary<T>(work: (redis: Redis) => Promise<T>): Promise<T> {
    return askNode(this.settings, parseAddress(this.cluster.primary ?? '') as Address, work)
  }
}

/**
 * Makes the Sentinels forget `components`. A reset makes one forget everything, so they go one at a time: each must have
 * found all that is alive again, and the cluster be judged afresh, before the next. It can be stopped and run again.
 */
async function resetSentinels(
  settings: ClusterSettings,
  options: MasterOptions,
  primaryName: string,
  components: readonly Component[],
  onProgress: (message: string) => void,
): Promise<void> {
  const remembers = ({ peers, replicas }: SentinelView): boolean =>
    [...peers, ...replicas].some(({ address }) => components.some(({ name }) => name === address))
  const done = new Set<string>()
  for (;;) {
    const cluster = await survey(settings, options)
    const sentinel = cluster.sentinels.find(({ view }) => view !== undefined && remembers(view))
    if (sentinel?.view === undefined) return
    const { address, view } = sentinel
    const { safe, reason } = judgeRemoving(
      cluster,
      components.filter((component) => needsReset(cluster, component)),
    )
    if (!safe) throw interrupted(reason)
    if (done.has(address))
      throw interrupted(
        `${address} has heard of it again; a frozen replica stays connected to the primary for a minute`,
      )
    done.add(address)
    onProgress(`resetting the Sentinel ${address}, and waiting until it has found the others again`)
    await askSentinel(settings, parseAddress(address) as Address, async (redis) => {
      await redis.call('SENTINEL', 'RESET', primaryName.replace(/[*?[\]\\]/g, '\\$&'))
      const deadline = performance.now() + RELEARNING_MS
      while (!knowsAsMany((await readSentinel(redis, primaryName)).view, view)) {
        if (performance.now() > deadline) throw interrupted(`${address} has not found the others again`)
        await pause(SENTINEL_POLL_MS)
      }
    })
  }
}

function knowsAsMany(now: SentinelView, before: SentinelView): boolean {
  return (['peers', 'replicas'] as const).every(
    (kind) => now[kind].filter(({ down }) => !down).length >= before[kind].filter(({ down }) => !down).length,
  )
}

function interrupted(reason: string): BrineError {
  return new BrineError('failed', `the removal is not complete: ${reason}. See cluster.status, then run it again`)
}

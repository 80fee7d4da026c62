import type { Redis } from 'ioredis'
import { pause } from '../../../shared/base/async/bell.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterOptions } from '../../core/config.ts'
import { MemberRegistry } from '../members/registry.ts'
import { askNode } from '../redis/connection.ts'
import { type Address, type ClusterSettings, parseAddress } from '../redis/settings.ts'
import type { ClusterStatus } from '../status/cluster-status.ts'
import { servingMasters } from '../status/quorum.ts'
import { survey } from '../status/survey.ts'
import { dropQueue } from '../workers/protocol.ts'
import { resetSentinels } from './reset-sentinels.ts'
import { type Component, needsReset, rememberedDead } from './safety.ts'

const POLL_MS = 500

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
    await resetSentinels({
      settings,
      primaryName,
      components: servers,
      survey: () => survey(settings, options),
      onProgress,
    })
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
      await pause(POLL_MS)
    }
  }

  #onPrimary<T>(work: (redis: Redis) => Promise<T>): Promise<T> {
    return askNode(this.settings, parseAddress(this.cluster.primary ?? '') as Address, work)
  }
}

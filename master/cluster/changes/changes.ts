import type { Redis } from 'ioredis'
import { pause } from '../../../shared/base/async/bell.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterOptions } from '../../core/config.ts'
import { Registry } from '../members/registry.ts'
import { askNode } from '../redis/connection.ts'
import { type Address, type ClusterSettings, parseAddress } from '../redis/settings.ts'
import type { ClusterStatus } from '../status/cluster-status.ts'
import { servingMasters } from '../status/quorum.ts'
import { survey } from '../status/survey.ts'
import { dropQueue } from '../workers/protocol.ts'
import { resetSentinels } from './reset-sentinels.ts'
import { needsReset, type Part, rememberedDead } from './safety.ts'

const LOOK_MS = 500

/** Carries out changes that have been judged safe on `picture`. */
export class Changes {
  readonly #registry: Registry

  constructor(
    private readonly settings: ClusterSettings,
    private readonly options: MasterOptions,
    private readonly picture: ClusterStatus,
  ) {
    this.#registry = new Registry(settings)
  }

  /** Gives all that was removed: a Sentinel cannot forget one dead server and keep another. */
  async remove(parts: readonly Part[], onProgress: (message: string) => void): Promise<Part[]> {
    const { settings, options, picture } = this
    for (const { kind, name } of parts) {
      if (kind === 'replica' || kind === 'sentinel') continue
      await this.#onPrimary((redis) => this.#registry.remove(redis, name))
      if (kind === 'worker') await this.#onPrimary((redis) => dropQueue(redis, name))
    }
    if (settings.route.kind === 'direct' || !parts.some((part) => needsReset(picture, part))) return [...parts]
    const primaryName = settings.route.name
    const others = rememberedDead(picture).filter(({ name }) => !parts.some((part) => part.name === name))
    const servers = [...parts.filter((part) => needsReset(picture, part)), ...others]
    await resetSentinels({ settings, primaryName, parts: servers, survey: () => survey(settings, options), onProgress })
    return [...parts, ...others]
  }

  async drain(name: string, overMs: number): Promise<void> {
    const others = servingMasters(this.picture.members, new Set([name])).map((other) => other.name)
    if (!(await this.#onPrimary((redis) => this.#registry.drain(redis, name, overMs, others))))
      throw new BrineError('failed', 'another master has just been drained; see cluster.status, then try again')
  }

  undrain(name: string): Promise<void> {
    return this.#onPrimary((redis) => this.#registry.undrain(redis, name))
  }

  /** Gives the minions that a master still has once it has none, or the time is up. */
  async minionsLeft(name: string, withinMs: number): Promise<number> {
    const deadline = performance.now() + withinMs
    let firstLook: number | undefined
    for (;;) {
      const { members, takenAt } = await this.#onPrimary((redis) => this.#registry.read(redis, ''))
      const master = members.find((member) => member.name === name && member.state === 'up')
      if (master === undefined) return 0
      firstLook ??= takenAt
      // A count from before it had seen the order may be out of date.
      const isEmpty = master.minions === 0 && master.seenAt > firstLook + master.heartbeatMs
      if (isEmpty || performance.now() > deadline) return master.minions ?? 0
      await pause(LOOK_MS)
    }
  }

  #onPrimary<T>(work: (redis: Redis) => Promise<T>): Promise<T> {
    return askNode(this.settings, parseAddress(this.picture.primary ?? '') as Address, work)
  }
}

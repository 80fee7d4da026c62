import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MasterConfig } from '../core/config.ts'
import type { ConnectionRegistry } from '../core/fleet/connections.ts'
import type { RenderQueue } from '../core/pillar/render-queue.ts'
import type { Drain } from '../transports/brine/drain.ts'
import { LastKnown } from './members/last-known.ts'
import { memberName, type Roster } from './members/member.ts'
import { Membership } from './members/membership.ts'
import { treeDifferences } from './members/tree-differences.ts'
import type { ClusterSettings } from './redis/settings.ts'
import { servingMasters } from './status/quorum.ts'
import { TreeWatch } from './trees/tree-watch.ts'
import { ClusterQueue } from './workers/cluster-queue.ts'
import { RenderRequests } from './workers/render-requests.ts'

/** A deploy reaches machines one after another, so a difference is logged only once it has lasted this many heartbeats. */
const LASTING_HEARTBEATS = 5

/** What `doctor` is told of the cluster. */
export interface ClusterHealth {
  readonly name: string
  /** Missing while the store does not answer. */
  readonly members?: { readonly up: number; readonly out: readonly string[] }
  readonly differences: readonly string[]
}

export interface MasterMemberParts {
  readonly config: MasterConfig
  readonly log: Logger
  readonly connections: ConnectionRegistry
  readonly drain: Drain
  /** This master's own threads. */
  readonly pool: RenderQueue
}

/** A master as one of a cluster: it is on the roster, obeys requests to drain, and gives renders to workers. */
export class MasterMember {
  readonly queue: RenderQueue
  readonly #name: string
  readonly #trees: TreeWatch
  readonly #membership: Membership
  readonly #lastKnown: LastKnown
  /** Each difference between trees, with the number of heartbeats that it has lasted. */
  #differences = new Map<string, number>()

  constructor(
    settings: ClusterSettings,
    private readonly parts: MasterMemberParts,
  ) {
    const { config, log, connections, pool } = parts
    const { options } = config
    this.#name = memberName(options, 'master')
    this.#lastKnown = new LastKnown(options)
    this.#trees = new TreeWatch(config, 'master', log)
    this.#membership = new Membership({
      ...{ name: this.#name, role: 'master', options, settings, log },
      describe: () => ({ minions: connections.local().length, trees: this.#trees.latest }),
      onRoster: (roster) => this.#heed(roster),
    })
    const requests = new RenderRequests(settings, this.#membership.instance, log)
    this.queue = new ClusterQueue({ local: pool, requests, membership: this.#membership, trees: this.#trees, log })
  }

  start(): Promise<void> {
    return this.#membership.start()
  }

  /** The queue is closed by its user. */
  async stop(): Promise<void> {
    await Promise.all([this.#membership.stop(), this.#trees.close()])
  }

  health(): ClusterHealth {
    const members = this.#membership.roster?.members
    const out = members?.filter(({ state }) => state !== 'up').map(({ name }) => name) ?? []
    return {
      name: this.#name,
      members: members && { up: members.length - out.length, out },
      differences: treeDifferences(members ?? []),
    }
  }

  #heed(roster: Roster): void {
    this.#obeyDrain(roster)
    this.#logDifferences(roster)
    // Not waited for: a slow disk must not make this master look silent.
    this.#lastKnown.save(roster).catch((error: unknown) => this.parts.log.warning(describeError(error)))
  }

  /** The order is set aside while no other master takes minions, or a drain and one failure would stop the fleet. */
  #obeyDrain({ members }: Roster): void {
    const { drain, log } = this.parts
    const overMs = members.find(({ name }) => name === this.#name)?.drainMs
    if (overMs !== undefined && servingMasters(members).length > 0) {
      if (!drain.active) log.warning(`draining: minions are sent to other masters over ${overMs / 1000} s`)
      drain.begin(overMs)
    } else if (drain.active) {
      log.warning(`taking minions again${overMs === undefined ? '' : ', since no other master does'}`)
      drain.end()
    }
  }

  #logDifferences({ members }: Roster): void {
    const before = this.#differences
    this.#differences = new Map(treeDifferences(members).map((text) => [text, (before.get(text) ?? 0) + 1]))
    for (const [text, count] of this.#differences) if (count === LASTING_HEARTBEATS) this.parts.log.warning(text)
    for (const [text, count] of before)
      if (count >= LASTING_HEARTBEATS && !this.#differences.has(text)) this.parts.log.warning(`no longer so: ${text}`)
  }
}

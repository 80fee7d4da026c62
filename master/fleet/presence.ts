import type { Peers } from '../cluster/peers/peers.ts'
import type { MasterOptions } from '../config/master-config.ts'
import type { EventBus } from '../events/event-bus.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import type { Whereabouts } from '../sessions/whereabouts.ts'
import { clock } from '../store/clock.ts'
import type { Store } from '../store/store.ts'

export interface Sighting {
  readonly id: string
  readonly connected: boolean
  /** When it was last known to be connected, in milliseconds since 1970; left out if it never was. */
  readonly seenAt?: number
}

interface PresenceSetup {
  readonly store: Store
  readonly ring: KeyRing
  readonly whereabouts: Whereabouts
  readonly peers: Peers
  readonly events: EventBus
  readonly options: MasterOptions
}

/** How often all who are connected are noted, which is how far behind the record may be after a crash. */
const ROLL_CALL_MS = 60_000

/** Keeps the record of when each minion was last connected, and tells of those that come and go. */
export class Presence {
  #present = new Set<string>()
  #rollCallAt = performance.now()
  /** Of keys and whereabouts, at the last update. */
  #changes = 0

  static async load(setup: PresenceSetup): Promise<Presence> {
    return new Presence(setup, new Map((await setup.store.sightings()).map(({ id, seenAt }) => [id, seenAt])))
  }

  private constructor(
    private readonly setup: PresenceSetup,
    private readonly seenAt: Map<string, number>,
  ) {}

  of(id: string): Sighting {
    const connected = this.setup.whereabouts.isConnected(id)
    return { id, connected, seenAt: connected ? clock.now() : this.seenAt.get(id) }
  }

  /** A session may come and go between two updates. */
  arrived(id: string): void {
    this.seenAt.set(id, clock.now())
  }

  forget(id: string): void {
    this.seenAt.delete(id)
  }

  async update(): Promise<void> {
    const { store, ring, whereabouts, peers } = this.setup
    if (!whereabouts.areKnown) return
    const isRollCall = performance.now() - this.#rollCallAt >= ROLL_CALL_MS
    const changes = ring.changes + whereabouts.changes
    if (!isRollCall && changes === this.#changes) return
    if (isRollCall) this.#rollCallAt = performance.now()
    this.#changes = changes

    const before = this.#present
    const present = ring.acceptedIds().filter((id) => whereabouts.isConnected(id))
    this.#present = new Set(present)
    const arrived = present.filter((id) => !before.has(id))
    const lost = [...before].filter((id) => !this.#present.has(id))

    const seen = [...(isRollCall ? present : arrived), ...lost].filter((id) => ring.isAccepted(id))
    const now = clock.now()
    for (const id of seen) this.seenAt.set(id, now)
    // Every master of a cluster sees the same, and one speaks for all.
    if (!peers.isSpokesman) return

    const { events, options } = this.setup
    const changed = arrived.length + lost.length > 0
    if (options.presence_events && changed)
      events.fire({ tag: 'salt/presence/change', data: () => ({ new: arrived, lost }) })
    if (options.presence_events && (changed || isRollCall))
      events.fire({ tag: 'salt/presence/present', data: () => ({ present }) })
    if (seen.length > 0) await store.putSightings(seen, now)
  }
}

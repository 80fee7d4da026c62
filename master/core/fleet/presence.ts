import { clock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import type { EventLog } from '../events/event-log.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import { kindOf, type MinionKind } from '../keys/key-text.ts'
import type { Peers } from '../peers.ts'
import type { Store } from '../store.ts'
import type { ConnectionRegistry } from './connections.ts'

export interface Sighting {
  readonly id: string
  readonly kind: MinionKind
  readonly connected: boolean
  /** When it was last known to be connected, in milliseconds since 1970; left out if it never was. */
  readonly seenAt?: number
}

interface PresenceSetup {
  readonly store: Store
  readonly ring: KeyRing
  readonly connections: ConnectionRegistry
  readonly peers: Peers
  readonly events: EventLog
  readonly options: MasterOptions
}

/** How often all who are connected are noted, which is how far behind the record may be after a crash. */
const FULL_RECORD_MS = 60_000

/** Keeps the record of when each minion was last connected, and fires events as they come and go. */
export class Presence {
  #present = new Set<string>()
  #fullRecordAt = performance.now()
  /** Of keys and connections, at the last update. */
  #changes = 0

  static async load(setup: PresenceSetup): Promise<Presence> {
    return new Presence(setup, new Map((await setup.store.sightings()).map(({ id, seenAt }) => [id, seenAt])))
  }

  private constructor(
    private readonly setup: PresenceSetup,
    private readonly seenAt: Map<string, number>,
  ) {
    // A connection may come and go between two updates.
    setup.connections.events.on('connected', (id) => seenAt.set(id, clock.now()))
    setup.ring.events.on('revoked', (id) => seenAt.delete(id))
  }

  of(id: string): Sighting {
    const connected = this.setup.connections.isConnected(id)
    const key = this.setup.ring.acceptedKey(id)
    return {
      id,
      kind: key === undefined ? 'brine' : kindOf(key),
      connected,
      seenAt: connected ? clock.now() : this.seenAt.get(id),
    }
  }

  async update(): Promise<void> {
    const { store, ring, connections, peers } = this.setup
    if (!connections.areKnown) return
    const isFullRecord = performance.now() - this.#fullRecordAt >= FULL_RECORD_MS
    const changes = ring.changes + connections.changes
    if (!isFullRecord && changes === this.#changes) return
    if (isFullRecord) this.#fullRecordAt = performance.now()
    this.#changes = changes

    const before = this.#present
    const present = ring.acceptedIds().filter((id) => connections.isConnected(id))
    this.#present = new Set(present)
    const arrived = present.filter((id) => !before.has(id))
    const lost = [...before].filter((id) => !this.#present.has(id))

    const seen = [...(isFullRecord ? present : arrived), ...lost].filter((id) => ring.isAccepted(id))
    const now = clock.now()
    for (const id of seen) this.seenAt.set(id, now)
    // Every master of a cluster sees the same, so only one records it.
    if (!peers.isOldest) return

    const { events, options } = this.setup
    const changed = arrived.length + lost.length > 0
    if (options.presence_events && changed)
      events.mention({ tag: 'salt/presence/change', data: { new: arrived, lost } })
    if (options.presence_events && (changed || isFullRecord))
      events.mention({ tag: 'salt/presence/present', data: { present } })
    if (seen.length > 0) await store.putSightings(seen, now)
  }
}

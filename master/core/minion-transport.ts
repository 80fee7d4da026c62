import type { EventEmitter } from 'node:events'
import type { JobOrder } from '../../shared/protocol/messages.ts'

/** A link counts as dead after this many heartbeats without an answer. */
export const MISSED_HEARTBEATS = 3
/** How long a minion has to answer a probe, unless an operator says otherwise. */
export const PROBE_MS = 2000

/** A minion's daemon that can be given jobs. */
export interface Connection {
  readonly id: string
  /** Tells one process from another with the same key. */
  readonly instance: string
  /** How often it checks that its master is there. Zero if it never does. */
  readonly heartbeatMs: number
  /** When it connected, in milliseconds since 1970. */
  readonly since: number
}

export interface TransportEvents {
  connected: [Connection]
  disconnected: [id: string]
}

/**
 * One way for a master to reach minions. The core calls these methods on every transport, and each ignores the minions
 * that are not connected to it. What a minion asks for, a transport passes to the core's `MinionServices`.
 */
export interface MinionTransport {
  readonly events: Pick<EventEmitter<TransportEvents>, 'on'>
  connectionOf(id: string): Connection | undefined
  connections(): Connection[]
  /**
   * Says that the store has a new job for this minion, or a cancellation or a watcher for an open one. `job` saves a
   * read of the store. It may come twice or not at all, so a job may start only once its claim is granted: a transport
   * whose minions make no claim makes it for them.
   */
  deliver(id: string, job?: JobOrder): void
  /** Asks the minion for a sign of life, and tells whether one came in time. */
  probe(id: string, timeoutMs: number): Promise<boolean>
  /** The minion is connected to another master now, and gets its jobs there. */
  displace(connection: Connection): void
  /** Its key is no longer accepted: it gets no more jobs, and no more answers. */
  cutOff(id: string): void
}

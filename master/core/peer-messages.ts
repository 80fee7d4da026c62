import type { PillarQuery } from '../../modules/api/agent.ts'
import type { JobOrder, JobProgress } from '../../shared/protocol/messages.ts'
import type { Connection } from './minion-transport.ts'
import type { DeliveryKey } from './store.ts'

/** How one fetch of a git remote went. */
export interface FetchResult {
  readonly mirror: string
  readonly label: string
  readonly changed: boolean
  readonly fault?: string
}

/**
 * All that one master sends the others. Only the master's own code chooses a kind: whatever a minion sends travels as
 * data inside one. A kind that a release does not know is passed over.
 */
export interface PeerMessages {
  /** These two say only whose record to read again, so their order does not matter. */
  key: { readonly id: string; readonly revoked: boolean }
  grains: { readonly id: string }
  /** Asks each master to fetch these mirrors, or all. With a `ticket`, each answers. */
  gitFetch: { readonly ticket?: number; readonly mirrors?: readonly string[] }
  gitFetched: { readonly to: string; readonly ticket: number; readonly results: readonly FetchResult[] }
  /** The mine has been written to. */
  mine: Readonly<Record<string, never>>
  pillar: { readonly id: string; readonly query: PillarQuery }

  /** The store has something new for these minions. Without a job, they must read what it is. */
  notification: { readonly minions: readonly string[]; readonly job?: Pick<JobOrder, 'jid' | 'fun' | 'args'> }
  ended: { readonly deliveries: readonly DeliveryKey[] }
  /** Every job that is being watched on the sender. */
  watching: { readonly jids: readonly string[] }
  /** The answer: for how long the minions that claimed such a job from the sender have been running it. */
  running: { readonly jid: string; readonly forMs: readonly (readonly [minion: string, ms: number])[] }
  progress: DeliveryKey & { readonly progress: JobProgress }

  /** The event log has grown. */
  logged: Readonly<Record<string, never>>

  /** Every minion that is connected to the sender. With `asking`, the others answer with theirs. */
  connections: { readonly connections: readonly Connection[]; readonly asking: boolean }
  arrived: Connection
  left: { readonly id: string }
  probe: { readonly to: string; readonly ticket: number; readonly id: string; readonly timeoutMs: number }
  probed: { readonly to: string; readonly ticket: number; readonly answered: boolean }
}

/** What a master notices of the others by itself. */
export interface PeerNotices {
  /** This peer is new, is back, or some of its messages were lost: each must send the other its whole state. */
  met: undefined
  /** The store may have changed in ways that were not heard of. `count` is how many messages are known to be lost. */
  missed: { readonly count: number }
  /** It has stopped, or has been silent for too long. */
  gone: { readonly stopped: boolean }
}

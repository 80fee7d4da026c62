import type { PillarQuery } from '../../modules/api/agent.ts'
import type { JobOrder, JobProgress, Report } from '../../shared/protocol/messages.ts'
import type { BusEvent } from './event.ts'
import type { DeliveryKey } from './store.ts'

/** A daemon's session, as the other masters know it. */
export interface Seat {
  readonly id: string
  readonly instance: string
  readonly heartbeatMs: number
  /** Milliseconds since 1970. */
  readonly since: number
}

/**
 * All that one master tells the others. Only the master's own code chooses a kind: whatever a minion sends travels as
 * data inside one. A kind that a release does not know is passed over.
 */
export interface PeerMessages {
  /** These two say only whose record to read again, so their order does not matter. */
  key: { readonly id: string; readonly revoked: boolean }
  grains: { readonly id: string }
  pillar: { readonly id: string; readonly query: PillarQuery }

  /** Without a job, these minions should ask what they are owed. */
  doorbell: { readonly minions: readonly string[]; readonly job?: Pick<JobOrder, 'jid' | 'fun' | 'args'> }
  ended: { readonly deliveries: readonly DeliveryKey[] }
  /** Every job that is being watched on the sender. */
  watching: { readonly jids: readonly string[] }
  progress: DeliveryKey & { readonly progress: JobProgress }

  event: BusEvent
  /** A `ret` event without the report, which a master with a listener reads from the store. */
  returned: DeliveryKey & Pick<Report, 'status' | 'retcode'> & Pick<BusEvent, 'firedAt' | 'depth'>
  depth: { readonly jid: string; readonly depth: number }

  /** Every daemon that is signed in to the sender. With `asking`, the others answer with theirs. */
  seats: { readonly seats: readonly Seat[]; readonly asking: boolean }
  arrived: Seat
  left: { readonly id: string }
  probe: { readonly to: string; readonly ticket: number; readonly id: string; readonly timeoutMs: number }
  probed: { readonly to: string; readonly ticket: number; readonly answered: boolean }
}

/** What a master notices of the others by itself. */
export interface Notices {
  /** This peer is new, is back, or some of its news was lost: each must tell the other how things stand. */
  met: undefined
  /** The store may have changed in ways that were not heard of. `count` is how much news is known to be lost. */
  missed: { readonly count: number }
  /** It has stopped, or has been silent for too long. */
  gone: { readonly stopped: boolean }
}

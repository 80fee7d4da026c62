import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { MinionKey } from '../store.ts'
import type { MinionKind } from './key-text.ts'

/** The collection of records, by minion id. */
export const HANDOVERS = 'handovers'
const VERSION = 1

/**
 * The two keys of a host that `migrate.minions` has given both kinds of minion. Only one is ever accepted. The other is
 * on standby: it gives no access, and its minion is told to wait rather than refused, which would make a Salt minion exit.
 */
export interface Handover {
  readonly keys: Readonly<Record<MinionKind, MinionKey>>
  /** Whether the key on standby has been offered since this handover began, so its minion reaches the master. */
  readonly isOffered: boolean
  /** Whether the minion that gave way has been stopped. */
  readonly isDone: boolean
}

export function packHandover(handover: Handover): Uint8Array {
  return pack({ version: VERSION, handover })
}

export function unpackHandover(value: Uint8Array): Handover {
  const { version, handover } = unpack(value) as { version: number; handover: Handover }
  if (version === VERSION) return handover
  throw new BrineError('unsupported', "the record of a minion's migration was written by a newer version of Brine")
}

import { formatKey } from '../../../shared/system/crypto/key-file.ts'
import type { NewEvent } from '../events/event-bus.ts'
import type { KeyRecord } from '../store.ts'
import type { KeyDestination } from './key-ring.ts'

/** Salt's words for them. */
const ACTS = { accepted: 'accept', pending: 'pend', rejected: 'reject', denied: 'denied', deleted: 'delete' } as const

export function authEvent({ id, state, publicKey }: KeyRecord): NewEvent {
  const result = state === 'accepted' || state === 'pending'
  return { tag: 'salt/auth', data: () => ({ result, act: ACTS[state], id, pub: formatKey('public', publicKey) }) }
}

export function keyEvent(id: string, to: KeyDestination): NewEvent {
  return { tag: 'salt/key', data: () => ({ result: true, act: ACTS[to], id }) }
}

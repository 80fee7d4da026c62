import { Dict } from '../../../shared/data/values/dict.ts'
import { formatKey } from '../../../shared/system/crypto/key-file.ts'
import { fingerprint } from '../../../shared/system/crypto/keys.ts'
import type { KeyRecord, KeyState } from '../store.ts'

/** Salt's names, in Salt's order. */
export const SECTIONS: Readonly<Record<KeyState, string>> = {
  accepted: 'minions',
  pending: 'minions_pre',
  rejected: 'minions_rejected',
  denied: 'minions_denied',
}

export const ALL_STATES = Object.keys(SECTIONS) as readonly KeyState[]

/** The words for what to list. */
export const LISTS = new Map<string, readonly KeyState[]>([
  ['all', ALL_STATES],
  ...['acc', 'accepted'].map((word) => [word, ['accepted']] as const),
  ...['pre', 'un', 'unaccepted', 'pending'].map((word) => [word, ['pending']] as const),
  ...['rej', 'rejected'].map((word) => [word, ['rejected']] as const),
  ...['den', 'denied'].map((word) => [word, ['denied']] as const),
])

export type Detail = (publicKey: Uint8Array) => string

export const DETAILS = { fingerprint, contents: (key: Uint8Array): string => formatKey('public', key).trim() }

/** A section for each of `states`; unless they are given, for those that have keys. */
export function idsByState(keys: readonly KeyRecord[], states: readonly KeyState[] = statesOf(keys)): Dict {
  return new Dict(states.map((state) => [SECTIONS[state], inState(keys, state).map(({ id }) => id)]))
}

export function detailsByState(keys: readonly KeyRecord[], detail: Detail): Dict {
  const detailsOf = (state: KeyState): Dict =>
    new Dict(inState(keys, state).map(({ id, publicKey }) => [id, detail(publicKey)]))
  return new Dict(statesOf(keys).map((state) => [SECTIONS[state], detailsOf(state)]))
}

export function masterDetails(masterKey: Uint8Array, detail: Detail): Dict {
  return Dict.of({ local: Dict.of({ 'master.pub': detail(masterKey) }) })
}

export function sortedById(keys: readonly KeyRecord[]): KeyRecord[] {
  return keys.toSorted((a, b) => (a.id < b.id ? -1 : 1))
}

function statesOf(keys: readonly KeyRecord[]): KeyState[] {
  return ALL_STATES.filter((state) => keys.some((key) => key.state === state))
}

function inState(keys: readonly KeyRecord[], state: KeyState): KeyRecord[] {
  return sortedById(keys.filter((key) => key.state === state))
}

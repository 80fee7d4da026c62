import { Dict } from '../../../shared/data/values/dict.ts'
import type { KeyRecord, KeyState } from '../store.ts'
import { matches } from './ids.ts'
import { keyFingerprint, keyText, type PublicKey, saltKey } from './key-text.ts'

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

export type Detail = (key: PublicKey) => string

export const DETAILS = { fingerprint: keyFingerprint, contents: keyText }

export const SALT_MASTER_KEY = 'salt-master.pub'

export interface MasterKeys {
  readonly masterKey: Uint8Array
  /** In PEM, if it was asked for. A master that has never served Salt minions or imported their keys has none. */
  readonly saltMasterKey?: string
}

/** A section for each of `states`; unless they are given, for those that have keys. */
export function idsByState(keys: readonly KeyRecord[], states: readonly KeyState[] = statesOf(keys)): Dict {
  return new Dict(states.map((state) => [SECTIONS[state], inState(keys, state).map(({ id }) => id)]))
}

export function detailsByState(keys: readonly KeyRecord[], detail: Detail): Dict {
  const detailsOf = (state: KeyState): Dict => new Dict(inState(keys, state).map((key) => [key.id, detail(key)]))
  return new Dict(statesOf(keys).map((state) => [SECTIONS[state], detailsOf(state)]))
}

/** The master's own keys whose names match: master.pub for Brine minions, and salt-master.pub for Salt's. */
export function masterDetails({ masterKey, saltMasterKey }: MasterKeys, detail: Detail, pattern = '*'): Dict {
  const own = new Map<string, PublicKey>([['master.pub', { algorithm: 'x25519', publicKey: masterKey }]])
  if (saltMasterKey !== undefined) own.set(SALT_MASTER_KEY, saltKey(saltMasterKey))
  const local = new Dict([...own].filter(([name]) => matches(name, pattern)).map(([name, key]) => [name, detail(key)]))
  return local.size === 0 ? new Dict() : Dict.of({ local })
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

// How keys are shown. Each kind is shown as its own minions show it, so that the two ends can be compared by eye.
import { createHash } from 'node:crypto'
import { fingerprint, formatKey } from '../../../shared/system/crypto/keys.ts'
import type { MinionKey } from '../store.ts'

export type PublicKey = Pick<MinionKey, 'algorithm' | 'publicKey'>

export const MINION_KINDS = ['brine', 'salt'] as const
export type MinionKind = (typeof MINION_KINDS)[number]

export function kindOf({ algorithm }: Pick<MinionKey, 'algorithm'>): MinionKind {
  return algorithm === 'rsa' ? 'salt' : 'brine'
}

/** `pem` has LF between its lines and none at the end, which is how Salt sends and compares keys. */
export function saltKey(pem: string): PublicKey {
  return { algorithm: 'rsa', publicKey: new TextEncoder().encode(pem) }
}

/** The key as it is in a `.pub` file, without the last newline. */
export function keyText({ algorithm, publicKey }: PublicKey): string {
  return algorithm === 'rsa' ? new TextDecoder().decode(publicKey) : formatKey('public', publicKey).trim()
}

export function keyFingerprint(key: PublicKey): string {
  return key.algorithm === 'rsa' ? saltFingerprint(keyText(key)) : fingerprint(key.publicKey)
}

/** What `salt-key --finger` prints and `master_finger` holds: a hash of the lines between the PEM's first and last. */
export function saltFingerprint(pem: string): string {
  const hash = createHash('sha256')
  for (const line of pem.split('\n').slice(1, -1)) hash.update(`${line}\n`)
  return hash.digest('hex').replace(/..(?!$)/g, '$&:')
}

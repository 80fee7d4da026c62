import type { KeyPair } from '../../shared/system/crypto/keys.ts'
import {
  keyPaths,
  loadOrMakeKey,
  type PinnedMaster,
  readPin,
  writePin,
} from '../../shared/system/crypto/minion-keys.ts'

/** Who this minion is, and which master it trusts. */
export interface Credentials {
  readonly keys: KeyPair
  /** Where the pin is kept, for messages. */
  readonly pinLocation: string
  pinned(): PinnedMaster | undefined
  pin(master: PinnedMaster): Promise<void>
}

export async function loadCredentials(pkiDirectory: string): Promise<Credentials> {
  const { key, pin } = keyPaths(pkiDirectory)
  return {
    keys: await loadOrMakeKey(key),
    pinLocation: pin,
    pinned: () => readPin(pin),
    pin: (master) => writePin(pin, master),
  }
}

import type { KeyObject } from 'node:crypto'

export interface SaltMasterKeys {
  readonly privateKey: KeyObject
  /** The text of master.pub. Minions compare the text, so it is not made anew from the private key. */
  readonly publicKey: string
  /** For `master_sign_pubkey`: the key that vouches for the public key, or its ready signature in base64. */
  readonly endorsement?: KeyObject | string
}

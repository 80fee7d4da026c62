import type { KeyObject } from 'node:crypto'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { SigningAlgorithm } from './wire/rsa.ts'

export interface SaltMasterKeys {
  readonly privateKey: KeyObject
  /** The text of master.pub. Minions compare the text, so it is not made anew from the private key. */
  readonly publicKey: string
  /** For `master_sign_pubkey`: the key that vouches for the public key, or its ready signature in base64. */
  readonly endorsement?: KeyObject | string
}

export interface SaltOptions {
  readonly keys: SaltMasterKeys
  readonly host: string
  readonly publishPort: number
  readonly retPort: number
  readonly backlog: number
  /** Requests that may wait in each lane. */
  readonly laneCapacity: number
  /** `minimum_auth_version`. */
  readonly minimumAuthVersion: 2 | 3
  /** `publish_session`: how long a minion's symmetric keys last. */
  readonly keyLifetimeSeconds: number
  /** `request_server_ttl`: the greatest age of a request, by the minion's clock. Zero for any. */
  readonly requestTtlSeconds: number
  /** `publish_signing_algorithm`, or undefined for `sign_pub_messages: False`. */
  readonly publishSigning: SigningAlgorithm | undefined
  /** The master's options that govern a minion's state runs, by Salt's names. Those left out have Salt's defaults. */
  readonly stateOptions: Dict
}

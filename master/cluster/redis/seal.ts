import { scryptSync } from 'node:crypto'
import { remember } from '../../../shared/base/collections/remember.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { KEY_BYTES } from '../../../shared/system/crypto/keys.ts'
import { Vault } from '../../../shared/system/crypto/vault.ts'
import type { ClusterSettings } from './settings.ts'

const stretched = new Map<string, Buffer>()

/**
 * Encrypts and authenticates with the cluster secret. What is sealed for one purpose opens for no other. A person may
 * have chosen the secret, so it is stretched first, which makes guessing it from a copy of Redis slow.
 */
export function clusterVault({ secret }: { readonly secret: string }, purpose: string): Vault {
  const key = remember(stretched, secret, () => scryptSync(secret, 'brine cluster secret v1', KEY_BYTES))
  return new Vault(key, `cluster ${purpose}`)
}

/** Plain data on its way through Redis, where nobody without the cluster secret can read or forge it. */
export class SealedMessages<Message> {
  readonly #vault: Vault

  constructor(settings: ClusterSettings, purpose: string) {
    this.#vault = clusterVault(settings, purpose)
  }

  seal(message: Message): Buffer {
    return Buffer.from(this.#vault.lock(pack(message)))
  }

  /** Undefined if it was sealed with another secret, or damaged. */
  open(sealed: Uint8Array): Message | undefined {
    try {
      // A copy, so that byte fields that are kept hold on to this message and not to a whole pool of buffers.
      return unpack(new Uint8Array(this.#vault.unlock(sealed))) as Message
    } catch {
      return undefined
    }
  }
}

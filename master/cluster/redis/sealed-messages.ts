import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { Vault } from '../../../shared/system/crypto/vault.ts'
import { clusterVault } from './seal.ts'
import type { ClusterSettings } from './settings.ts'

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

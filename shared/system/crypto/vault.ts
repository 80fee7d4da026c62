import { createCipheriv, createDecipheriv, createSecretKey, hkdfSync, type KeyObject } from 'node:crypto'
import { randomNonce } from './nonce.ts'

const CIPHER = 'aes-256-gcm'
const NONCE_BYTES = 12
const TAG_BYTES = 16

/** Encrypts what may hold secrets (arguments, reports, the mine), so that none shows in a dump, a free page or a search of the disk. */
export class Vault {
  readonly #key: KeyObject

  constructor(secret: Uint8Array, purpose: 'store' | 'minion' | 'login' | `cluster ${string}`) {
    this.#key = createSecretKey(Buffer.from(hkdfSync('sha256', secret, '', `brine ${purpose} v1`, 32)))
  }

  lock(plain: Uint8Array): Uint8Array {
    const nonce = randomNonce(NONCE_BYTES)
    const cipher = createCipheriv(CIPHER, this.#key, nonce)
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()])
  }

  /** Throws if the bytes were damaged. */
  unlock(locked: Uint8Array): Uint8Array {
    const decipher = createDecipheriv(CIPHER, this.#key, locked.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
    const plain = decipher.setAuthTag(locked.subarray(-TAG_BYTES)).update(locked.subarray(NONCE_BYTES, -TAG_BYTES))
    decipher.final()
    return plain
  }
}

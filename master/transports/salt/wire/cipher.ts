import {
  type Cipher as Aes,
  createCipheriv,
  createDecipheriv,
  createHmac,
  type Decipher,
  randomBytes,
  timingSafeEqual,
} from 'node:crypto'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import type { Value } from '../../../../shared/data/values/value.ts'
import { asBuffer, pack, unpack } from './msgpack.ts'

const AES_KEY_BYTES = 24
const MAC_BYTES = 32
const BLOCK_BYTES = 16
const PREFIX = 'pickle::'

/** Asking for one random block costs nearly as much as asking for this many. */
const RANDOM_BLOCKS = 256

export const KEY_BYTES = AES_KEY_BYTES + MAC_BYTES
export const NONCE_LENGTH = 32

let unusedRandom = Buffer.alloc(0)

function randomBlock(): Buffer {
  if (unusedRandom.length === 0) unusedRandom = randomBytes(RANDOM_BLOCKS * BLOCK_BYTES)
  const block = unusedRandom.subarray(0, BLOCK_BYTES)
  unusedRandom = unusedRandom.subarray(BLOCK_BYTES)
  return block
}

/**
 * Salt's symmetric cipher: AES-192-CBC, then HMAC-SHA256 over the IV and the ciphertext.
 *
 * Setting up AES costs more than a small message does, so all messages go through one CBC stream each way. A random
 * block goes in before each, and what comes out for it is that message's IV. In reading, the IV's block is thrown away.
 */
export class Cipher {
  readonly #aesKey: Buffer
  readonly #macKey: Buffer
  #encryptor: Aes | undefined
  #decryptor: Decipher | undefined

  /** @param key Base64, which is how a key is handed to a minion. */
  constructor(readonly key = randomBytes(KEY_BYTES).toString('base64')) {
    const bytes = Buffer.from(key, 'base64')
    this.#aesKey = bytes.subarray(0, AES_KEY_BYTES)
    this.#macKey = bytes.subarray(AES_KEY_BYTES)
  }

  /** A reply starts with the nonce of its request. */
  seal(value: Value, nonce = ''): Buffer {
    return this.encrypt(pack(value), nonce)
  }

  /** Undefined if it was not sealed with this key. */
  open(sealed: Uint8Array, nonce = ''): Value | undefined {
    const packed = this.decrypt(sealed, nonce)
    return packed && unpack(packed)
  }

  encrypt(packed: Uint8Array, nonce = ''): Buffer {
    const length = BLOCK_BYTES + PREFIX.length + nonce.length + packed.length
    const padding = BLOCK_BYTES - (length % BLOCK_BYTES)
    const plain = Buffer.allocUnsafe(length + padding).fill(padding, length)
    plain.set(randomBlock())
    plain.write(PREFIX + nonce, BLOCK_BYTES, 'latin1')
    plain.set(packed, length - packed.length)
    this.#encryptor ??= createCipheriv('aes-192-cbc', this.#aesKey, Buffer.alloc(BLOCK_BYTES))
    const body = this.#encryptor.update(plain)
    return Buffer.concat([body, this.#mac(body)])
  }

  decrypt(sealed: Uint8Array, nonce = ''): Buffer | undefined {
    if (sealed.length < 2 * BLOCK_BYTES + MAC_BYTES || sealed.length % BLOCK_BYTES !== 0) return undefined
    const body = asBuffer(sealed).subarray(0, -MAC_BYTES)
    if (!timingSafeEqual(this.#mac(body), sealed.subarray(-MAC_BYTES))) return undefined
    this.#decryptor ??= createDecipheriv('aes-192-cbc', this.#aesKey, Buffer.alloc(BLOCK_BYTES)).setAutoPadding(false)
    const padded = this.#decryptor.update(body).subarray(BLOCK_BYTES)
    const start = PREFIX + nonce
    const found = padded.toString('latin1', 0, start.length)
    if (found !== start) throw new BrineError('invalid', `the message starts with ${JSON.stringify(found)}`)
    return padded.subarray(start.length, -padded.readUInt8(padded.length - 1))
  }

  #mac(body: Buffer): Buffer {
    return createHmac('sha256', this.#macKey).update(body).digest()
  }
}

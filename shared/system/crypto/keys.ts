import { createPrivateKey, createPublicKey, diffieHellman, hash, type KeyObject, randomBytes } from 'node:crypto'
import nacl from 'tweetnacl'
import { BrineError } from '../../base/errors/brine-error.ts'
import { randomNonce } from './nonce.ts'

export const KEY_BYTES = 32

/** What PKCS #8 puts before the 32 bytes of an X25519 key. */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b656e04220420', 'hex')
const SALSA_CONSTANT = Buffer.from('expand 32-byte k')

interface LowLevel {
  lowlevel: { crypto_core_hsalsa20(out: Uint8Array, input: Uint8Array, key: Uint8Array, constant: Uint8Array): void }
}

/** A NaCl box key pair, which is also what CURVE uses. */
export class KeyPair {
  readonly publicKey: Uint8Array
  readonly #private: KeyObject

  constructor(readonly secretKey: Uint8Array = randomBytes(KEY_BYTES)) {
    this.#private = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, secretKey]), format: 'der', type: 'pkcs8' })
    this.publicKey = Buffer.from(createPublicKey(this.#private).export({ format: 'jwk' }).x ?? '', 'base64url')
  }

  /**
   * NaCl's `box.before`, with OpenSSL doing the X25519 step: that is many times faster than tweetnacl, and it throws
   * on the low-order keys for which anyone could compute the result.
   */
  sharedKey(peer: Uint8Array): Uint8Array {
    const publicKey = createPublicKey({
      key: { kty: 'OKP', crv: 'X25519', x: Buffer.from(peer).toString('base64url') },
      format: 'jwk',
    })
    const point = diffieHellman({ privateKey: this.#private, publicKey })
    const key = new Uint8Array(KEY_BYTES)
    ;(nacl as unknown as LowLevel).lowlevel.crypto_core_hsalsa20(key, new Uint8Array(16), point, SALSA_CONSTANT)
    return key
  }
}

/** A NaCl secretbox, after its random nonce. */
export function seal(message: Uint8Array, key: Uint8Array): Uint8Array {
  const nonce = randomNonce(nacl.secretbox.nonceLength)
  return Buffer.concat([nonce, nacl.secretbox(message, nonce, key)])
}

/** Undefined unless `sealed` was made with this key and is whole. */
export function unseal(sealed: Uint8Array, key: Uint8Array): Uint8Array | undefined {
  const { nonceLength } = nacl.secretbox
  if (sealed.length < nonceLength) return undefined
  return nacl.secretbox.open(sealed.subarray(nonceLength), sealed.subarray(0, nonceLength), key) ?? undefined
}

/** SHA-256, in Salt's notation. */
export function fingerprint(publicKey: Uint8Array): string {
  return hash('sha256', publicKey).replace(/..(?!$)/g, '$&:')
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return Buffer.compare(a, b) === 0
}

const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#'

/** The only form in which the ZeroMQ binding takes a key, though it does not export an encoder. */
export function z85(key: Uint8Array): string {
  const bytes = Buffer.from(key)
  let text = ''
  for (let at = 0; at < bytes.length; at += 4) {
    for (let place = 4; place >= 0; place--) text += Z85[Math.floor(bytes.readUInt32BE(at) / 85 ** place) % 85]
  }
  return text
}

type KeyKind = 'public' | 'secret'

/** One line: the kind, the format's version, and the key in base64. */
export function formatKey(kind: KeyKind, key: Uint8Array): string {
  return `brine-${kind}-key-v1 ${Buffer.from(key).toString('base64')}\n`
}

export function parseKey(kind: KeyKind, contents: string, path: string): Uint8Array {
  const [, foundKind, encoded] = /^brine-(\w+)-key-v1 ([\w+/]{43}=)$/.exec(contents.trim()) ?? []
  if (encoded === undefined || foundKind !== kind) throw new BrineError('invalid', `${path} is not a Brine ${kind} key`)
  return Buffer.from(encoded, 'base64')
}

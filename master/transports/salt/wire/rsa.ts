import {
  constants,
  createPublicKey,
  type KeyObject,
  privateDecrypt,
  privateEncrypt,
  publicDecrypt,
  publicEncrypt,
} from 'node:crypto'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../../shared/base/text/lines.ts'
import { saltFingerprint } from '../../../core/keys/key-text.ts'

/** Salt's names for the algorithms, with the hash of each. Hosts in FIPS mode use SHA-224. */
export const ENCRYPTION_HASHES = { 'OAEP-SHA1': 'sha1', 'OAEP-SHA224': 'sha224' } as const
export const SIGNING_HASHES = { 'PKCS1v15-SHA1': 'sha1', 'PKCS1v15-SHA224': 'sha224' } as const

export type EncryptionAlgorithm = keyof typeof ENCRYPTION_HASHES
export type SigningAlgorithm = keyof typeof SIGNING_HASHES

/** Salt makes no smaller key. The upper limits bound the work that a stranger's key can cause. */
const MODULUS_BITS = { least: 2048, most: 8192 }
const MAX_EXPONENT = 2n ** 32n

const PUBLIC_PEM = /^-----BEGIN (RSA )?PUBLIC KEY-----\n([A-Za-z0-9+/=\n]+)\n-----END (?:RSA )?PUBLIC KEY-----$/
/** What comes before the PKCS #1 key in the SubjectPublicKeyInfo of an RSA key of these sizes, in hex. */
const RSA_SPKI_HEADER = /^3082.{4}300d06092a864886f70d01010105000382.{4}00$/
const RSA_SPKI_HEADER_BYTES = 24

/** Reads an RSA public key in PEM, however its lines end. */
export function readPublicKey(pem: string): KeyObject {
  const key = parsePublicKey(pem)
  const { modulusLength = 0, publicExponent = 0n } = key?.asymmetricKeyDetails ?? {}
  if (key?.asymmetricKeyType !== 'rsa' || publicExponent < 3n || publicExponent > MAX_EXPONENT)
    throw new BrineError('invalid', 'it is not an RSA public key in PEM')
  const { least, most } = MODULUS_BITS
  if (modulusLength < least || modulusLength > most)
    throw new BrineError('invalid', `the key has ${modulusLength} bits, and must have ${least} to ${most}`)
  return key
}

/** OpenSSL 3 is many times slower to read PEM than the bare PKCS #1 key inside, and a master reads one for each minion. */
function parsePublicKey(pem: string): KeyObject | undefined {
  const [, bare, base64] = PUBLIC_PEM.exec(cleanPem(pem)) ?? []
  if (base64 === undefined) return undefined
  const der = Buffer.from(base64, 'base64')
  try {
    if (bare) return createPublicKey({ key: der, format: 'der', type: 'pkcs1' })
    if (!RSA_SPKI_HEADER.test(der.toString('hex', 0, RSA_SPKI_HEADER_BYTES)))
      return createPublicKey({ key: der, format: 'der', type: 'spki' })
    return createPublicKey({ key: der.subarray(RSA_SPKI_HEADER_BYTES), format: 'der', type: 'pkcs1' })
  } catch {
    return undefined
  }
}

/** The form in which Salt sends and compares keys: LF between the lines, and none at the end. */
export function cleanPem(pem: string): string {
  return nonBlankLines(pem.replaceAll('\r', '\n'))
    .map((line) => line.trim())
    .join('\n')
}

/** Salt's fingerprint of a key file, however its lines end. */
export function fingerprint(pem: string): string {
  return saltFingerprint(cleanPem(pem))
}

export function encrypt(key: KeyObject, data: Uint8Array, algorithm: EncryptionAlgorithm): Buffer {
  return publicEncrypt({ key, oaepHash: ENCRYPTION_HASHES[algorithm] }, data)
}

/** Undefined if it was not encrypted to this key. */
export function decrypt(key: KeyObject, data: Uint8Array, algorithm: EncryptionAlgorithm): Buffer | undefined {
  try {
    return privateDecrypt({ key, oaepHash: ENCRYPTION_HASHES[algorithm] }, data)
  } catch {
    return undefined
  }
}

/** ANSI X9.31 over `data` itself, with no hash. Node refuses that padding, so the block is built here. */
export function signX931(key: KeyObject, data: Uint8Array): Buffer {
  return privateEncrypt({ key, padding: constants.RSA_NO_PADDING }, x931Block(key, data))
}

export function verifyX931(key: KeyObject, data: Uint8Array, signature: Uint8Array): boolean {
  const modulus = toInteger(Buffer.from(key.export({ format: 'jwk' }).n ?? '', 'base64url'))
  const block = x931Block(key, data)
  if (signature.length !== block.length || toInteger(signature) >= modulus) return false
  const found = toInteger(publicDecrypt({ key, padding: constants.RSA_NO_PADDING }, signature))
  // A signer may send the modulus less the signature, and OpenSSL does when that is smaller.
  return found === toInteger(block) || modulus - found === toInteger(block)
}

function x931Block(key: KeyObject, data: Uint8Array): Buffer {
  const length = Math.ceil((key.asymmetricKeyDetails?.modulusLength ?? 0) / 8)
  const padding = Buffer.alloc(length - data.length - 3, 0xbb)
  return Buffer.concat([Buffer.of(0x6b), padding, Buffer.of(0xba), data, Buffer.of(0xcc)])
}

function toInteger(bytes: Uint8Array): bigint {
  return BigInt(`0x${Buffer.from(bytes).toString('hex')}`)
}

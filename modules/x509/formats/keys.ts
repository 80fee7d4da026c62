import { createPrivateKey, createPublicKey, generateKeyPair, hash, type KeyObject } from 'node:crypto'
import { promisify } from 'node:util'
import { SubjectPublicKeyInfo } from '@peculiar/asn1-x509'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { childrenOf, decode, encode, oidOf, toBuffer, tryParse } from './der.ts'
import { derIn, formatPem, isPem, pemEntries } from './pem.ts'
import { isPkcs12, readPkcs12, writePkcs12 } from './pkcs12.ts'

export const KEY_ALGORITHMS = ['rsa', 'ec', 'ed25519', 'ed448'] as const
export const KEY_ENCODINGS = ['pem', 'der', 'pkcs12'] as const
export type KeyAlgorithm = (typeof KEY_ALGORITHMS)[number]
export type KeyEncoding = (typeof KEY_ENCODINGS)[number]

const RSA_BITS = { least: 2048, most: 16384 }
const CURVES = new Map([
  [256, 'prime256v1'],
  [384, 'secp384r1'],
  [521, 'secp521r1'],
])

export interface StoredKey {
  readonly key: KeyObject
  readonly encoding: KeyEncoding
  readonly isEncrypted: boolean
}

/** The size that a key is to have. Throws if there is no such key. */
export function wantedSize(algorithm: KeyAlgorithm, size: number | undefined): number | undefined {
  if (algorithm === 'rsa') {
    if (size === undefined || (size >= RSA_BITS.least && size <= RSA_BITS.most && size % 8 === 0)) return size ?? 2048
    throw new BrineError('invalid', `an RSA key has ${RSA_BITS.least} to ${RSA_BITS.most} bits, such as 3072 or 4096`)
  }
  if (algorithm === 'ec') {
    if (size === undefined || CURVES.has(size)) return size ?? 256
    throw new BrineError('invalid', 'an EC key has 256, 384 or 521 bits')
  }
  if (size !== undefined) throw new BrineError('invalid', `an ${algorithm} key has one size; leave out keysize`)
  return undefined
}

export async function generateKey(algorithm: KeyAlgorithm, keysize: number | undefined): Promise<KeyObject> {
  const size = wantedSize(algorithm, keysize) ?? 0
  const generate = promisify(generateKeyPair)
  if (algorithm === 'rsa') return (await generate('rsa', { modulusLength: size })).privateKey
  if (algorithm === 'ec') return (await generate('ec', { namedCurve: CURVES.get(size) ?? '' })).privateKey
  return (await (algorithm === 'ed25519' ? generate('ed25519', {}) : generate('ed448', {}))).privateKey
}

export function sizeOf({ asymmetricKeyDetails: details }: KeyObject): number | undefined {
  const curveBits = details?.namedCurve?.match(/\d{3}/)?.[0]
  return curveBits === undefined ? details?.modulusLength : Number(curveBits)
}

/** `locked` is a key that this passphrase does not open, and undefined is data that is no private key. */
export function parsePrivateKey(data: Buffer, passphrase: string | undefined): StoredKey | 'locked' | undefined {
  if (isPem(data)) {
    const entry = pemEntries(data).find(({ label }) => label.endsWith('PRIVATE KEY'))
    if (entry === undefined) return undefined
    const isEncrypted = entry.headers.length > 0 || entry.label.startsWith('ENCRYPTED')
    return opened(() => createPrivateKey({ key: formatPem(entry), passphrase: passphrase ?? '' }), 'pem', isEncrypted)
  }
  if (isPkcs12(data)) {
    const protectedByIt = passphrase ? readPkcs12(data, passphrase) : undefined
    const contents = protectedByIt ?? readPkcs12(data, '')
    if (contents === undefined) return 'locked'
    const key =
      contents.key && attempt(() => createPrivateKey({ key: contents.key ?? '', format: 'der', type: 'pkcs8' }))
    return key && { key, encoding: 'pkcs12', isEncrypted: protectedByIt !== undefined }
  }
  // Encrypted PKCS #8 begins with one of the schemes of PKCS #5 or #12.
  const scheme = oidOf(childrenOf(childrenOf(tryParse(data))[0])[0]) ?? ''
  const isEncrypted = /^1\.2\.840\.113549\.1\.(5|12)\./.test(scheme)
  const as = (type: 'pkcs8' | 'pkcs1' | 'sec1') =>
    attempt(() => createPrivateKey({ key: data, format: 'der', type, passphrase: passphrase ?? '' }))
  return opened(() => as('pkcs8') ?? as('pkcs1') ?? as('sec1'), 'der', isEncrypted)
}

function opened(open: () => KeyObject | undefined, encoding: KeyEncoding, isEncrypted: boolean) {
  const key = attempt(open)
  if (key !== undefined) return { key, encoding, isEncrypted }
  return isEncrypted ? 'locked' : undefined
}

/** OpenSSL's reasons for refusing a key tell a user nothing. */
function attempt(open: () => KeyObject | undefined): KeyObject | undefined {
  try {
    return open()
  } catch {
    return undefined
  }
}

export function parsePublicKey(data: Buffer): KeyObject | undefined {
  const type = data.includes('BEGIN RSA PUBLIC KEY') ? 'pkcs1' : 'spki'
  const key = derIn(data, /PUBLIC KEY$/)
  return key && attempt(() => createPublicKey({ key, format: 'der', type }))
}

export function encodePrivateKey(
  key: KeyObject,
  encoding: KeyEncoding,
  passphrase?: string,
  compatible = false,
): Buffer {
  if (encoding === 'pkcs12')
    return writePkcs12({ key: encodePrivateKey(key, 'der'), certificates: [] }, passphrase, compatible)
  const options = { type: 'pkcs8', ...(passphrase ? { cipher: 'aes-256-cbc', passphrase } : {}) } as const
  return encoding === 'der'
    ? key.export({ ...options, format: 'der' })
    : Buffer.from(key.export({ ...options, format: 'pem' }))
}

export function publicOf(key: KeyObject): KeyObject {
  return key.type === 'public' ? key : createPublicKey(key)
}

export function publicDer(key: KeyObject): Buffer {
  return publicOf(key).export({ type: 'spki', format: 'der' })
}

export function toKeyInfo(key: KeyObject): SubjectPublicKeyInfo {
  return decode(publicDer(key), SubjectPublicKeyInfo)
}

export function fromKeyInfo(info: SubjectPublicKeyInfo): KeyObject {
  const key = parsePublicKey(encode(info))
  if (key === undefined) throw new BrineError('unsupported', `cannot read a key of type ${info.algorithm.algorithm}`)
  return key
}

/** Whether the two are the same key, or the halves of one pair. */
export function isSameKey(one: KeyObject, other: KeyObject): boolean {
  return one.asymmetricKeyType === other.asymmetricKeyType && publicOf(one).equals(publicOf(other))
}

/** By the first method of RFC 5280, section 4.2.1.2. */
export function keyIdentifier(key: KeyObject): Buffer {
  return hash('sha1', toBuffer(toKeyInfo(key).subjectPublicKey), 'buffer')
}

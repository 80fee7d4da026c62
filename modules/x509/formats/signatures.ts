import { constants, type KeyObject, sign, verify } from 'node:crypto'
import { AlgorithmIdentifier } from '@peculiar/asn1-x509'
import { BitString } from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Bytes, encode, sequence, toBuffer, verbatim } from './der.ts'

export const DIGESTS = [
  ...['sha1', 'sha224', 'sha256', 'sha384', 'sha512', 'sha512_224', 'sha512_256'],
  ...['sha3_224', 'sha3_256', 'sha3_384', 'sha3_512'],
]

interface Algorithm {
  readonly id: string
  readonly name: string
  readonly keyType: string
  /** Edwards curves have none to choose. */
  readonly digest?: string
}

const rsa = (arc: number, digest: string): Algorithm => ({
  id: `1.2.840.113549.1.1.${arc}`,
  name: `${digest.replace('_', '-')}WithRSAEncryption`,
  keyType: 'rsa',
  digest,
})
const ecdsa = (arcs: string, digest: string): Algorithm => ({
  id: `1.2.840.10045.4.${arcs}`,
  name: `ecdsa-with-${digest.toUpperCase()}`,
  keyType: 'ec',
  digest,
})
const SHA3 = DIGESTS.filter((digest) => digest.startsWith('sha3_'))
const sha3 = (firstArc: number, keyType: string, prefix: string): Algorithm[] =>
  SHA3.map((digest, index) => ({
    id: `2.16.840.1.101.3.4.3.${firstArc + index}`,
    name: `${prefix}-with-${digest.replace('_', '-')}`,
    keyType,
    digest,
  }))
const PSS: Algorithm = { id: '1.2.840.113549.1.1.10', name: 'rsassaPss', keyType: 'rsa-pss' }

const ALGORITHMS: readonly Algorithm[] = [
  ...[rsa(4, 'md5'), rsa(5, 'sha1'), rsa(14, 'sha224'), rsa(11, 'sha256'), rsa(12, 'sha384'), rsa(13, 'sha512')],
  ...[rsa(15, 'sha512_224'), rsa(16, 'sha512_256'), ...sha3(13, 'rsa', 'rsassa-pkcs1-v1_5')],
  ...[ecdsa('1', 'sha1'), ecdsa('3.1', 'sha224'), ecdsa('3.2', 'sha256'), ecdsa('3.3', 'sha384')],
  ...[ecdsa('3.4', 'sha512'), ...sha3(9, 'ec', 'ecdsa')],
  { id: '1.3.101.112', name: 'ed25519', keyType: 'ed25519' },
  { id: '1.3.101.113', name: 'ed448', keyType: 'ed448' },
]

/** A certificate, request or revocation list. */
export interface Signed {
  readonly der: Buffer
  /** The part that the signature covers. */
  readonly signedBytes: Bytes
  /** An OID. */
  readonly algorithm: string
  readonly signature: Bytes
}

function algorithmOf({ algorithm }: Signed): Algorithm | undefined {
  return [...ALGORITHMS, PSS].find(({ id }) => id === algorithm)
}

export function algorithmName(signed: Signed): string {
  return algorithmOf(signed)?.name ?? signed.algorithm
}

/** Whether it was signed with a digest, and with another than this. */
export function hasOtherDigest(signed: Signed, digest: string): boolean {
  return (algorithmOf(signed)?.digest ?? digest) !== digest
}

/** Signs what `contents` gives, which may name the algorithm, and gives the whole in DER. */
export function signWith(key: KeyObject, digest: string, contents: (algorithm: AlgorithmIdentifier) => object): Buffer {
  const type = key.asymmetricKeyType
  const algorithm = ALGORITHMS.find((each) => each.keyType === type && (each.digest ?? digest) === digest)
  if (algorithm === undefined) throw new BrineError('unsupported', `a key of type ${type} cannot sign with ${digest}`)
  const identifier = new AlgorithmIdentifier({ algorithm: algorithm.id, parameters: type === 'rsa' ? null : undefined })
  const signedBytes = encode(contents(identifier))
  const signature = sign(nodeDigest(algorithm), signedBytes, key)
  return encode(sequence(verbatim(signedBytes), verbatim(encode(identifier)), new BitString({ valueHex: signature })))
}

export function isSignedBy(signed: Signed, key: KeyObject): boolean {
  const algorithm = algorithmOf(signed)
  if (algorithm === undefined)
    throw new BrineError('unsupported', `cannot check a signature of type ${signed.algorithm}`)
  const [data, signature] = [toBuffer(signed.signedBytes), toBuffer(signed.signature)]
  if (algorithm !== PSS)
    return algorithm.keyType === key.asymmetricKeyType && verify(nodeDigest(algorithm), data, key, signature)
  const padded = { key, padding: constants.RSA_PKCS1_PSS_PADDING }
  const digests = ['sha256', 'sha384', 'sha512']
  return key.asymmetricKeyType === 'rsa' && digests.some((digest) => verify(digest, data, padded, signature))
}

function nodeDigest({ digest }: Algorithm): string | null {
  return digest?.replace('_', '-') ?? null
}

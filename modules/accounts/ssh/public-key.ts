import { createHash, getHashes } from 'node:crypto'
import { defaulted } from '../../../shared/data/params/params.ts'
import { refine, text } from '../../../shared/data/params/types.ts'

export const KEY_TYPE = /(?:sk-)?(?:ssh-|ecdsa-|rsa-sha2-)[\w@.-]+/

const SHORT_TYPES = new Map(
  Object.entries({
    'ssh-rsa': 'r rsa',
    'ssh-dss': 'd dsa dss',
    'ecdsa-sha2-nistp256': 'e ecdsa',
    'ssh-ed25519': 'ed25519',
  }).flatMap(([type, shorts]) => shorts.split(' ').map((short) => [short, type])),
)

export const keyType = refine(text, 'a type of key, such as ssh-ed25519', (type) =>
  KEY_TYPE.exec(type)?.[0] === type ? type : SHORT_TYPES.get(type),
)

export const HASH_TYPE_PARAM = defaulted(
  refine(text, 'a hash such as md5 or sha256', (name) => getHashes().find((known) => known === name.toLowerCase())),
  'sha256',
  'The hash that fingerprints are made with.',
)

export function isKeyData(key: string): boolean {
  return key.length % 4 === 0 && isHostKeyData(key)
}

/** Of any length: Salt takes a placeholder for a host's key, and formulas' examples have them. */
export function isHostKeyData(key: string): boolean {
  return /^[A-Za-z\d+/]+={0,2}$/.test(key)
}

/** Pairs of hex digits, parted by colons. */
export function fingerprintOf(key: string, hashType: string): string {
  return createHash(hashType)
    .update(key, 'base64')
    .digest('hex')
    .replace(/..(?!$)/g, '$&:')
}

/** Also takes a fingerprint as OpenSSH prints it: `SHA256:` and base 64. */
export function hasFingerprint(key: string, fingerprint: string, hashType: string): boolean {
  if (!fingerprint.startsWith('SHA256:')) return fingerprint.toLowerCase() === fingerprintOf(key, hashType)
  return fingerprint === `SHA256:${createHash('sha256').update(key, 'base64').digest('base64').replace('=', '')}`
}

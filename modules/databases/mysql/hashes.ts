import { createHash, createPrivateKey, createPublicKey } from 'node:crypto'

// The forms in which MySQL's and MariaDB's plugins store a password.

export const NATIVE = 'mysql_native_password'

interface Scheme {
  readonly form: RegExp
  /** `parts` are the groups of `form`. */
  matches(password: Buffer, parts: readonly string[]): boolean
}

const SCHEMES = new Map<string, Scheme>([
  [
    NATIVE,
    { form: /^(\*[0-9A-F]{40})$/i, matches: (password, [hash]) => nativeHash(password) === hash?.toUpperCase() },
  ],
  [
    'caching_sha2_password',
    {
      form: /^\$A\$([0-9A-F]{3})\$(.{20})(.{43})$/is,
      matches: (password, [thousands = '', salt = '', digest]) =>
        sha256Crypt(password, Buffer.from(salt), Number.parseInt(thousands, 16) * 1000) === digest,
    },
  ],
  [
    'sha256_password',
    {
      form: /^\$5\$(.{20})\$(.{43})$/s,
      matches: (password, [salt = '', digest]) => sha256Crypt(password, Buffer.from(salt), 5000) === digest,
    },
  ],
  ['ed25519', { form: /^([A-Za-z0-9+/]{43})$/, matches: (password, [key = '']) => isPublicKeyOf(password, key) }],
])

export function checksPasswords(plugin: string): boolean {
  return SCHEMES.has(plugin)
}

/** The plugin that stores a password in this form. */
export function pluginOfHash(hash: string): string | undefined {
  return [...SCHEMES].find(([, { form }]) => form.test(hash))?.[0]
}

/** Undefined for a plugin whose hashes Brine cannot read. */
export function isHashOf(password: string, plugin: string, hash: string): boolean | undefined {
  const scheme = SCHEMES.get(plugin)
  if (scheme === undefined) return undefined
  const parts = scheme.form.exec(hash)?.slice(1)
  return parts !== undefined && scheme.matches(Buffer.from(password), parts)
}

export function nativeHash(password: string | Buffer): string {
  return `*${digestOf('sha1', [digestOf('sha1', [password])])
    .toString('hex')
    .toUpperCase()}`
}

function digestOf(algorithm: string, parts: readonly (string | Buffer)[]): Buffer {
  const hash = createHash(algorithm)
  for (const part of parts) hash.update(part)
  return hash.digest()
}

const CRYPT_ALPHABET = './0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'
/** The bytes of the digest, from the least significant of the encoded number to the most. */
const CRYPT_ORDER = [
  20, 10, 0, 11, 1, 21, 2, 22, 12, 23, 13, 3, 14, 4, 24, 5, 25, 15, 26, 16, 6, 17, 7, 27, 8, 28, 18, 29, 19, 9, 30, 31,
]

/** The digest of SHA-crypt. Libraries for it stop at a salt of 16 printable characters, and MySQL's has 20 of any kind. */
function sha256Crypt(password: Buffer, salt: Buffer, rounds: number): string {
  const sha256 = (...parts: (string | Buffer)[]) => digestOf('sha256', parts)
  const alternate = sha256(password, salt, password)
  const byLength: Buffer[] = []
  for (let bits = password.length; bits > 0; bits >>= 1) byLength.push(bits & 1 ? alternate : password)
  let digest = sha256(password, salt, Buffer.alloc(password.length, alternate), ...byLength)
  const key = Buffer.alloc(password.length, digestOf('sha256', Array(password.length).fill(password)))
  const seed = Buffer.alloc(salt.length, digestOf('sha256', Array(16 + digest.readUInt8(0)).fill(salt)))
  for (let round = 0; round < rounds; round++) {
    const [first, last] = round % 2 ? [key, digest] : [digest, key]
    digest = sha256(first, round % 3 ? seed : '', round % 7 ? key : '', last)
  }
  const number = littleEndian(Buffer.from(CRYPT_ORDER.map((index) => digest.readUInt8(index))))
  return Array.from({ length: 43 }, (_, place) => CRYPT_ALPHABET[Number((number >> BigInt(6 * place)) & 63n)]).join('')
}

const X25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b656e04220420', 'hex')
const CURVE_PRIME = 2n ** 255n - 19n

/**
 * MariaDB's Ed25519 key has the password for its seed, where Node takes only 32 bytes. X25519 takes the hashed seed, and
 * gives the same point in another form: u = (1 + y) / (1 - y), by RFC 7748.
 */
function isPublicKeyOf(password: Buffer, publicKey: string): boolean {
  const key = Buffer.concat([X25519_PKCS8_PREFIX, digestOf('sha512', [password]).subarray(0, 32)])
  const { x = '' } = createPublicKey(createPrivateKey({ key, format: 'der', type: 'pkcs8' })).export({ format: 'jwk' })
  const u = littleEndian(Buffer.from(x, 'base64url'))
  const y = BigInt.asUintN(255, littleEndian(Buffer.from(publicKey, 'base64')))
  return (u * (1n - y) - (1n + y)) % CURVE_PRIME === 0n
}

function littleEndian(bytes: Buffer): bigint {
  return bytes.reduceRight((number, byte) => (number << 8n) | BigInt(byte), 0n)
}

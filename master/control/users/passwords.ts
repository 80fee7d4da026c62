import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto'

/** The costs are kept with each hash, so that they can be raised without locking anyone out. */
export interface PasswordHash {
  readonly scrypt: { readonly N: number; readonly r: number; readonly p: number }
  /** Both in base64. */
  readonly salt: string
  readonly hash: string
}

/** One of the settings that OWASP recommends. It takes 32 MB. */
const COSTS = { N: 2 ** 15, r: 8, p: 3 }
const HASH_BYTES = 32

/** Matches no password, and takes as long to say so as a real hash does. */
export const NO_PASSWORD: PasswordHash = { scrypt: COSTS, salt: '', hash: randomBytes(HASH_BYTES).toString('base64') }

export function generatePassword(): string {
  return randomBytes(16).toString('hex')
}

export async function hashPassword(password: string): Promise<PasswordHash> {
  const setting = { scrypt: COSTS, salt: randomBytes(16).toString('base64') }
  return { ...setting, hash: (await derive(password, setting)).toString('base64') }
}

export async function isPassword(password: string, stored: PasswordHash): Promise<boolean> {
  return timingSafeEqual(await derive(password, stored), Buffer.from(stored.hash, 'base64'))
}

function derive(password: string, { scrypt: costs, salt }: Omit<PasswordHash, 'hash'>): Promise<Buffer> {
  const options = { ...costs, maxmem: 256 * costs.N * costs.r }
  return new Promise((resolve, reject) => {
    // Keyboards differ in how they compose accents.
    scrypt(password.normalize('NFKC'), Buffer.from(salt, 'base64'), HASH_BYTES, options, (error, key) =>
      error === null ? resolve(key) : reject(error),
    )
  })
}

import { createHash, createHmac, hash, pbkdf2Sync, randomBytes } from 'node:crypto'

export type Scheme = 'md5' | 'scram-sha-256'

const MD5 = /^md5[0-9a-f]{32}$/
const SCRAM = /^SCRAM-SHA-256\$(\d+):([^$]+)\$[^:]+:.+$/
const SCRAM_ITERATIONS = 4096

/** What PostgreSQL stores for a password, worked out here so that the password reaches no server log. */
export function storedForm(role: string, password: string, scheme: Scheme): string {
  if (isHash(password)) return password
  return scheme === 'md5' ? md5(role, password) : scram(password, randomBytes(16), SCRAM_ITERATIONS)
}

/** Any scheme will do if none is given. */
export function matchesStored(role: string, password: string, stored: string, scheme?: Scheme): boolean {
  if (isHash(password)) return password === stored
  const [, iterations, salt] = SCRAM.exec(stored) ?? []
  if (salt === undefined) return scheme !== 'scram-sha-256' && stored === md5(role, password)
  return scheme !== 'md5' && stored === scram(password, Buffer.from(salt, 'base64'), Number(iterations))
}

function isHash(password: string): boolean {
  return MD5.test(password) || SCRAM.test(password)
}

function md5(role: string, password: string): string {
  return `md5${hash('md5', password + role)}`
}

function scram(password: string, salt: Buffer, iterations: number): string {
  const salted = pbkdf2Sync(saslPrepare(password), salt, iterations, 32, 'sha256')
  const key = (name: string) => createHmac('sha256', salted).update(name).digest()
  const storedKey = createHash('sha256').update(key('Client Key')).digest('base64')
  return `SCRAM-SHA-256$${iterations}:${salt.toString('base64')}$${storedKey}:${key('Server Key').toString('base64')}`
}

/** RFC 4013. Like PostgreSQL, it leaves alone a password with a character that the RFC forbids. */
function saslPrepare(password: string): string {
  const mapped = password
    .replace(/\p{Zs}|\u200b/gu, ' ')
    .replace(/\u00ad|\u034f|\u1806|\u200c|\u200d|\u2060|\ufeff|[\ufe00-\ufe0f]/g, '')
  return /[\p{C}\u{1f000}-\u{1ffff}]/u.test(mapped) ? password : mapped.normalize('NFKC')
}

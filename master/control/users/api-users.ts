import { createHash, randomBytes } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isFromTheFuture } from '../../core/clock.ts'
import { isPlainName } from '../access/acl.ts'
import type { MasterClient } from '../client/client.ts'
import { hashPassword, type PasswordHash } from './passwords.ts'

export interface User {
  readonly name: string
  readonly password: PasswordHash
  /** New with each password. A token holds only while it has its user's, so none outlives a change or a deletion. */
  readonly stamp: string
  readonly createdAt: number
}

export interface Token {
  /** The token's SHA-256. The token itself is kept nowhere. */
  readonly digest: string
  readonly user: string
  readonly stamp: string
  readonly label: string
  readonly createdAt: number
  readonly expiresAt: number | null
}

const USERS = 'api-users'
const TOKENS = 'api-tokens'
const FORMAT = 1
const PAGE = 1000
const MAX_NAME_LENGTH = 64
const MIN_PASSWORD_LENGTH = 8
const TOKEN_ID_LENGTH = 12

export function isUserName(name: string): boolean {
  return isPlainName(name) && name.length <= MAX_NAME_LENGTH
}

/** What a token is listed and revoked by. The letter keeps a command line from reading it as a number. */
export function tokenId({ digest }: Token): string {
  return `t${digest.slice(0, TOKEN_ID_LENGTH)}`
}

/** The API's users and tokens. They are in the store and never cached, so a change holds at once on every master. */
export class ApiUsers {
  constructor(private readonly master: MasterClient) {}

  async user(name: string): Promise<User | undefined> {
    return isUserName(name) ? this.#read(USERS, name) : undefined
  }

  users(): Promise<User[]> {
    return this.#all(USERS)
  }

  async requireUser(name: string): Promise<User> {
    return (await this.user(name)) ?? noSuchUser(name)
  }

  async addUser(name: string, password: string): Promise<void> {
    if (!isUserName(name))
      throw new BrineError(
        'invalid',
        `a user's name has up to ${MAX_NAME_LENGTH} letters, digits and the signs _ . @ -`,
      )
    const value = encode({ name, createdAt: Date.now(), ...(await credentialsOf(password)) } satisfies User)
    if (!(await this.master.ask('putRecord', { collection: USERS, key: name, value, expected: null })))
      throw new BrineError('invalid', `there is a user '${name}' already; see api.set_password`)
  }

  async setPassword(name: string, password: string): Promise<void> {
    const place = { collection: USERS, key: name }
    const { value: expected } = (await this.master.ask('record', place)) ?? noSuchUser(name)
    const user = decode<User>(expected)
    const value = encode({ ...user, ...(await credentialsOf(password)) } satisfies User)
    if (!(await this.master.ask('putRecord', { ...place, value, expected })))
      throw new BrineError('failed', `the user '${name}' was changed or deleted meanwhile; try again`)
    await this.#dropTokensOf(user)
  }

  async deleteUser(name: string): Promise<void> {
    const user = await this.requireUser(name)
    await this.master.ask('deleteRecord', { collection: USERS, key: name })
    await this.#dropTokensOf(user)
  }

  /** `secret` cannot be had again. Without `lifetimeMs`, the token lasts until it is revoked. */
  async issueToken(user: User, label: string, lifetimeMs?: number): Promise<{ secret: string; token: Token }> {
    const secret = randomBytes(32).toString('hex')
    const createdAt = Date.now()
    const expiresAt = lifetimeMs === undefined ? null : createdAt + Math.ceil(lifetimeMs)
    const token = { digest: digestOf(secret), user: user.name, stamp: user.stamp, label, createdAt, expiresAt }
    const record = { collection: TOKENS, key: token.digest, value: encode(token), expiresAt: expiresAt ?? undefined }
    await this.master.ask('putRecord', record)
    return { secret, token }
  }

  /** Undefined unless it holds at this moment. The store gives no record that has expired. */
  async validToken(secret: string): Promise<Token | undefined> {
    const token = await this.#read<Token>(TOKENS, digestOf(secret))
    if (token === undefined || (token.expiresAt !== null && isFromTheFuture(token.createdAt))) return undefined
    return (await this.user(token.user))?.stamp === token.stamp ? token : undefined
  }

  /** Those that hold, oldest first. */
  async tokens(): Promise<Token[]> {
    const stamps = new Set((await this.users()).map(({ stamp }) => stamp))
    const tokens = await this.#all<Token>(TOKENS)
    return tokens.filter(({ stamp }) => stamps.has(stamp)).sort((a, b) => a.createdAt - b.createdAt)
  }

  async revoke({ digest }: Token): Promise<void> {
    await this.master.ask('deleteRecord', { collection: TOKENS, key: digest })
  }

  /** Only tidies up: they are void already. */
  async #dropTokensOf({ stamp }: User): Promise<void> {
    for (const token of await this.#all<Token>(TOKENS)) if (token.stamp === stamp) await this.revoke(token)
  }

  async #read<T>(collection: string, key: string): Promise<T | undefined> {
    const record = await this.master.ask('record', { collection, key })
    return record === null ? undefined : decode(record.value)
  }

  async #all<T>(collection: string): Promise<T[]> {
    const found: T[] = []
    for (let after: string | undefined; ; ) {
      const page = await this.master.ask('records', { collection, after, limit: PAGE })
      found.push(...page.map(({ value }) => decode<T>(value)))
      if (page.length < PAGE) return found
      after = page.at(-1)?.key
    }
  }
}

function noSuchUser(name: string): never {
  throw new BrineError('not_found', `there is no user '${name}'; see api.list_users`)
}

async function credentialsOf(password: string): Promise<Pick<User, 'password' | 'stamp'>> {
  if (password.length < MIN_PASSWORD_LENGTH)
    throw new BrineError('invalid', `a password must have at least ${MIN_PASSWORD_LENGTH} characters`)
  return { password: await hashPassword(password), stamp: randomBytes(16).toString('hex') }
}

/** A token is 256 random bits, so a fast hash is enough. */
function digestOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex')
}

function encode(record: User | Token): Uint8Array {
  return Buffer.from(JSON.stringify({ ...record, format: FORMAT }))
}

function decode<T>(value: Uint8Array): T {
  const record = JSON.parse(Buffer.from(value).toString())
  if (record.format === FORMAT) return record
  throw new BrineError('unsupported', 'a newer Brine wrote this user or token; upgrade this master')
}

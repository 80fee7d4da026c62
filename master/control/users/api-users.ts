import { randomBytes } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isFromTheFuture } from '../../core/clock.ts'
import { isPlainName } from '../access/grants.ts'
import type { MasterClient } from '../client/client.ts'
import { hashPassword, type PasswordHash } from './passwords.ts'
import { allRecords, decode, digestOf, encode, newToken, type Token } from './records.ts'

export interface User {
  readonly name: string
  readonly password: PasswordHash
  /** New with each password. A token holds only while it has its user's, so none outlives a change or a deletion. */
  readonly stamp: string
  readonly createdAt: number
}

interface UserToken extends Token {
  readonly stamp: string
}

const USERS = 'api-users'
const TOKENS = 'api-tokens'
const MAX_NAME_LENGTH = 64
const MIN_PASSWORD_LENGTH = 8

export function isUserName(name: string): boolean {
  return isPlainName(name) && name.length <= MAX_NAME_LENGTH
}

/** The API's users and tokens. They are in the store and never cached, so a change holds at once on every master. */
export class ApiUsers {
  constructor(private readonly master: MasterClient) {}

  async user(name: string): Promise<User | undefined> {
    return isUserName(name) ? this.#read(USERS, name) : undefined
  }

  users(): Promise<User[]> {
    return allRecords(USERS, this.master)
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

  async issueToken(user: User, label: string, lifetimeMs?: number): Promise<{ secret: string; token: Token }> {
    const { secret, token } = newToken(user.name, label, lifetimeMs)
    const value = encode({ ...token, stamp: user.stamp } satisfies UserToken)
    await this.master.ask('putRecord', {
      collection: TOKENS,
      key: token.digest,
      value,
      expiresAt: token.expiresAt ?? undefined,
    })
    return { secret, token }
  }

  /** Undefined unless it holds at this moment. The store gives no record that has expired. */
  async validToken(secret: string): Promise<Token | undefined> {
    const token = await this.#read<UserToken>(TOKENS, digestOf(secret))
    if (token === undefined || (token.expiresAt !== null && isFromTheFuture(token.createdAt))) return undefined
    return (await this.user(token.user))?.stamp === token.stamp ? token : undefined
  }

  /** Those that hold, oldest first. */
  async tokens(): Promise<Token[]> {
    const stamps = new Set((await this.users()).map(({ stamp }) => stamp))
    const tokens = await allRecords<UserToken>(TOKENS, this.master)
    return tokens.filter(({ stamp }) => stamps.has(stamp)).sort((a, b) => a.createdAt - b.createdAt)
  }

  async revoke({ digest }: Token): Promise<void> {
    await this.master.ask('deleteRecord', { collection: TOKENS, key: digest })
  }

  /** Only tidies up: they are void already. */
  async #dropTokensOf({ stamp }: User): Promise<void> {
    for (const token of await allRecords<UserToken>(TOKENS, this.master))
      if (token.stamp === stamp) await this.revoke(token)
  }

  async #read<T>(collection: string, key: string): Promise<T | undefined> {
    const record = await this.master.ask('record', { collection, key })
    return record === null ? undefined : decode(record.value)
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

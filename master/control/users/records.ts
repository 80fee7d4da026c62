// How users and tokens are kept in the store.

import { createHash, randomBytes } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterClient } from '../client/client.ts'

const FORMAT = 1
const PAGE = 1000
const TOKEN_ID_LENGTH = 12

export interface Token {
  /** The token's SHA-256. The token itself is kept nowhere. */
  readonly digest: string
  /** The name of one of Brine's own users, or else one such as `ldap:ada`. */
  readonly user: string
  readonly label: string
  readonly createdAt: number
  readonly expiresAt: number | null
}

/** `secret` cannot be had again. Without `lifetimeMs`, the token lasts until it is revoked. */
export function newToken(user: string, label: string, lifetimeMs?: number): { secret: string; token: Token } {
  const secret = randomBytes(32).toString('hex')
  const createdAt = Date.now()
  const expiresAt = lifetimeMs === undefined ? null : createdAt + Math.ceil(lifetimeMs)
  return { secret, token: { digest: digestOf(secret), user, label, createdAt, expiresAt } }
}

/** What a token is listed and revoked by. The letter keeps a command line from reading it as a number. */
export function tokenId({ digest }: Token): string {
  return `t${digest.slice(0, TOKEN_ID_LENGTH)}`
}

/** A token is 256 random bits, so a fast hash is enough. */
export function digestOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex')
}

export function encode(record: object): Uint8Array {
  return Buffer.from(JSON.stringify({ ...record, format: FORMAT }))
}

export function decode<T>(value: Uint8Array): T {
  const record = JSON.parse(Buffer.from(value).toString())
  if (record.format === FORMAT) return record
  throw new BrineError('unsupported', 'a newer Brine wrote this user or token; upgrade this master')
}

export async function allRecords<T>(collection: string, master: MasterClient): Promise<T[]> {
  const found: T[] = []
  for (let after: string | undefined; ; ) {
    const page = await master.ask('records', { collection, after, limit: PAGE })
    found.push(...page.map(({ value }) => decode<T>(value)))
    if (page.length < PAGE) return found
    after = page.at(-1)?.key
  }
}

import { pause } from '../../../shared/base/async/wait.ts'
import { Vault } from '../../../shared/system/crypto/vault.ts'
import { isFromTheFuture } from '../../core/clock.ts'
import type { MasterClient } from '../client/client.ts'
import { allRecords, decode, digestOf, encode, newToken, type Token } from './records.ts'

/** What a back end has said of a user. */
export interface Account<Memo = unknown> {
  readonly name: string
  readonly groups: readonly string[]
  /** What the back end needs to ask about them again, as JSON. It may hold a credential. */
  readonly memo: Memo
}

export interface Login {
  readonly token: Token
  readonly account: Account
}

interface StoredToken extends Token {
  /** The account, encrypted with the token itself, so that the store alone does not open it. */
  readonly sealed: string
  readonly checkedAt: number
  /** Set while one master is asking the back end. */
  readonly checkingSince?: number
}

/** Apart from those of Brine's own users, so that no release can take one kind for the other. */
const TOKENS = 'external-tokens'
/** After this long, a master that began a check is taken to have died. */
const CHECK_LEASE_MS = 20_000
const POLL_MS = 50

/** The tokens of LDAP's, PAM's and OpenID's users. Each holds what its back end last said, for every master to go by. */
export class ExternalTokens {
  constructor(private readonly master: MasterClient) {}

  /** `checkedAt` is when the back end was asked. */
  async issue(
    user: string,
    account: Account,
    checkedAt: number,
    lifetimeMs: number,
  ): Promise<{ secret: string; token: Token }> {
    const { secret, token } = newToken(user, 'login', lifetimeMs)
    await this.#put({ ...token, sealed: seal(account, secret), checkedAt }, null)
    return { secret, token }
  }

  /**
   * Undefined unless the token holds. If what it knows is older than `maxAgeMs`, one master calls `recheck` while the others
   * wait, since a provider may take a refresh token only once. The token is revoked if that finds no account.
   */
  async validLogin(
    secret: string,
    maxAgeMs: number,
    recheck: (login: Login) => Promise<Account | undefined>,
  ): Promise<Login | undefined> {
    const askedAt = Date.now()
    for (;;) {
      const record = await this.master.ask('record', { collection: TOKENS, key: digestOf(secret) })
      if (record === null) return undefined
      const { checkingSince, ...token } = decode<StoredToken>(record.value)
      if (isFromTheFuture(token.createdAt)) return undefined
      const login = { token, account: unseal(token.sealed, secret) }
      if (askedAt - token.checkedAt < maxAgeMs && !isFromTheFuture(token.checkedAt)) return login
      const now = Date.now()
      const isTaken = checkingSince !== undefined && Math.abs(now - checkingSince) < CHECK_LEASE_MS
      const lease = isTaken ? undefined : await this.#put({ ...token, checkingSince: now }, record.value)
      if (lease === undefined) {
        await pause(POLL_MS)
        continue
      }
      const account = await recheck(login).catch(async (error: unknown) => {
        await this.#put(token, lease)
        throw error
      })
      if (account === undefined) await this.revoke(token)
      // This fails if the token has been revoked meanwhile, which the next round finds.
      else if (await this.#put({ ...token, sealed: seal(account, secret), checkedAt: now }, lease))
        return { token, account }
    }
  }

  tokens(): Promise<Token[]> {
    return allRecords(TOKENS, this.master)
  }

  async revoke({ digest }: Token): Promise<void> {
    await this.master.ask('deleteRecord', { collection: TOKENS, key: digest })
  }

  /** Gives what was written, unless the record is no longer as `expected`. */
  async #put(token: StoredToken, expected: Uint8Array | null): Promise<Uint8Array | undefined> {
    const value = encode(token)
    const record = { collection: TOKENS, key: token.digest, value, expected, expiresAt: token.expiresAt ?? undefined }
    return (await this.master.ask('putRecord', record)) ? value : undefined
  }
}

function seal(account: Account, secret: string): string {
  return Buffer.from(new Vault(Buffer.from(secret), 'login').lock(Buffer.from(JSON.stringify(account)))).toString(
    'base64',
  )
}

function unseal(sealed: string, secret: string): Account {
  return JSON.parse(
    Buffer.from(new Vault(Buffer.from(secret), 'login').unlock(Buffer.from(sealed, 'base64'))).toString(),
  )
}

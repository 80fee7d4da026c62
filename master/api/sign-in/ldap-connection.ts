import { isIP } from 'node:net'
import type { ConnectionOptions } from 'node:tls'
import { Client, type Entry, NoSuchObjectError, ResultCodeError, SASL_MECHANISMS, type SearchOptions } from 'ldapts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { trusting } from '../../../shared/system/http/authorities.ts'
import { hostOf, type LdapSettings } from '../../control/access/sign-in-settings.ts'

/** For each step: connecting, the handshake, a bind, a search. */
const TIMEOUT_MS = 5000
/**
 * The results of a bind that are about the account: constraintViolation and unwillingToPerform (locked, on 389 Directory
 * Server), noSuchObject, invalidDNSyntax, inappropriateAuthentication and invalidCredentials.
 */
const REFUSALS = [19, 53, 32, 34, 48, 49]

/** The servers of one directory. One that fails goes to the end of the list, so that only one check waits for it. */
export class LdapServers {
  #urls: readonly URL[]

  constructor(private readonly settings: LdapSettings) {
    this.#urls = settings.urls
  }

  /** Tries each server in turn. `work` only reads, so it may be begun again on the next. */
  async use<T>(work: (connection: LdapConnection) => Promise<T>): Promise<T> {
    const faults: string[] = []
    for (const url of this.#urls) {
      const tls = (): ConnectionOptions => tlsOptionsFor(url, this.settings)
      const client = new Client({
        url: url.href,
        connectTimeout: TIMEOUT_MS,
        timeout: TIMEOUT_MS,
        tlsOptions: url.protocol === 'ldaps:' ? tls() : undefined,
      })
      try {
        const connection = new LdapConnection(client)
        if (this.settings.starttls) await connection.startTls(tls())
        return await work(connection)
      } catch (error) {
        faults.push(`${url.protocol}//${url.host}: ${reasonOf(error)}`)
        this.#urls = [...this.#urls.filter((each) => each !== url), url]
      } finally {
        void client.unbind().catch(() => {})
      }
    }
    throw new BrineError('unavailable', faults.join('; '))
  }
}

/** One connection to the directory, for one check. */
export class LdapConnection {
  #hasBeenUsed = false

  constructor(private readonly client: Client) {}

  /** False if the directory refuses the name or the password. */
  async bind(name: string, password: string): Promise<boolean> {
    // With no password, a server takes a bind for an anonymous one and lets it succeed. ldapts takes these names for SASL.
    if (password === '' || SASL_MECHANISMS.some((mechanism) => mechanism === name)) return false
    try {
      await this.#open().bind(name, password)
      return true
    } catch (error) {
      if (error instanceof ResultCodeError && REFUSALS.includes(error.code)) return false
      throw error
    }
  }

  /** Undefined if there is no `base`, or it may not be seen. Referrals are not followed. */
  async search(base: string, options: SearchOptions): Promise<Entry[] | undefined> {
    try {
      return (await this.#open().search(base, options)).searchEntries
    } catch (error) {
      if (error instanceof NoSuchObjectError) return undefined
      throw error
    }
  }

  /** ldapts puts no limit on the handshake. */
  async startTls(options: ConnectionOptions): Promise<void> {
    const done = new AbortController()
    const late = pause(2 * TIMEOUT_MS, done.signal).then(() => true)
    if (await Promise.race([this.#open().startTLS(options), late]).finally(() => done.abort()))
      throw new BrineError('unavailable', 'StartTLS timed out')
  }

  /** ldapts would connect again by itself, with neither the StartTLS nor the bind that went before. */
  #open(): Client {
    if (this.#hasBeenUsed && !this.client.isConnected) throw new BrineError('unavailable', 'the connection was closed')
    this.#hasBeenUsed = true
    return this.client
  }
}

function tlsOptionsFor(url: URL, { ca_bundle, no_verify }: LdapSettings): ConnectionOptions {
  const host = hostOf(url)
  return {
    host,
    servername: isIP(host) === 0 ? host : undefined,
    secureContext: trusting(ca_bundle),
    rejectUnauthorized: !no_verify,
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(messageOf).join(', ')
  return error instanceof ResultCodeError ? `${error.name}: ${error.message.trim()}` : messageOf(error)
}

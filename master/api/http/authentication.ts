import { isIP } from 'node:net'
import { getCookie } from 'hono/cookie'
import { HTTPException } from 'hono/http-exception'
import { readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { contains, type Network, parseAddress } from '../../../shared/system/network/address.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { ClientAddress } from '../sign-in/logins.ts'
import { NotSignedIn, type Sessions } from '../sign-in/sessions.ts'
import { readLows } from './bodies.ts'
import type { Exchange, Session, SignedLow } from './exchange.ts'

export const SESSION_COOKIE = 'session_id'

/** All that is answered without credentials. None of it tells anything of the fleet. */
const OPEN = /^GET \/(|login|login\/(methods|oidc|oidc\/callback)|healthz|readyz|console|console\/[^/]*)$/
/** Each item of the body has credentials of its own. A token cannot be exchanged for another, or it would never have to expire. */
const SIGNED = new Map([
  ['POST /login', 'password'],
  ['POST /token', 'password'],
  ['POST /run', 'any'],
  ['POST /keys', 'any'],
])
const CREDENTIALS = ['username', 'password', 'eauth', 'token']

/** A proxy that ends TLS says so in a header. A false claim only costs the one who makes it their cookie. */
export function sessionCookieOptions(c: Exchange, { api_ssl_crt }: MasterOptions) {
  const secure = api_ssl_crt !== undefined || c.req.header('x-forwarded-proto') === 'https'
  return { path: '/', httpOnly: true, sameSite: 'Strict', secure } as const
}

/** Runs before every route. Whatever is not listed above takes a token, even a path that does not exist. */
export class Authenticator {
  constructor(
    private readonly sessions: Sessions,
    private readonly options: MasterOptions,
  ) {}

  async admit(c: Exchange): Promise<void> {
    const { api_allowed_addresses: allowed } = this.options
    if (allowed.length > 0 && !isWithin(peerOf(c), allowed))
      throw new HTTPException(403, { message: `the API does not answer ${peerOf(c)}` })
    const route = `${c.req.method === 'HEAD' ? 'GET' : c.req.method} ${c.req.path}`
    if (OPEN.test(route)) return
    if (isFromAnotherSite(c)) throw new HTTPException(403, { message: "another site's page may not use the API" })
    const takes = SIGNED.get(route)
    if (takes === undefined) return c.set('session', await this.#byToken(tokenOf(c), c))

    const sign = async (low: Dict): Promise<SignedLow> => {
      const usesPassword = takes === 'password' || low.has('username')
      const session = usesPassword
        ? await this.#byPassword(low, c)
        : await this.#byToken(field(low, 'token') ?? tokenOf(c), c)
      return { low: withoutCredentials(low), session }
    }
    const [first = new Dict(), ...others] = await readLows(c)
    const signed: [SignedLow, ...SignedLow[]] = [await sign(first)]
    for (const low of others) signed.push(await sign(low))
    c.set('signed', signed)
  }

  async #byToken(secret: string | undefined, c: Exchange): Promise<Session> {
    if (secret === undefined) throw new NotSignedIn('no credentials were given; POST /login, then send X-Auth-Token')
    return this.#fromAllowedAddress(await this.sessions.byToken(secret), c)
  }

  async #byPassword(low: Dict, c: Exchange): Promise<Session> {
    const [username, password, eauth] = CREDENTIALS.map((each) => field(low, each))
    if (username === undefined || password === undefined) throw new NotSignedIn('give a username and a password')
    const client = clientOf(c, this.options.api_trusted_proxies)
    return this.#fromAllowedAddress(await this.sessions.byPassword({ eauth, username, password }, client), c)
  }

  #fromAllowedAddress(session: Session, c: Exchange): Session {
    const lists = [...this.options.api_user_addresses]
    if (lists.length === 0) return session
    const { eauth, name } = session.identity
    const [, allowed = []] =
      lists.find(([key]) => (eauth === 'ldap' ? key.toLowerCase() : key) === name) ??
      lists.find(([key]) => key === '*') ??
      []
    if (allowed.some((each) => each === '*' || isWithin(peerOf(c), [each]))) return session
    throw new NotSignedIn(`${name} may not use the API from ${peerOf(c)}`)
  }
}

/** They must not pass for a function's arguments. */
export function withoutCredentials(low: Dict): Dict {
  return new Dict([...low].filter(([name]) => !CREDENTIALS.some((each) => each === name)))
}

function field(low: Dict, name: string): string | undefined {
  const value = low.get(name) ?? null
  return value === null ? undefined : readAs(text, value, `'${name}'`)
}

function tokenOf(c: Exchange): string | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1]
  // A browser's EventSource can set no header.
  const inQuery = c.req.path === '/events' ? (c.req.query('token') ?? c.req.query('salt_token')) : undefined
  return c.req.header('x-auth-token') || bearer || inQuery || getCookie(c, SESSION_COOKIE)
}

/**
 * The cookie is kept from other sites, but a browser counts another port or a sibling host as the same site. Programs
 * send neither of these headers.
 */
function isFromAnotherSite({ req }: Exchange): boolean {
  const site = req.header('sec-fetch-site')
  if (site !== undefined) return site !== 'same-origin' && site !== 'none'
  const origin = req.header('origin')
  return origin !== undefined && (!URL.canParse(origin) || new URL(origin).host !== req.header('host'))
}

/** Who is at the other end of the connection, whatever a header says. */
function peerOf(c: Exchange): string {
  return c.env.incoming.socket.remoteAddress ?? 'an unknown address'
}

function isWithin(text: string, networks: readonly Network[]): boolean {
  const address = parseAddress(text.replace(/^::ffff:(?=.*\.)/, ''))
  return address !== undefined && networks.some((network) => contains(network, address))
}

/** Each proxy adds the address that it was called from, so the list is believed from its end for as long as it names proxies. */
function clientOf(c: Exchange, proxies: readonly Network[]): ClientAddress {
  let client = { address: peerOf(c), forwarded: false }
  const hops = c.req.header('x-forwarded-for')?.split(',') ?? []
  for (const address of hops.map((hop) => hop.trim()).reverse()) {
    if (!isWithin(client.address, proxies) || isIP(address) === 0) break
    client = { address, forwarded: true }
  }
  return client
}

import { isIP } from 'node:net'
import { getCookie } from 'hono/cookie'
import { HTTPException } from 'hono/http-exception'
import { readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { contains, type Network, parseAddress } from '../../../shared/system/network/address.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { EAUTH, type ExternalAuth, externalAuthOf, unsupportedEauth } from '../../control/access/external-auth.ts'
import { MasterClient } from '../../control/client/client.ts'
import { ApiUsers, isUserName } from '../../control/users/api-users.ts'
import { readLows } from './bodies.ts'
import type { Exchange, Session, SignedLow } from './exchange.ts'
import { type ClientAddress, FAILURE_WINDOW_MS, Logins } from './logins.ts'
import { unauthorized } from './problems.ts'

export const SESSION_COOKIE = 'session_id'

/** All that is answered without credentials. None of it tells anything of the fleet. */
const OPEN = /^GET \/(|login|healthz|readyz|console|console\/[^/]*)$/
/** Each item of the body has credentials of its own. A token cannot be exchanged for another, or it would never have to expire. */
const SIGNED = new Map([
  ['POST /login', 'password'],
  ['POST /token', 'password'],
  ['POST /run', 'any'],
  ['POST /keys', 'any'],
])
const CREDENTIALS = ['username', 'password', 'eauth', 'token']
/** `auto` is what pepper sends unless told otherwise. */
const EAUTH_NAMES = [EAUTH, 'auto']

/** Runs before every route. Whatever is not listed above takes a token, even a path that does not exist. */
export class Authenticator {
  readonly #users: ApiUsers
  readonly #logins: Logins
  readonly #permissionsOf: ExternalAuth

  constructor(private readonly own: RunnerCaller) {
    const { options } = own.config
    this.#users = new ApiUsers(own.master)
    this.#logins = new Logins(this.#users, options.api_login_failures)
    this.#permissionsOf = externalAuthOf(options)
  }

  async admit(c: Exchange): Promise<void> {
    const route = `${c.req.method === 'HEAD' ? 'GET' : c.req.method} ${c.req.path}`
    if (OPEN.test(route)) return
    if (isFromAnotherSite(c)) throw new HTTPException(403, { message: "another site's page may not use the API" })
    const takes = SIGNED.get(route)
    if (takes === undefined) return c.set('session', await this.#byToken(tokenOf(c)))

    const sign = async (low: Dict): Promise<SignedLow> => {
      const usesPassword = takes === 'password' || low.has('username')
      const session = usesPassword
        ? await this.#byPassword(low, c)
        : await this.#byToken(field(low, 'token') ?? tokenOf(c))
      return { low: withoutCredentials(low), session }
    }
    const [first = new Dict(), ...others] = await readLows(c)
    const signed: [SignedLow, ...SignedLow[]] = [await sign(first)]
    for (const low of others) signed.push(await sign(low))
    c.set('signed', signed)
  }

  async #byToken(secret: string | undefined): Promise<Session> {
    if (secret === undefined) throw unauthorized('no credentials were given; POST /login, then send X-Auth-Token')
    const check = async () => {
      const token = await this.#users.validToken(secret)
      if (token === undefined) throw unauthorized('the token is wrong, has expired or was revoked')
      return token
    }
    const token = await check()
    return this.#session(token.user, { token }, async () => {
      await check()
    })
  }

  async #byPassword(low: Dict, c: Exchange): Promise<Session> {
    const [name, password, eauth = EAUTH] = CREDENTIALS.map((each) => field(low, each))
    if (name === undefined || password === undefined) throw unauthorized('give a username and a password')
    if (!EAUTH_NAMES.includes(eauth)) throw unauthorized(`eauth: ${unsupportedEauth(eauth)}`)
    const client = clientOf(c, this.own.config.options.api_trusted_proxies)
    const user = await this.#logins.check(isUserName(name) ? name : '', password, client)
    if (user === 'limited') {
      c.header('retry-after', String(FAILURE_WINDOW_MS / 1000))
      throw new HTTPException(429, { message: 'there have been too many logins that failed; try again in a minute' })
    }
    if (user === 'wrong') {
      // A name that nobody has may be a password, typed in the wrong place.
      const known = (await this.#users.user(name)) === undefined ? 'an unknown user' : name
      this.own.log.warning(`a login to the API failed for ${known} from ${client.address}`)
      throw unauthorized('the username or the password is wrong')
    }
    return this.#session(name, { passwordOf: user }, async () => {
      if ((await this.#users.user(name))?.stamp !== user.stamp) throw unauthorized('the password has been changed')
    })
  }

  #session(name: string, proof: Session['proof'], recheck: () => Promise<void>): Session {
    const permissions = this.#permissionsOf(name)
    if (permissions.written.length === 0) throw unauthorized(`external_auth grants ${name} nothing`)
    const master = new MasterClient(this.own.config.paths, { name, delegated: false })
    return { name, permissions, proof, master, recheck }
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

/** Each proxy adds the address that it was called from, so the list is believed from its end for as long as it names proxies. */
function clientOf(c: Exchange, proxies: readonly Network[]): ClientAddress {
  function isProxy(text: string): boolean {
    const address = parseAddress(text.replace(/^::ffff:(?=.*\.)/, ''))
    return address !== undefined && proxies.some((network) => contains(network, address))
  }
  let client = { address: c.env.incoming.socket.remoteAddress ?? 'an unknown address', forwarded: false }
  const hops = c.req.header('x-forwarded-for')?.split(',') ?? []
  for (const address of hops.map((hop) => hop.trim()).reverse()) {
    if (!isProxy(client.address) || isIP(address) === 0) break
    client = { address, forwarded: true }
  }
  return client
}

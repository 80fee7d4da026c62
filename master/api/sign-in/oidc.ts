import * as openid from 'openid-client'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { httpRequest } from '../../../shared/system/http/client.ts'
import type { OidcSettings } from '../../control/access/sign-in-settings.ts'
import type { Account } from '../../control/users/external-tokens.ts'
import { type BackEnd, isAccountName } from './back-end.ts'

const TIMEOUT_MS = 5000
const MAX_RESPONSE_BYTES = 2 ** 20
const REDISCOVER_MS = 3_600_000
/** How long a login lasts if the provider gives no way to ask about it again. */
const UNCHECKED_LIFETIME_MS = 15 * 60_000

/** What the browser keeps between leaving for the provider and coming back. */
export interface Attempt {
  readonly state: string
  readonly nonce: string
  readonly verifier: string
}

interface Memo {
  readonly subject: string
  /** What to ask again with. There is at most one. */
  readonly refreshToken?: string
  readonly accessToken?: string
}

type Claims = Readonly<Record<string, unknown>>

/** The accounts of an OpenID provider, by the authorization code flow. */
export class OidcBackEnd implements BackEnd<Memo> {
  #discovered: { readonly at: number; readonly provider: openid.Configuration } | undefined

  constructor(readonly settings: OidcSettings) {}

  /** Where to send the browser. */
  async begin(): Promise<{ url: URL; attempt: Attempt }> {
    const { redirectUrl, scopes } = this.settings
    const attempt = {
      state: openid.randomState(),
      nonce: openid.randomNonce(),
      verifier: openid.randomPKCECodeVerifier(),
    }
    const scope = [...new Set(['openid', ...scopes.flatMap((each) => each.split(' '))])]
    const url = openid.buildAuthorizationUrl(await this.#provider().catch(unavailable), {
      redirect_uri: redirectUrl.href,
      scope: scope.join(' '),
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: 'S256',
      // The standard has a provider ignore that scope otherwise.
      ...(scope.includes('offline_access') && { prompt: 'consent' }),
    })
    return { url, attempt }
  }

  /** `query` is what the provider sent the browser back with. Throws `denied` unless it proves an account. */
  async finish(query: string, attempt: Attempt): Promise<{ account: Account<Memo>; lifetimeMs?: number }> {
    try {
      return await this.#finish(new URL(query, this.settings.redirectUrl), attempt)
    } catch (error) {
      if (error instanceof BrineError) throw error
      throw new BrineError(isOutage(error) ? 'unavailable' : 'denied', reasonOf(error))
    }
  }

  async #finish(callback: URL, { state, nonce, verifier }: Attempt) {
    const provider = await this.#provider().catch(unavailable)
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier }
    const tokens = await openid.authorizationCodeGrant(provider, callback, checks)
    const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = tokens
    const signed = tokens.claims()
    if (signed === undefined) throw new BrineError('denied', 'the provider gave no ID token')
    const subject = signed.sub
    const isComplete = this.#hasGroups(signed) && claimAt(signed, this.settings.username_claim) !== undefined
    const info = isComplete && refreshToken !== undefined ? undefined : await userInfo(provider, accessToken, subject)
    const claims = { ...info, ...signed }
    const known = { name: this.#nameIn(claims), groups: this.#groupsIn(claims) }
    if (refreshToken !== undefined) return { account: { ...known, memo: { subject, refreshToken } } }
    if (info !== undefined && (this.#hasGroups(info) || !this.#hasGroups(signed)))
      return { account: { ...known, memo: { subject, accessToken } }, lifetimeMs: seconds && seconds * 1000 }
    return { account: { ...known, memo: { subject } }, lifetimeMs: UNCHECKED_LIFETIME_MS }
  }

  async recheck(account: Account<Memo>): Promise<Account<Memo> | undefined> {
    try {
      return await this.#recheck(account)
    } catch (error) {
      const isRevoked =
        (error instanceof openid.ResponseBodyError && error.error === 'invalid_grant') ||
        (error instanceof openid.WWWAuthenticateChallengeError && error.cause[0]?.parameters.error === 'invalid_token')
      return isRevoked ? undefined : unavailable(error)
    }
  }

  async #recheck(account: Account<Memo>): Promise<Account<Memo> | undefined> {
    const { name, memo } = account
    const { subject, refreshToken, accessToken } = memo
    if (accessToken !== undefined)
      return {
        name,
        memo,
        groups: this.#groupsIn((await userInfo(await this.#provider(), accessToken, subject)) ?? {}),
      }
    if (refreshToken === undefined) return account
    const provider = await this.#provider()
    const tokens = await openid.refreshTokenGrant(provider, refreshToken)
    const signed = tokens.claims() ?? { sub: subject }
    if (signed.sub !== subject) return undefined
    const claims = this.#hasGroups(signed) ? signed : await userInfo(provider, tokens.access_token, subject)
    return {
      name,
      groups: this.#groupsIn(claims ?? {}),
      memo: { subject, refreshToken: tokens.refresh_token ?? refreshToken },
    }
  }

  #nameIn(claims: Claims): string {
    const claim = this.settings.username_claim
    const name = claimAt(claims, claim)
    if (typeof name !== 'string' || !isAccountName(name))
      throw new BrineError('denied', `the claim '${claim}' holds no name; see auth.oidc.username_claim and scopes`)
    // Some providers let a user put in any address.
    if (claim === 'email' && String(claims.email_verified) !== 'true')
      throw new BrineError('denied', `the provider does not say that it has verified the address ${name}`)
    return name
  }

  #hasGroups(claims: Claims): boolean {
    return claimAt(claims, this.settings.groups_claim) !== undefined
  }

  #groupsIn(claims: Claims): string[] {
    return [claimAt(claims, this.settings.groups_claim)].flat().filter((group) => typeof group === 'string')
  }

  /** Asked for when first needed, so that a master starts while the provider is down. */
  async #provider(): Promise<openid.Configuration> {
    if (this.#discovered !== undefined && performance.now() - this.#discovered.at < REDISCOVER_MS)
      return this.#discovered.provider
    const { issuerUrl, client_id, client_secret, ca_bundle } = this.settings
    const provider = await openid.discovery(issuerUrl, client_id, undefined, clientAuthentication(client_secret), {
      [openid.customFetch]: fetchTrusting(ca_bundle),
      // The settings allow plain HTTP only on loopback.
      execute: [
        openid.enableNonRepudiationChecks,
        ...(issuerUrl.protocol === 'http:' ? [openid.allowInsecureRequests] : []),
      ],
    })
    this.#discovered = { at: performance.now(), provider }
    return provider
  }
}

async function userInfo(provider: openid.Configuration, token: string, subject: string): Promise<Claims | undefined> {
  if (provider.serverMetadata().userinfo_endpoint === undefined) return undefined
  return openid.fetchUserInfo(provider, token, subject)
}

/** A claim's own name may have dots in it, as a URL does. */
function claimAt(claims: Claims, path: string): unknown {
  const within = (data: unknown, key: string): unknown =>
    typeof data === 'object' && data !== null && Object.hasOwn(data, key) ? (data as Claims)[key] : undefined
  return within(claims, path) ?? path.split('.').reduce<unknown>(within, claims)
}

/** The standard's default, unless the provider lacks it. */
function clientAuthentication(secret: string | undefined): openid.ClientAuth {
  if (!secret) return openid.None()
  return (server, ...request) => {
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true
    const authenticate = takesBasic ? openid.ClientSecretBasic(secret) : openid.ClientSecretPost(secret)
    authenticate(server, ...request)
  }
}

/** Brine's own client trusts the host's authorities, which Node's `fetch` does not. */
function fetchTrusting(caBundle: string | undefined): openid.CustomFetch {
  return async (url, { method, headers, body }) => {
    const request = { url, method, headers: Object.entries(headers), body: body?.toString(), caBundle }
    const response = await httpRequest(
      { ...request, timeoutMs: TIMEOUT_MS, followRedirects: false },
      MAX_RESPONSE_BYTES,
    )
    const { status } = response
    if (status >= 500) throw new BrineError('unavailable', `${url}: HTTP status ${status}`)
    return new Response(response.body.toString() || null, { status, headers: [...response.headers] })
  }
}

/** The library wraps what `fetch` throws. */
function isOutage(error: unknown): boolean {
  return error instanceof Error && error.cause instanceof BrineError
}

function unavailable(error: unknown): never {
  throw new BrineError('unavailable', reasonOf(error))
}

function reasonOf(error: unknown): string {
  if (error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError)
    return `the provider answered ${JSON.stringify(error.error)}: ${JSON.stringify(error.error_description ?? '')}`
  return messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error)
}

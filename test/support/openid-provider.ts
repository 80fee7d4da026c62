import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import Provider from 'oidc-provider'

/**
 * A real OpenID provider on loopback, for the APIs at `apis`. It asks for no password: whoever `signInAs` last named is signed
 * in. It insists on PKCE. The client `brine` gets refresh tokens, each good only once, and `plain` gets none.
 */
export async function startProvider(...apis: string[]) {
  // To a browser, that is another site than the console.
  const server = createServer().listen(0, '127.0.0.2')
  await once(server, 'listening')
  const issuer = `http://127.0.0.2:${server.address().port}`
  const redirect_uris = apis.map((api) => `${api}/login/oidc/callback`)
  const client_secret = 'the secret of the client'
  const accounts = new Map<string, object>()
  const state = { user: '', isDown: false, refreshes: 0 }
  const provider = new Provider(issuer, {
    clients: [
      { client_id: 'brine', client_secret, redirect_uris, grant_types: ['authorization_code', 'refresh_token'] },
      { client_id: 'plain', client_secret, redirect_uris },
    ],
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    cookies: { keys: ['for the cookies'] },
    claims: { profile: ['groups', 'realm'], email: ['email', 'email_verified'] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 3600, Grant: 3600, IdToken: 3600, Interaction: 3600, RefreshToken: 3600, Session: 3600 },
    issueRefreshToken: (_context, client) => client.grantTypeAllowed('refresh_token'),
    rotateRefreshToken: true,
    findAccount: (_context, sub) =>
      accounts.has(sub) && { accountId: sub, claims: () => ({ sub, ...accounts.get(sub) }) },
  })
  provider.on('refresh_token.consumed', () => state.refreshes++)

  const answer = provider.callback()
  server.on('request', async (request, response) => {
    if (state.isDown) return void response.destroy()
    if (!request.url.startsWith('/interaction/')) return answer(request, response)
    // A real browser must leave from a page of the provider's, or it would send cookies that it keeps from other sites.
    if (request.headers.accept?.includes('text/html') && !request.url.endsWith('?go'))
      return void response.setHeader('content-type', 'text/html').end('<a href="?go">Continue</a>')
    if (!accounts.has(state.user)) return provider.interactionFinished(request, response, { error: 'access_denied' })
    const { params } = await provider.interactionDetails(request, response)
    const grant = new provider.Grant({ accountId: state.user, clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    const result = { login: { accountId: state.user }, consent: { grantId: await grant.save() } }
    await provider.interactionFinished(request, response, result)
  })

  return {
    issuer,
    accounts,
    state,
    refreshes: () => state.refreshes,
    /** Without `claims`, the user declines. */
    signInAs(user: string, claims?: object) {
      state.user = user
      if (claims !== undefined) accounts.set(user, claims)
    },
    /** A master's options for it. */
    settings: (more = {}) => ({
      'auth.oidc.issuer': issuer,
      'auth.oidc.client_id': 'brine',
      'auth.oidc.client_secret': client_secret,
      'auth.oidc.redirect_uri': redirect_uris[0],
      ...more,
    }),
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}

/** Follows redirects and keeps cookies, which do not know of ports. */
export class Browser {
  readonly cookies = new Map<string, string>()

  /** Gives the first address that matches `end`, without opening it. */
  async follow(start: string | URL, end: RegExp): Promise<URL> {
    let url = new URL(start)
    do {
      const cookie = Array.from(this.cookies, (pair) => pair.join('=')).join('; ')
      const response = await fetch(url, { redirect: 'manual', headers: { cookie } })
      const text = await response.text()
      for (const line of response.headers.getSetCookie())
        this.cookies.set(...(/^(.*?)=([^;]*)/.exec(line).slice(1) as [string, string]))
      if (!response.headers.has('location')) throw new Error(`${url} answered ${response.status}: ${text}`)
      url = new URL(response.headers.get('location'), url)
    } while (!end.test(url.pathname))
    return url
  }

  /** Goes on to the console, and gives its address, the reason that it is to show, and the session. */
  async finish(start: string | URL) {
    const url = await this.follow(start, /\/console\/$/)
    return { url, failed: url.searchParams.get('failed'), token: this.cookies.get('session_id') }
  }

  signIn(api: string, query = '') {
    return this.finish(`${api}/login/oidc${query}`)
  }
}

import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { oneLine, printable } from '../../../shared/base/text/terminal.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { OIDC_CALLBACK } from '../../control/access/sign-in-settings.ts'
import { SESSION_COOKIE, sessionCookieOptions } from '../http/authentication.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { OidcFailure } from '../shapes.ts'
import type { OidcBackEnd } from '../sign-in/oidc.ts'
import { NotSignedIn, type Sessions } from '../sign-in/sessions.ts'

const ATTEMPT_COOKIE = 'brine_oidc'
const ATTEMPT_SECONDS = 600
/** A cookie may have 4,096 bytes. */
const MAX_VIEW_LENGTH = 1000

/** The console's sign-in at an OpenID provider. An attempt is kept by the browser alone, so any master can finish it. */
export function oidcRoutes({ config: { options }, log }: RunnerCaller, sessions: Sessions) {
  function provider(): OidcBackEnd {
    const { oidc } = sessions.backEnds
    if (oidc === undefined) throw new BrineError('not_found', "external_auth has no 'oidc'")
    return oidc
  }

  const isSecure = (): boolean => provider().settings.redirectUrl.protocol === 'https:'
  /** `Lax`, because the browser comes back from another site. With the prefix, a sibling host cannot plant one. */
  const attemptCookie = () =>
    ({
      path: '/',
      httpOnly: true,
      sameSite: 'Lax',
      secure: isSecure(),
      prefix: isSecure() ? 'host' : undefined,
    }) as const

  /** `view` can only ever be the address's fragment, so nobody is led off the console. */
  function toConsole(c: Exchange, view: string, failure?: OidcFailure): Response {
    const url = new URL('../../console/', provider().settings.redirectUrl)
    if (failure !== undefined) url.searchParams.set('failed', failure)
    url.hash = view
    return c.redirect(url.href)
  }

  function failed(c: Exchange, view: string, error: unknown): Response {
    if (!(error instanceof BrineError)) throw error
    log.warning(`a sign-in with OpenID Connect failed: ${printable(oneLine(error.message))}`)
    if (error instanceof NotSignedIn) return toConsole(c, view, 'ungranted')
    return toConsole(c, view, error.code === 'unavailable' ? 'unavailable' : 'refused')
  }

  return router()
    .get('/login/oidc', async (c) => {
      const oidc = provider()
      const asked = c.req.query('view') ?? ''
      const view = encodeURIComponent(asked).length <= MAX_VIEW_LENGTH ? asked : ''
      try {
        const { url, attempt } = await oidc.begin()
        const kept = new URLSearchParams({ ...attempt, view }).toString()
        setCookie(c, ATTEMPT_COOKIE, kept, { ...attemptCookie(), maxAge: ATTEMPT_SECONDS })
        return c.redirect(url.href)
      } catch (error) {
        return failed(c, view, error)
      }
    })

    .get(OIDC_CALLBACK, async (c) => {
      const oidc = provider()
      const kept = new URLSearchParams(getCookie(c, ATTEMPT_COOKIE, attemptCookie().prefix))
      const { state, nonce, verifier, view = '' } = Object.fromEntries(kept)
      if (!state || !nonce || !verifier) return toConsole(c, '', 'expired')
      deleteCookie(c, ATTEMPT_COOKIE, attemptCookie())
      try {
        const askedAt = Date.now()
        const { account, lifetimeMs } = await oidc.finish(new URL(c.req.url).search, { state, nonce, verifier })
        const { issueToken } = sessions.byAccount('oidc', account, askedAt).proof
        const { secret } = await issueToken(
          Math.min(lifetimeMs ?? Number.POSITIVE_INFINITY, options.token_expire * 1000),
        )
        const cookie = sessionCookieOptions(c, options)
        setCookie(c, SESSION_COOKIE, secret, { ...cookie, secure: cookie.secure || isSecure() })
        return toConsole(c, view)
      } catch (error) {
        return failed(c, view, error)
      }
    })
}

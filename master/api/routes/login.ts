import { deleteCookie, setCookie } from 'hono/cookie'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { readAs } from '../../../shared/data/params/types.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { bareCall } from '../../control/access/permissions.ts'
import { SESSION_COOKIE, sessionCookieOptions } from '../http/authentication.ts'
import { reply } from '../http/bodies.ts'
import { router, type SignedLow } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import type { SignInMethods, Whoami } from '../shapes.ts'
import { NotSignedIn, type Sessions } from '../sign-in/sessions.ts'
import { jsonOf } from '../views/json.ts'

export function loginRoutes({ config: { options } }: RunnerCaller, sessions: Sessions) {
  async function logIn({ low, session: { identity, proof } }: SignedLow) {
    if (!('issueToken' in proof)) throw new NotSignedIn('give a username and a password')
    const asked = readAs(positive, low.get('token_expire') ?? options.token_expire, "'token_expire'")
    const seconds = Math.min(asked, options.token_expire)
    const { secret, token } = await proof.issueToken(seconds * 1000)
    const start = token.createdAt / 1000
    return { name: identity.name, fields: { token: secret, start, expire: start + seconds, eauth: identity.eauth } }
  }

  return router()
    .get('/login', (c) => reply(c, { status: null, return: 'Please log in' }))

    .get('/login/methods', (c) =>
      c.json({
        passwords: sessions.passwordBackEnds,
        oidc: sessions.hasOidc ? options['auth.oidc.label'] : undefined,
      } satisfies SignInMethods),
    )

    .post('/login', async (c) => {
      const [signed] = c.var.signed
      const { name, fields } = await logIn(signed)
      setCookie(c, SESSION_COOKIE, fields.token, sessionCookieOptions(c, options))
      c.header('x-auth-token', fields.token)
      return reply(c, { return: [{ ...fields, user: name, perms: signed.session.permissions.written }] })
    })

    .post('/token', async (c) => {
      const logins = await Promise.all(c.var.signed.map(logIn))
      return reply(
        c,
        logins.map(({ name, fields }) => ({ ...fields, name })),
      )
    })

    .post('/logout', async (c) => {
      const { proof } = c.var.session
      if ('token' in proof) await proof.revoke()
      deleteCookie(c, SESSION_COOKIE, sessionCookieOptions(c, options))
      return reply(c, { return: 'Your token has been cleared' })
    })
}

export function whoamiRoutes({ enabled }: Clients) {
  return router().get('/v1/whoami', (c) => {
    const { identity, permissions, proof } = c.var.session
    const mayCall = (fun: string): boolean => enabled.includes('wheel') && permissions.mayCall('wheel', bareCall(fun))
    const mayRun = (fun: string): boolean => enabled.includes('runner') && permissions.mayCall('runner', bareCall(fun))
    return c.json<object>({
      user: identity.name,
      eauth: identity.eauth,
      groups: permissions.groups,
      expiresAt: 'token' in proof ? proof.token.expiresAt : null,
      version: BRINE_VERSION,
      perms: permissions.written.map(jsonOf),
      may: {
        runJobs: enabled.includes('local_async') && permissions.grants.length > 0,
        listKeys: mayCall('key.list_all'),
        acceptKeys: mayCall('key.accept'),
        rejectKeys: mayCall('key.reject'),
        plan: mayRun('state.plan'),
        readReactions: mayRun('reactor.history'),
        readHealth: permissions.readsHealth,
      },
    } satisfies Whoami)
  })
}

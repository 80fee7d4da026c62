import { deleteCookie, setCookie } from 'hono/cookie'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { readAs } from '../../../shared/data/params/types.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { bareCall, EAUTH } from '../../control/access/external-auth.ts'
import { ApiUsers } from '../../control/users/api-users.ts'
import { SESSION_COOKIE } from '../http/authentication.ts'
import { reply } from '../http/bodies.ts'
import { type Exchange, router, type SignedLow } from '../http/exchange.ts'
import { unauthorized } from '../http/problems.ts'
import type { Clients } from '../salt/clients.ts'
import type { Whoami } from '../shapes.ts'
import { jsonOf } from '../views/json.ts'

export function loginRoutes({ config: { options }, master }: RunnerCaller) {
  const users = new ApiUsers(master)

  async function logIn({ low, session: { name, proof } }: SignedLow) {
    if (!('passwordOf' in proof)) throw unauthorized('give a username and a password')
    const asked = readAs(positive, low.get('token_expire') ?? options.token_expire, "'token_expire'")
    const seconds = Math.min(asked, options.token_expire)
    const { secret, token } = await users.issueToken(proof.passwordOf, 'login', seconds * 1000)
    const start = token.createdAt / 1000
    return { name, fields: { token: secret, start, expire: start + seconds, eauth: EAUTH } }
  }

  /** A proxy that ends TLS says so in a header. A false claim only costs the one who makes it their cookie. */
  const cookieOptions = (c: Exchange) =>
    ({
      path: '/',
      httpOnly: true,
      sameSite: 'Strict',
      secure: options.api_ssl_crt !== undefined || c.req.header('x-forwarded-proto') === 'https',
    }) as const

  return router()
    .get('/login', (c) => reply(c, { status: null, return: 'Please log in' }))

    .post('/login', async (c) => {
      const [signed] = c.var.signed
      const { name, fields } = await logIn(signed)
      setCookie(c, SESSION_COOKIE, fields.token, cookieOptions(c))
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
      if ('token' in proof) await users.revoke(proof.token)
      deleteCookie(c, SESSION_COOKIE, cookieOptions(c))
      return reply(c, { return: 'Your token has been cleared' })
    })
}

export function whoamiRoutes({ enabled }: Clients) {
  return router().get('/v1/whoami', (c) => {
    const { name, permissions, proof } = c.var.session
    const mayCall = (fun: string): boolean => enabled.includes('wheel') && permissions.mayCall('wheel', bareCall(fun))
    return c.json<object>({
      user: name,
      expiresAt: 'token' in proof ? proof.token.expiresAt : null,
      version: BRINE_VERSION,
      perms: permissions.written.map(jsonOf),
      may: {
        runJobs: enabled.includes('local_async') && permissions.grants.length > 0,
        listKeys: mayCall('key.list_all'),
        acceptKeys: mayCall('key.accept'),
        rejectKeys: mayCall('key.reject'),
        readHealth: permissions.readsHealth,
      },
    } satisfies Whoami)
  })
}

import { useEffect, useRef, useState } from 'preact/hooks'
import type { OidcFailure, SignInMethods } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { type ApiError, get, post, queryString, signedOut, urlOf } from '../api/client.ts'
import { Alert } from '../widgets/notices.tsx'
import { useTitle } from '../widgets/page.tsx'

const BACK_ENDS = { ldap: 'Directory (LDAP)', pam: 'System (PAM)', brine: 'Brine' }

const OIDC_FAILURES = new Map<string, string>(
  Object.entries({
    unavailable: 'The identity provider does not answer. Try again later.',
    expired: 'The sign-in took too long, or was begun at another address. Try again.',
    refused: 'The identity provider did not sign you in. The log of the master says why.',
    ungranted: 'You signed in, but external_auth grants you nothing.',
  } satisfies Record<OidcFailure, string>),
)

/** Taken off the address at once, so that it is neither bookmarked nor shown to the next user. */
function takeOidcFailure(): string | undefined {
  const failure = new URLSearchParams(location.search).get('failed')
  if (failure === null) return undefined
  history.replaceState(history.state, '', location.pathname + location.hash)
  return OIDC_FAILURES.get(failure)
}

export function SignIn({ wasSignedIn }: { wasSignedIn: boolean }) {
  const { busy, error, run } = useAction()
  const [oidcFailure] = useState(takeOidcFailure)
  const [methods, setMethods] = useState<SignInMethods>()
  const name = useRef<HTMLInputElement>(null)
  useTitle('Sign in')
  useEffect(() => name.current?.focus(), [])
  // If the master is away the form is offered all the same, and this is asked again once it has been tried.
  useEffect(() => {
    if (methods === undefined) get<SignInMethods>('login/methods').then(setMethods, () => {})
  }, [error])

  async function signIn(form: HTMLFormElement): Promise<void> {
    await post('login', Object.fromEntries(new FormData(form)))
    signedOut.set(false)
  }

  const { passwords = [], oidc } = methods ?? {}
  const takesPassword = passwords.length > 0 || oidc === undefined
  const problem = error ? whyRefused(error) : oidcFailure
  return (
    <main class="sign-in">
      <form
        class="panel"
        method="post"
        onSubmit={(event) => {
          event.preventDefault()
          void run(() => signIn(event.currentTarget))
        }}
      >
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Brine</h1>
        {wasSignedIn && <p class="muted">Your session has ended. Sign in to go on where you were.</p>}
        {takesPassword && (
          <>
            <label class="field">
              User
              <input ref={name} name="username" autocomplete="username" autocapitalize="none" required />
            </label>
            <label class="field">
              Password
              <input name="password" type="password" autocomplete="current-password" required />
            </label>
          </>
        )}
        {passwords.length > 1 && (
          <label class="field">
            Account
            <select name="eauth">
              {passwords.map((eauth) => (
                <option key={eauth} value={eauth}>
                  {BACK_ENDS[eauth]}
                </option>
              ))}
            </select>
          </label>
        )}
        {problem && <Alert>{problem}</Alert>}
        {takesPassword && (
          <button type="submit" class="primary" aria-disabled={busy}>
            Sign in
          </button>
        )}
        {oidc !== undefined && (
          <a
            class={takesPassword ? 'button' : 'button primary'}
            href={urlOf(`login/oidc${queryString({ view: location.hash })}`)}
          >
            Sign in with {oidc}
          </a>
        )}
        {passwords.length === 1 && passwords[0] === 'brine' && oidc === undefined && (
          <p class="hint">
            Accounts are made on the master, with <code>brine-run api.add_user</code>.
          </p>
        )}
      </form>
    </main>
  )
}

/** A right password may be refused too, and its owner must not be sent looking for another. */
function whyRefused({ message }: ApiError): string {
  return message === 'the username or the password is wrong' ? 'The user or the password is wrong.' : message
}

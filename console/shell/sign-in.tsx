import { useEffect, useRef } from 'preact/hooks'
import { useAction } from '../api/action.ts'
import { post, signedOut } from '../api/client.ts'
import { Alert } from '../widgets/notices.tsx'
import { useTitle } from '../widgets/page.tsx'

export function SignIn({ wasSignedIn }: { wasSignedIn: boolean }) {
  const { busy, error, run } = useAction()
  const name = useRef<HTMLInputElement>(null)
  useTitle('Sign in')
  useEffect(() => name.current?.focus(), [])

  async function signIn(form: HTMLFormElement): Promise<void> {
    await post('login', Object.fromEntries(new FormData(form)))
    signedOut.set(false)
  }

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
        <label class="field">
          User
          <input ref={name} name="username" autocomplete="username" autocapitalize="none" required />
        </label>
        <label class="field">
          Password
          <input name="password" type="password" autocomplete="current-password" required />
        </label>
        {error && <Alert>{error.status === 401 ? 'The user or the password is wrong.' : error.message}</Alert>}
        <button type="submit" class="primary" aria-disabled={busy}>
          Sign in
        </button>
        <p class="hint">
          Accounts are made on the master, with <code>brine-run api.add_user</code>.
        </p>
      </form>
    </main>
  )
}

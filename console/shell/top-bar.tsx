import { useEffect } from 'preact/hooks'
import type { Whoami } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { Cell, useCell } from '../api/cell.ts'
import { post } from '../api/client.ts'
import { Alert } from '../widgets/notices.tsx'
import { to } from '../widgets/routes.ts'
import { figure } from '../widgets/words.ts'

const STORAGE_KEY = 'brine-theme-v1'
const THEMES = ['system', 'light', 'dark']

const theme = new Cell(THEMES.find((name) => name === localStorage.getItem(STORAGE_KEY)) ?? 'system')
document.documentElement.dataset.theme = theme.value
theme.listen((name) => {
  document.documentElement.dataset.theme = name
  localStorage.setItem(STORAGE_KEY, name)
})

export function TopBar({ me, section, pendingKeys }: { me: Whoami; section?: string; pendingKeys: number }) {
  const signingOut = useAction()
  useEffect(() => {
    addEventListener('keydown', focusSearch)
    return () => removeEventListener('keydown', focusSearch)
  }, [])
  const current = (...sections: (string | undefined)[]) => (sections.includes(section) ? 'page' : undefined)
  return (
    <header class="top-bar">
      <button type="button" class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the content
      </button>
      <span class="brand" title={`Brine ${me.version}`}>
        <img src="icon.svg" alt="" width="24" height="24" />
        Brine
      </span>
      <nav aria-label="Sections">
        <a href={to.fleet()} aria-current={current(undefined, 'minions')}>
          Fleet
        </a>
        {me.may.runJobs && (
          <a href={to.run()} aria-current={current('run')}>
            Run
          </a>
        )}
        <a href={to.jobs()} aria-current={current('jobs')}>
          Jobs
        </a>
        {me.may.listKeys && (
          <a href={to.keys()} aria-current={current('keys')}>
            Keys
            {pendingKeys > 0 && (
              <span class="count">
                {figure(pendingKeys)}
                <span class="unseen"> pending</span>
              </span>
            )}
          </a>
        )}
        {me.may.readHealth && (
          <a href={to.health()} aria-current={current('health')}>
            Health
          </a>
        )}
      </nav>
      <div class="account">
        <ThemeChoice />
        <bdi class="user">{me.user}</bdi>
        <button type="button" class="quiet" onClick={() => signingOut.run(signOut)}>
          Sign out
        </button>
      </div>
      {signingOut.error && <Alert>You are still signed in. {signingOut.error.message}</Alert>}
    </header>
  )
}

async function signOut(): Promise<void> {
  await post('logout')
  history.replaceState(null, '', to.fleet())
  location.reload()
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLInputElement>('input[type=search]')
  if (event.key !== '/' || search === null || document.activeElement?.matches('input:not([type=radio]), select')) return
  event.preventDefault()
  search.select()
  search.focus()
}

function ThemeChoice() {
  return (
    <select class="quiet" aria-label="Theme" value={useCell(theme)} onChange={(e) => theme.set(e.currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  )
}

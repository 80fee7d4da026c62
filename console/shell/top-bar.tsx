import { useEffect } from 'preact/hooks'
import type { KeyList, Whoami } from '../../master/api/shapes.ts'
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

export function TopBar({ me, section, keyCounts }: { me: Whoami; section?: string; keyCounts: KeyList['counts'] }) {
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
        {me.may.plan && (
          <a href={to.plan()} aria-current={current('plan')}>
            Plan
          </a>
        )}
        <a href={to.drift()} aria-current={current('drift')}>
          Drift
        </a>
        {me.may.readReactions && (
          <a href={to.reactor()} aria-current={current('reactor')}>
            Reactor
          </a>
        )}
        {me.may.listKeys && (
          <a href={to.keys()} aria-current={current('keys')}>
            Keys
            <KeyCount count={keyCounts.pending} state="pending" />
            <KeyCount count={keyCounts.denied} state="denied" />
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

function KeyCount({ count, state }: { count: number | undefined; state: string }) {
  if (!count) return null
  return (
    <span class={`count ${state}`} title={state}>
      {figure(count)}
      <span class="unseen"> {state}</span>
    </span>
  )
}

async function signOut(): Promise<void> {
  await post('logout')
  history.replaceState(null, '', to.fleet())
  location.reload()
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLInputElement>('input[type=search]')
  if (
    event.key !== '/' ||
    search === null ||
    document.activeElement?.matches('input:not([type=radio]), select, textarea')
  )
    return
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

import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks'
import type { KeyList, Whoami } from '../../master/api/shapes.ts'
import { useCell } from '../api/cell.ts'
import { awaySince, signedOut } from '../api/client.ts'
import { forgetAnswers, usePolled } from '../api/polling.ts'
import { DriftView } from '../fleet/drift-view.tsx'
import { FleetView } from '../fleet/fleet-view.tsx'
import { MinionView } from '../fleet/minion-view.tsx'
import { HealthView } from '../health/health-view.tsx'
import { HistoryView } from '../jobs/history.tsx'
import { JobView } from '../jobs/job-view.tsx'
import { RunView } from '../jobs/run-view.tsx'
import { KeysView } from '../keys/keys-view.tsx'
import { PlanView } from '../plan/plan-view.tsx'
import { ReactorView } from '../reactor/reactor-view.tsx'
import { ReportView } from '../report/report-view.tsx'
import { useKeptFocus } from '../widgets/focus.ts'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { handRoutesTo, type Route, route, routeOwner, to } from '../widgets/routes.ts'
import { Mark } from '../widgets/status.tsx'
import { SignIn } from './sign-in.tsx'
import { TopBar } from './top-bar.tsx'

const EVERY_MS = 5000

export function App() {
  const isOut = useCell(signedOut)
  const wasSignedIn = useRef(false)
  if (isOut) return <SignIn wasSignedIn={wasSignedIn.current} />
  return (
    <Session
      onSignedIn={() => {
        wasSignedIn.current = true
      }}
    />
  )
}

/** Everything below it is dropped when the session ends, so the next user finds nothing of the last. */
function Session({ onSignedIn }: { onSignedIn: () => void }) {
  const { data: me, error } = usePolled<Whoami>('v1/whoami', EVERY_MS)
  const owner = useCell(routeOwner)
  const account = me && `${me.eauth}:${me.user}`
  // It also changes when someone else signs in from another tab.
  useLayoutEffect(() => {
    if (account === undefined || account === owner) return
    forgetAnswers()
    handRoutesTo(account)
  }, [account, owner])
  if (me === undefined || account !== owner)
    return (
      <main>
        <Unloaded error={error} />
      </main>
    )
  onSignedIn()
  return <Shell me={me} />
}

function Shell({ me }: { me: Whoami }) {
  const pending = usePolled<KeyList>(me.may.listKeys ? 'v1/keys?state=pending' : undefined, EVERY_MS)
  const here = useCell(route)
  const keyCounts = pending.data?.counts ?? {}
  const pendingKeys = keyCounts.pending ?? 0
  return (
    <>
      <TopBar me={me} section={here.path[0]} keyCounts={keyCounts} />
      <AwayBanner />
      <Main key={here.path.join('/')} here={here} me={me} pendingKeys={pendingKeys} onKeysMoved={pending.refresh} />
    </>
  )
}

function AwayBanner() {
  const since = useCell(awaySince)
  return (
    <div role="status" class="banner-place">
      {since !== undefined && (
        <p class="banner">
          <Mark tone="warning" />
          <span>
            <strong>The master has not answered since {new Date(since).toLocaleTimeString()}.</strong> This page shows
            what was known then, and keeps trying.
          </span>
        </p>
      )}
    </div>
  )
}

interface MainProps {
  here: Route
  me: Whoami
  pendingKeys: number
  onKeysMoved: () => void
}

function Main(props: MainProps) {
  const [bug] = useErrorBoundary((error) => console.error(error))
  const main = useRef<HTMLElement>(null)
  useKeptFocus(main)
  // As after loading a page, the next Tab goes to the start of the new view.
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [])
  return (
    <main ref={main} tabIndex={-1}>
      {bug ? <Notice title="This view could not be drawn">{String(bug)}</Notice> : <View {...props} />}
    </main>
  )
}

function View({ here, me: { may }, pendingKeys, onKeysMoved }: MainProps) {
  const { path, query } = here
  const [section, first, second] = path
  if (section === undefined) return <FleetView query={query} mayRun={may.runJobs} pendingKeys={pendingKeys} />
  if (section === 'minions' && first) return <MinionView id={first} query={query} mayRun={may.runJobs} />
  if (section === 'keys') return <KeysView query={query} onMoved={onKeysMoved} />
  if (section === 'run') return <RunView here={here} mayRun={may.runJobs} />
  if (section === 'jobs' && first && second) return <ReportView jid={first} minion={second} query={query} />
  if (section === 'jobs' && first) return <JobView jid={first} mayRun={may.runJobs} />
  if (section === 'jobs') return <HistoryView query={query} />
  if (section === 'plan') return <PlanView query={query} mayRun={may.runJobs} />
  if (section === 'drift') return <DriftView query={query} mayRun={may.runJobs} />
  if (section === 'reactor') return <ReactorView query={query} />
  if (section === 'health') return <HealthView query={query} />
  return (
    <Notice title="There is no such page">
      <a href={to.fleet()}>Go to the fleet</a>
    </Notice>
  )
}

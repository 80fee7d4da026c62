import { useMemo } from 'preact/hooks'
import type { Report, ReportState } from '../../master/api/shapes.ts'
import { get } from '../api/client.ts'
import { callOf } from '../api/command.ts'
import { type Loaded, usePolled } from '../api/polling.ts'
import { Commits, Ends } from '../widgets/names.tsx'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Panel, Search, useSome } from '../widgets/page.tsx'
import { amend, backTo, type Route, to } from '../widgets/routes.ts'
import { Badge, Counts, Mark, toneOf } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { counted, duration, percent } from '../widgets/words.ts'
import { type Analysis, analyse, type Fate, fateOf, isEventful, reasonOf } from './analysis.ts'
import { Account, Result } from './states.tsx'
import { Timeline } from './timeline.tsx'

const EVERY_MS = 2000
const FATES: readonly Fate[] = ['failed', 'blocked', 'would change', 'changed', 'unchanged']
const SHOWS = { all: 'All', eventful: 'Changed or failed' }

/** A report that has come never changes, so it is asked for only until then. */
async function loadUntilFinal(path: string, signal: AbortSignal, previous: Report | undefined): Promise<Report> {
  return previous?.status === 'succeeded' || previous?.status === 'failed' ? previous : get(path, signal)
}

export function useReport(jid: string | undefined, minion: string): Loaded<Report> {
  const path = jid && `v1/jobs/${encodeURIComponent(jid)}/minions/${encodeURIComponent(minion)}`
  return usePolled(path, EVERY_MS, loadUntilFinal)
}

export function ReportView({ jid, minion, query }: { jid: string; minion: string; query: Route['query'] }) {
  const { data: report, error } = useReport(jid, minion)
  const isMasters = report?.job.targetType === 'master'
  const trail = (
    <>
      <a href={backTo.jobs()}>Jobs</a>
      <a href={to.job(jid)}>{report ? callOf(report.job) : jid}</a>
    </>
  )
  return (
    <>
      <Heading
        title={`Report of ${isMasters ? 'the master' : minion}`}
        trail={trail}
        about={report && <AboutReport report={report} />}
      >
        {report && !isMasters && (
          <a class="button" href={to.minion(minion)}>
            Open the minion
          </a>
        )}
      </Heading>
      {report === undefined ? (
        <Unloaded error={error} />
      ) : report.states?.length ? (
        <StateRun states={report.states} query={query} />
      ) : (
        <Panel title="Result">
          {report.states ? <Notice title="No states ran" /> : <Result value={report.value} />}
        </Panel>
      )}
    </>
  )
}

function AboutReport({ report: { job, status, retcode, finishedAt, commits, states = [] } }: { report: Report }) {
  const wouldChange = status === 'succeeded' && states.some((state) => fateOf(state) === 'would change')
  return (
    <>
      <Badge word={wouldChange ? 'would change' : status} />
      {job.dryRun && <span class="tag">Dry run</span>}
      {retcode ? <span>return code {retcode}</span> : null}
      {finishedAt !== null && <Ago time={finishedAt} />}
      <Commits commits={commits} />
    </>
  )
}

function StateRun({ states, query }: { states: readonly ReportState[]; query: Route['query'] }) {
  const run = useMemo(() => analyse(states), [states])
  const { find = '' } = query
  const show = chosen(SHOWS, query.show) ?? 'all'
  const places = useMemo(() => {
    const wanted = find.trim().toLowerCase()
    const isShown = (state: ReportState) =>
      (show === 'all' || isEventful(state)) &&
      [state.id, state.name, state.function, state.sls].some((text) => text?.toLowerCase().includes(wanted))
    return states.flatMap((state, place) => (isShown(state) ? place : []))
  }, [states, show, find])
  const asked = Number.parseInt(query.state ?? '', 10)
  const selected = asked in states ? asked : ((find ? places[0] : undefined) ?? run.firstFailure ?? run.slowest)
  const select = (place: number) =>
    amend({ state: String(place), ...(places.includes(place) ? {} : { show: undefined, find: undefined }) })

  // On a narrow screen, the details are far below.
  const reveal = (place: number) => {
    select(place)
    document.querySelector('.detail > header')?.scrollIntoView({ block: 'nearest' })
  }

  return (
    <>
      <Highlights run={run} onSelect={reveal} />
      <div class="columns report">
        <section class="panel" aria-label="Timeline">
          <div class="toolbar">
            <Search label="Find a state" value={find} onInput={(value) => amend({ find: value })} />
            <Choice label="Show" options={SHOWS} value={show} onChange={(value) => amend({ show: value })} />
          </div>
          {places.length > 0 ? (
            <Timeline run={run} places={places} selected={selected} onSelect={select} />
          ) : (
            <Notice title={find ? 'No state matches' : 'Nothing changed or failed'} />
          )}
        </section>
        <Detail run={run} place={selected} onSelect={select} />
      </div>
    </>
  )
}

interface RunProps {
  run: Analysis
  onSelect: (place: number) => void
}

function Highlights({ run: { states, totalMs, slowest, firstFailure }, onSelect }: RunProps) {
  const slow = states[slowest] as ReportState
  const failure = firstFailure === undefined ? undefined : states[firstFailure]
  const fates = useMemo(() => states.map(fateOf), [states])
  return (
    <div class="highlights">
      {failure && (
        <button type="button" class="panel failed" onClick={() => onSelect(firstFailure ?? 0)}>
          <span class="label">First failure</span>
          <strong>
            <Ends text={failure.id} />
          </strong>
          <span class="clipped muted">{reasonOf(failure)}</span>
        </button>
      )}
      <button type="button" class="panel warning" onClick={() => onSelect(slowest)}>
        <span class="label">Slowest state</span>
        <strong>
          <Ends text={slow.id} />
        </strong>
        <span class="muted">
          {duration(slow.durationMs)}
          {totalMs > 0 && `, ${percent(slow.durationMs / totalMs)} of the run`}
        </span>
      </button>
      <div class="panel">
        <span class="label">The run</span>
        <strong>{`${counted(states.length, 'state')} in ${duration(totalMs)}`}</strong>
        <Counts tally={FATES.map((fate) => [fate, fates.filter((other) => other === fate).length])} />
      </div>
    </div>
  )
}

function Detail({ run, place, onSelect }: RunProps & { place: number }) {
  const state = run.states[place] as ReportState
  const after = run.edges.flatMap(({ kind, from, to }) => (to === place ? { kind, place: from } : []))
  const before = run.edges.flatMap(({ kind, from, to }) => (from === place ? { kind, place: to } : []))
  // The button that is pressed goes with the state that it was under, so the panel takes the focus.
  const follow = (next: number) => {
    document.activeElement?.closest<HTMLElement>('.detail')?.focus({ preventScroll: true })
    onSelect(next)
  }
  return (
    <section class="panel detail" aria-label="Selected state" tabIndex={-1}>
      <header>
        <h2>{state.id}</h2>
        <Badge word={fateOf(state)} />
      </header>
      <dl class="facts">
        <dt>Function</dt>
        <dd>{state.function}</dd>
        <dt>Name</dt>
        <dd>{state.name}</dd>
        <dt>SLS</dt>
        <dd>{state.sls ?? 'none'}</dd>
        <dt>Took</dt>
        <dd>{`${duration(state.durationMs)}, from ${duration(state.startMs)}`}</dd>
      </dl>
      <div key={place} class="stack">
        <Account state={state} />
        <Related title="Its requisites" related={after} run={run} onSelect={follow} />
        <Related title="A requisite of" related={before} run={run} onSelect={follow} />
      </div>
    </section>
  )
}

interface RelatedProps extends RunProps {
  title: string
  related: readonly { readonly kind: string; readonly place: number }[]
}

function Related({ title, related, run, onSelect }: RelatedProps) {
  const [shown, more] = useSome(related, 10)
  if (related.length === 0) return null
  return (
    <div>
      <h3 class="label">{title}</h3>
      <ul class="related" aria-label={title}>
        {shown.map(({ kind, place }) => {
          const state = run.states[place] as ReportState
          return (
            <li key={`${kind} ${place}`}>
              <Mark tone={toneOf(fateOf(state))} />
              <button type="button" class="link" title={fateOf(state)} onClick={() => onSelect(place)}>
                {state.id}
              </button>
              <code class="muted">{kind}</code>
            </li>
          )
        })}
      </ul>
      {more}
    </div>
  )
}

import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { JobSummary, Progress } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { post } from '../api/client.ts'
import { callOf, isDryRun, joinWords, withoutDryRun, wordsOf } from '../api/command.ts'
import { type Fold, type LiveJob, useLiveJob } from '../api/live-job.ts'
import { Result } from '../report/states.tsx'
import { Confirm } from '../widgets/confirm.tsx'
import { Alert, Unloaded } from '../widgets/notices.tsx'
import { Heading, Panel, useSome } from '../widgets/page.tsx'
import { go, type Typed, to } from '../widgets/routes.ts'
import { Badge, Counts, Shares, type Tally, type Tone, toneOf } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { counted, figure, naturally } from '../widgets/words.ts'

/** What needs looking at comes first. */
const TONE_ORDER: readonly Tone[] = ['failed', 'warning', 'changed', 'away', 'good']
const OPEN = { running: 'running', queued: 'queued', held: 'waiting their turn', absent: 'not connected' } as const
const RUNNING_SHOWN = 8
const OUTPUT_SHOWN = 20_000

export function JobView({ jid, typed, mayRun }: { jid: string; typed?: Typed; mayRun: boolean }) {
  const { data: live, error } = useLiveJob(jid)
  const trail = <a href={to.jobs()}>Jobs</a>
  if (live === undefined)
    return (
      <>
        <Heading title={`Job ${jid}`} trail={trail} />
        <Unloaded error={error} />
      </>
    )
  const { job, ended, progress, output } = live
  // The form sends jobs only to minions.
  const mayRepeat = mayRun && ended && job.targetType !== 'master'
  const again = typed ?? { words: joinWords(isDryRun(job) ? withoutDryRun(wordsOf(job)) : wordsOf(job)), batch: '' }
  const form = to.run({ tgt: job.target, type: job.targetType, fun: job.fun })
  return (
    <>
      <Heading title={callOf(job)} trail={trail} about={<AboutJob job={job} />}>
        {mayRun && !ended && <Cancel jid={jid} />}
        {mayRepeat && (
          <button type="button" class={isDryRun(job) ? 'primary' : undefined} onClick={() => go(form, again)}>
            {isDryRun(job) ? 'Go on to apply' : 'Run again'}
          </button>
        )}
      </Heading>
      <JobProgress live={live} />
      {!ended && progress && progress.slowest.length > 0 && <Running slowest={progress.slowest} />}
      {!ended && output.length > 0 && <Output output={output} />}
      <Folds job={job} folds={live.folds} again={mayRepeat ? again : undefined} />
      {ended && output.length > 0 && <Output output={output} />}
    </>
  )
}

function AboutJob({ job }: { job: JobSummary }) {
  return (
    <>
      {isDryRun(job) && <span class="tag">Dry run</span>}
      <span class="clipped">
        on <code>{job.target}</code>
      </span>
      <span>
        by <bdi>{job.user}</bdi>
      </span>
      <Ago time={job.createdAt} />
      <code>{job.jid}</code>
    </>
  )
}

function Cancel({ jid }: { jid: string }) {
  const [isAsking, setAsking] = useState(false)
  const { error, run } = useAction()
  return (
    <>
      {error && <Alert>{error.message}</Alert>}
      <button type="button" onClick={() => setAsking(true)}>
        Cancel the job
      </button>
      {isAsking && (
        <Confirm
          question="Cancel this job?"
          verb="Cancel the job"
          onAnswer={(yes) => {
            setAsking(false)
            if (yes) void run(() => post(`v1/jobs/${jid}/cancel`))
          }}
        >
          <p>Minions that have not started it never will. Those that have are stopped, and nothing is undone.</p>
        </Confirm>
      )}
    </>
  )
}

function inOrder(folds: LiveJob['folds']): Fold[] {
  const rank = ({ verdict }: Fold) => TONE_ORDER.indexOf(toneOf(verdict))
  return [...folds.values()].sort((a, b) => rank(a) - rank(b) || b.minions.length - a.minions.length)
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((a, b) => a + b, 0)
}

function JobProgress({ live: { job, folds, progress, ended } }: { live: LiveJob }) {
  const closed = new Map<string, number>()
  for (const { verdict, minions } of inOrder(folds)) closed.set(verdict, (closed.get(verdict) ?? 0) + minions.length)
  const [total, done] = [sum(Object.values(job.counts)), sum(closed.values())]
  // There is no word of progress for a user who may see only some of the job's minions.
  const open: Tally = progress
    ? (Object.keys(OPEN) as (keyof typeof OPEN)[]).map((name) => [OPEN[name], progress.counts[name] ?? 0])
    : [['to come', total - done]]
  const tally = ended ? [...closed] : [...closed, ...open]
  return (
    <section class="panel progress" aria-label="Progress">
      <header>
        <h2 aria-live={ended ? 'polite' : 'off'}>
          {`Ended on ${ended ? '' : `${figure(done)} of `}${counted(total, 'minion')}`}
        </h2>
        <Counts tally={tally} />
      </header>
      <Shares tally={tally} />
    </section>
  )
}

function Running({ slowest }: { slowest: Progress['slowest'] }) {
  return (
    <Panel title="Running longest">
      <ul class="running-list">
        {slowest.slice(0, RUNNING_SHOWN).map(({ minion, forMs, state }) => (
          <li key={minion}>
            <bdi class="clipped">{minion}</bdi>
            {state ? <progress aria-label="States done" max={state.total} value={state.index} /> : <span />}
            <span class="clipped muted">{state && `${state.index + 1} of ${state.total}: ${state.id}`}</span>
            <span class="end muted">{`${Math.floor(forMs / 1000)} s`}</span>
          </li>
        ))}
      </ul>
    </Panel>
  )
}

/** It keeps to the end, unless the reader has scrolled up. */
function Output({ output }: { output: LiveJob['output'] }) {
  const log = useRef<HTMLDivElement>(null)
  const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = log.current ?? {}
  const isAtEnd = scrollHeight - scrollTop - clientHeight < 24
  useLayoutEffect(() => {
    if (isAtEnd) log.current?.scrollTo(0, log.current.scrollHeight)
  })
  return (
    <Panel title="Output">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it */}
      <div ref={log} class="output" role="log" aria-live="off" tabIndex={0}>
        {output.map(({ minion, text }, index) => (
          <div key={index}>
            <bdi class="clipped">{minion}</bdi>
            <span class="text">{text.slice(-OUTPUT_SHOWN)}</span>
          </div>
        ))}
      </div>
    </Panel>
  )
}

interface FoldsProps {
  job: JobSummary
  folds: LiveJob['folds']
  /** The arguments for sending the job again, if that is on offer. */
  again: Typed | undefined
}

function Folds({ job, folds, again }: FoldsProps) {
  const [shown, more] = useSome(
    useMemo(() => inOrder(folds), [folds]),
    20,
    50,
  )
  return (
    <>
      {shown.map((fold) => (
        <FoldPanel key={fold.group} job={job} fold={fold} again={again} />
      ))}
      {more}
    </>
  )
}

function FoldPanel({ job, fold, again }: Omit<FoldsProps, 'folds'> & { fold: Fold }) {
  const { verdict, states, value } = fold
  const minions = useMemo(() => fold.minions.toSorted(naturally), [fold.minions])
  const [shown, more] = useSome(minions, 10, 200)
  const title = `${figure(minions.length)} ${verdict}`
  const form = ['failed', 'interrupted', 'expired', 'cancelled'].includes(verdict) && to.runOn(minions, job.fun)
  return (
    <section class={`panel fold ${toneOf(verdict)}`} aria-label={title}>
      <header>
        <h2>
          <Badge word={verdict}>{title}</Badge>
        </h2>
        <ul class="chips">
          {shown.map((id) => (
            <li key={id}>
              <a href={to.report(job.jid, id)}>{id}</a>
            </li>
          ))}
          {more && <li class="plain">{more}</li>}
        </ul>
        {again && form && (
          <button type="button" class="link" onClick={() => go(form, again)}>
            Try again on {minions.length === 1 ? 'it' : 'these'}
          </button>
        )}
      </header>
      <Result states={states} value={value} />
    </section>
  )
}

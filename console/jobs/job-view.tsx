import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { JobSummary, Progress } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { post } from '../api/client.ts'
import { callOf } from '../api/command.ts'
import { type Fold, type LiveJob, useLiveJob } from '../api/live-job.ts'
import { Result } from '../report/states.tsx'
import { Confirm } from '../widgets/confirm.tsx'
import { Commits, MinionChips } from '../widgets/names.tsx'
import { Alert, Unloaded } from '../widgets/notices.tsx'
import { Heading, Panel, useSome } from '../widgets/page.tsx'
import { backTo, go, to } from '../widgets/routes.ts'
import { Badge, Counts, Shares, type Tally, type Tone, toneOf } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { counted, duration, figure, naturally } from '../widgets/words.ts'
import { Cause, rolloutInWords } from './job-facts.tsx'
import { Children } from './job-tree.tsx'

/** What needs looking at comes first. */
const TONE_ORDER: readonly Tone[] = ['failed', 'warning', 'changed', 'away', 'good']
const OPEN = { running: 'running', queued: 'queued', held: 'waiting their turn', absent: 'not connected' } as const
const RUNNING_SHOWN = 8
const OUTPUT_SHOWN = 20_000

export function JobView({ jid, mayRun }: { jid: string; mayRun: boolean }) {
  const { data: live, error } = useLiveJob(jid)
  const trail = <a href={backTo.jobs()}>Jobs</a>
  if (live === undefined)
    return (
      <>
        <Heading title={`Job ${jid}`} trail={trail} />
        <Unloaded error={error} />
      </>
    )
  const { job, ended, progress, output, folds, stop } = live
  const mayAct = mayRun && error === undefined
  const mayRepeat = mayAct && ended && job.repeatable
  const isOnMaster = job.targetType === 'master'
  return (
    <>
      <Heading title={callOf(job)} tabTitle={job.fun} trail={trail} about={<AboutJob job={job} folds={folds} />}>
        {mayAct && !ended && <Cancel jid={jid} />}
        {mayRepeat && (
          <button type="button" class={job.dryRun ? 'primary' : undefined} onClick={() => go(to.run({ from: jid }))}>
            {job.dryRun ? 'Go on to apply' : 'Run again'}
          </button>
        )}
      </Heading>
      {stop && <Alert>{`The rollout stopped: ${stop.reason}`}</Alert>}
      <JobProgress live={live} />
      {(isOnMaster || job.rollout?.check) && <Children job={job} ended={ended} />}
      {!ended && !error && !isOnMaster && progress && progress.slowest.length > 0 && (
        <Running slowest={progress.slowest} />
      )}
      {!ended && output.length > 0 && <Output output={output} />}
      <Folds job={job} folds={folds} mayRepeat={mayRepeat} />
      {ended && output.length > 0 && <Output output={output} />}
    </>
  )
}

function AboutJob({ job, folds }: Pick<LiveJob, 'job' | 'folds'>) {
  return (
    <>
      {job.dryRun && <span class="tag">Dry run</span>}
      <span class="clipped">on {job.targetType === 'master' ? 'the master' : <code>{job.target}</code>}</span>
      {job.rollout && <span>{rolloutInWords(job.rollout)}</span>}
      <span>
        by <bdi>{job.user}</bdi>
      </span>
      <Cause job={job} />
      <Ago time={job.createdAt} />
      <Commits commits={[...folds.values()].flatMap(({ commits = [] }) => commits)} />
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
          {job.targetType === 'master'
            ? `${ended ? 'Ended' : 'Under way'} on the master`
            : ended
              ? `Ended on ${counted(total, 'minion')}`
              : `Open: ${figure(done)} of ${counted(total, 'minion')} done`}
        </h2>
        <Counts tally={tally} />
      </header>
      <Shares tally={tally} />
      {!ended && job.ttlMs !== undefined && Boolean(progress?.counts.absent) && (
        <p class="hint">
          A minion that is not connected still runs it if it returns within {duration(job.ttlMs)} of{' '}
          {job.rollout ? 'its turn' : 'the sending'}, unless the job is cancelled.
        </p>
      )}
    </section>
  )
}

function Running({ slowest }: { slowest: Progress['slowest'] }) {
  return (
    <Panel title="Running longest">
      <ul class="running-list">
        {slowest.slice(0, RUNNING_SHOWN).map(({ minion, forMs, atLeast, state }) => (
          <li key={minion}>
            <bdi class="clipped">{minion}</bdi>
            {state ? <progress aria-label="States done" max={state.total} value={state.index} /> : <span />}
            <span class="clipped muted">{state && `${state.index + 1} of ${state.total}: ${state.id}`}</span>
            <span class="end muted">{`${atLeast ? '≥ ' : ''}${Math.floor(forMs / 1000)} s`}</span>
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
  mayRepeat: boolean
}

function Folds({ job, folds, mayRepeat }: FoldsProps) {
  const [shown, more] = useSome(
    useMemo(() => inOrder(folds), [folds]),
    20,
    50,
  )
  return (
    <>
      {shown.map((fold) => (
        <FoldPanel key={fold.group} job={job} fold={fold} mayRepeat={mayRepeat} />
      ))}
      {more}
    </>
  )
}

function FoldPanel({ job, fold, mayRepeat }: Omit<FoldsProps, 'folds'> & { fold: Fold }) {
  const { verdict, states, value } = fold
  const minions = useMemo(() => fold.minions.toSorted(naturally), [fold.minions])
  const isOnMaster = job.targetType === 'master'
  const title = isOnMaster ? `The result: ${verdict}` : `${figure(minions.length)} ${verdict}`
  const form =
    ['failed', 'interrupted', 'expired', 'cancelled'].includes(verdict) && to.runOn(minions, { from: job.jid })
  return (
    <section class={`panel fold ${toneOf(verdict)}`} aria-label={title}>
      <header>
        <h2>
          <Badge word={verdict}>{title}</Badge>
        </h2>
        {isOnMaster ? (
          states && <a href={to.report(job.jid, minions[0] ?? '')}>Open the timeline</a>
        ) : (
          <MinionChips ids={minions} hrefOf={(id) => to.report(job.jid, id)} />
        )}
        <Commits commits={fold.commits} />
        {mayRepeat && form && (
          <button type="button" class="link" onClick={() => go(form)}>
            Try again on {minions.length === 1 ? 'it' : 'these'}
          </button>
        )}
      </header>
      <Result states={states} value={value} />
    </section>
  )
}

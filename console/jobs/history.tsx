import type { JobPage, JobSummary } from '../../master/api/shapes.ts'
import { queryString } from '../api/client.ts'
import { callOf } from '../api/command.ts'
import { usePolled } from '../api/polling.ts'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { Heading, Panel } from '../widgets/page.tsx'
import { type Route, to } from '../widgets/routes.ts'
import { Badge, Counts } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'

const EVERY_MS = 4000
/** What needs looking at comes first. */
const STATUS_ORDER = ['failed', 'interrupted', 'expired', 'cancelled', 'running', 'queued', 'succeeded'] as const

export function HistoryView({ query: { minion, before } }: { query: Route['query'] }) {
  const { data, error } = usePolled<JobPage>(`v1/jobs${queryString({ minion, before })}`, EVERY_MS)
  return (
    <>
      <Heading
        title={minion ? `Jobs of ${minion}` : 'Jobs'}
        trail={minion && <a href={to.minion(minion)}>{minion}</a>}
        about="Newest first"
      />
      <section class="panel" aria-label="Jobs">
        {data ? <JobTable page={data} minion={minion} /> : <Unloaded error={error} />}
      </section>
      <nav class="actions" aria-label="Pages">
        {before && (
          <a class="button" href={to.jobs({ minion })}>
            Newest
          </a>
        )}
        {data?.next && (
          <a class="button" href={to.jobs({ minion, before: data.next })}>
            Older
          </a>
        )}
      </nav>
    </>
  )
}

export function RecentJobs({ title, minion, limit }: { title: string; minion?: string; limit: number }) {
  const { data, error } = usePolled<JobPage>(`v1/jobs${queryString({ minion, limit })}`, EVERY_MS)
  return (
    <Panel title={title} aside={<a href={to.jobs({ minion })}>All jobs</a>}>
      {data ? <JobTable page={data} minion={minion} /> : <Unloaded error={error} />}
    </Panel>
  )
}

/** With `minion`, each job leads to that minion's report. */
function JobTable({ page: { jobs, next }, minion }: { page: JobPage; minion: string | undefined }) {
  if (jobs.length === 0)
    return (
      <Notice title={next ? 'None of the latest jobs is yours to see' : 'No jobs yet'}>
        Jobs appear here as they are sent, if your permissions cover them.
      </Notice>
    )
  return (
    <table class="jobs stacking">
      <thead>
        <tr>
          <th class="call">Job</th>
          {!minion && <th>Target</th>}
          <th class={minion ? undefined : 'call'}>Result</th>
          <th class="brief">By</th>
          <th class="brief end">Sent</th>
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <tr key={job.jid}>
            <th scope="row" class="clipped">
              <a href={minion ? to.report(job.jid, minion) : to.job(job.jid)}>
                <code>{callOf(job)}</code>
              </a>
            </th>
            {!minion && (
              <td class="clipped">
                <code>{job.target}</code>
              </td>
            )}
            <td>{minion ? <Badge word={Object.keys(job.counts).join()} /> : <JobCounts job={job} />}</td>
            <td class="clipped muted">{job.user}</td>
            <td class="end muted">
              <Ago time={job.createdAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}

function JobCounts({ job }: { job: JobSummary }) {
  return <Counts tally={STATUS_ORDER.map((status) => [status, job.counts[status] ?? 0])} />
}

import type { JobPage } from '../../master/api/shapes.ts'
import { type Query, queryString } from '../api/client.ts'
import { callOf } from '../api/command.ts'
import { usePolled, useSettled } from '../api/polling.ts'
import { Field, Select } from '../widgets/fields.tsx'
import { Commits } from '../widgets/names.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Heading, Panel } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { Badge } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { JobCounts, STATUS_ORDER, tallyOf } from './job-facts.tsx'

const EVERY_MS = 4000
const FILTERS = ['minion', 'fun', 'status', 'user', 'since', 'until'] as const
const STATUSES = { '': 'Any', ...Object.fromEntries(STATUS_ORDER.map((status) => [status, status])) }
const ORCHESTRATIONS = 'runner.state.orch*,runner.state.sls'
const AGES = ['15m', '1h', '24h', '7d']

/** A date is in the reader's time zone, which need not be the master's. An age is left for the master to count. */
function momentOf(written: string | undefined): string | undefined {
  const isDate = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?$/.test(written ?? '')
  const time = isDate ? Date.parse(`${written}${written?.length === 10 ? 'T00:00' : ''}`.replace(' ', 'T')) : Number.NaN
  return Number.isNaN(time) ? written : String(time)
}

export function HistoryView({ query }: { query: Route['query'] }) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query[name]?.trim()]))
  const { minion, since, until } = filters
  const { before } = query
  const wanted = `v1/jobs${queryString({ ...filters, since: momentOf(since), until: momentOf(until), before })}`
  const asked = useSettled(wanted)
  const { data, error } = usePolled<JobPage>(asked, EVERY_MS)
  const page = asked === wanted ? data : undefined
  const isFiltered = Object.values(filters).some(Boolean)
  const bound = (name: (typeof FILTERS)[number]) => ({
    value: query[name] ?? '',
    onInput: (value: string) => amend({ [name]: value, before: undefined }),
  })
  return (
    <>
      <Heading title={minion ? `Jobs of ${minion}` : 'Jobs'} about="Newest first">
        <a class="button" href={to.jobs({ fun: ORCHESTRATIONS })}>
          Orchestrations
        </a>
        <PageLink name="Clear the filters" query={isFiltered ? {} : undefined} />
      </Heading>
      <search class="panel field-row" aria-label="Filters">
        <Field label="Minion" placeholder="web1" {...bound('minion')} />
        <Field label="Function" placeholder="state.*" {...bound('fun')} />
        <Select label="Status" options={STATUSES} {...bound('status')} />
        <Field label="User" placeholder="alice" {...bound('user')} />
        <Field label="Since" placeholder="2h, or a date" suggestions={AGES} {...bound('since')} />
        <Field label="Until" placeholder="2027-01-02 03:04" {...bound('until')} />
      </search>
      <section class="panel" aria-label="Jobs">
        {page ? (
          <JobTable page={page} minion={minion} isFiltered={isFiltered} />
        ) : error?.status === 400 ? (
          <Alert>{error.message}</Alert>
        ) : (
          <Unloaded error={error} />
        )}
      </section>
      <nav class="actions" aria-label="Pages">
        <PageLink name="Newest" query={before ? filters : undefined} />
        <PageLink name="Older" query={page?.next ? { ...filters, before: page.next } : undefined} />
      </nav>
    </>
  )
}

/** With nowhere to lead, it stays on the page, and so keeps the focus. */
function PageLink({ name, query }: { name: string; query: Query | undefined }) {
  return (
    <a
      class="button"
      href={query ? to.jobs(query) : location.hash}
      aria-disabled={query === undefined}
      onClick={(event) => query ?? event.preventDefault()}
    >
      {name}
    </a>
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
function JobTable({ page: { jobs }, minion, isFiltered }: { page: JobPage; minion?: string; isFiltered?: boolean }) {
  if (jobs.length === 0)
    return isFiltered ? (
      <Notice title="No job matches">The whole history was searched, as far as your permissions cover it.</Notice>
    ) : (
      <Notice title="No jobs to show">Jobs appear here as they are sent, if your permissions cover them.</Notice>
    )
  const hasCommits = jobs.some(({ commits }) => commits)
  return (
    <table class="jobs stacking">
      <thead>
        <tr>
          <th class="call">Job</th>
          {!minion && <th>Target</th>}
          <th class={minion ? undefined : 'result'}>Result</th>
          {hasCommits && <th class="brief">Commit</th>}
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
              <td class="clipped">{job.targetType === 'master' ? 'the master' : <code>{job.target}</code>}</td>
            )}
            <td>
              {minion ? (
                <Badge word={tallyOf(job).find(([, count]) => count > 0)?.[0] ?? ''} />
              ) : (
                <JobCounts job={job} />
              )}
            </td>
            {hasCommits && (
              <td>
                <Commits commits={job.commits} />
              </td>
            )}
            <td class="clipped muted">{job.reaction ? 'the reactor' : job.schedule ? 'the schedule' : job.user}</td>
            <td class="end muted">
              <Ago time={job.createdAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}

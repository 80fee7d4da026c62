import { useState } from 'preact/hooks'
import type { EventDetail, Reaction, ReactionList } from '../../master/api/shapes.ts'
import { get, queryString } from '../api/client.ts'
import { usePolled, useSettled } from '../api/polling.ts'
import { JobBranches } from '../jobs/job-tree.tsx'
import { Data, Text } from '../widgets/data.tsx'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search } from '../widgets/page.tsx'
import { amend, type Route } from '../widgets/routes.ts'
import { Badge } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { counted } from '../widgets/words.ts'

const EVERY_MS = 5000
const SHOWS = { all: 'All', failed: 'Failed' }

export function ReactorView({ query }: { query: Route['query'] }) {
  const { tag = '' } = query
  const show = chosen(SHOWS, query.show) ?? 'all'
  const wildcard = /^$|[*?[]/.test(tag.trim()) ? tag.trim() : `*${tag.trim()}*`
  const path = `v1/reactions${queryString({ tag: wildcard, failed: show === 'failed' ? 'true' : undefined })}`
  const { data, error } = usePolled<ReactionList>(useSettled(path), EVERY_MS)
  return (
    <>
      <Heading
        title="Reactor"
        about="The latest reactions, each with the event that set it off and the jobs that it sent."
      />
      <section class="panel" aria-label="Reactions">
        <div class="toolbar">
          <Search label="Filter by tag" value={tag} onInput={(value) => amend({ tag: value })} />
          <Choice label="Show" options={SHOWS} value={show} onChange={(value) => amend({ show: value })} />
        </div>
        {data === undefined && <Unloaded error={error} />}
        {data?.reactions.length === 0 && (
          <Notice title={tag || show === 'failed' ? 'No reaction matches' : 'No reactions yet'}>
            Rules are set by <code>reactor</code> on the master.
          </Notice>
        )}
        <div class="states">
          {data?.reactions.map((reaction) => (
            <Entry key={JSON.stringify([reaction.event, reaction.rule, reaction.file])} {...reaction} />
          ))}
        </div>
      </section>
    </>
  )
}

function verdictOf({ jobs, errors, hiddenJobs }: Reaction): string {
  const has = (...statuses: string[]) => jobs.some(({ counts }) => statuses.some((status) => status in counts))
  if (errors.length > 0 || has('failed', 'interrupted', 'expired')) return 'failed'
  if (has('running', 'queued')) return 'running'
  return has('cancelled') ? 'cancelled' : hiddenJobs > 0 ? 'sent' : 'succeeded'
}

function Entry(reaction: Reaction) {
  const { event, tag, rule, file, jobs, hiddenJobs, errors } = reaction
  const [isOpen, setOpen] = useState(false)
  return (
    <article aria-label={tag}>
      <h3>
        <Badge word={verdictOf(reaction)}>
          <bdi>{tag}</bdi>
        </Badge>
        <span class="fate">
          {/* An event's id is the time in microseconds. */}
          {verdictOf(reaction)}, <Ago time={event / 1000} />
        </span>
      </h3>
      <p class="muted">
        <code>{file}</code>, by the rule <code>{rule}</code>
      </p>
      {errors.map((reason) => (
        <div key={reason} class="alert">
          <Text text={reason} />
        </div>
      ))}
      <JobBranches nodes={jobs.map((job) => ({ job, children: [] }))} />
      {hiddenJobs > 0 && <p class="hint">It sent {counted(hiddenJobs, 'job')} that you may not see.</p>}
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>The event</summary>
        {isOpen && <EventData id={event} />}
      </details>
    </article>
  )
}

/** An event never changes. */
async function loadOnce(path: string, signal: AbortSignal, known: EventDetail | undefined): Promise<EventDetail> {
  return known ?? get(path, signal)
}

function EventData({ id }: { id: number }) {
  const { data: event, error } = usePolled(`v1/events/${id}`, EVERY_MS, loadOnce)
  if (event === undefined) return <Unloaded error={error} />
  return (
    <div class="well">
      <Data value={event.data} />
    </div>
  )
}

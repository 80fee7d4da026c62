import type { Json, MinionDetail } from '../../master/api/shapes.ts'
import { usePolled } from '../api/polling.ts'
import { RecentJobs } from '../jobs/history.tsx'
import { isEventful } from '../report/analysis.ts'
import { useReport } from '../report/report-view.tsx'
import { Result } from '../report/states.tsx'
import { Fields } from '../widgets/data.tsx'
import { Commits } from '../widgets/names.tsx'
import { Notice, Unloaded, Withheld } from '../widgets/notices.tsx'
import { Heading, Panel, Search } from '../widgets/page.tsx'
import { amend, backTo, type Route, to } from '../widgets/routes.ts'
import { highstateInWords, standingOf, verdictOf } from '../widgets/standing.ts'
import { Badge } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { naturally } from '../widgets/words.ts'

const EVERY_MS = 3000
const HEADLINE_GRAINS = ['osfinger', 'kernelrelease', 'cpuarch']

export function MinionView({ id, query, mayRun }: { id: string; query: Route['query']; mayRun: boolean }) {
  const { data: minion, error, isCurrent } = usePolled<MinionDetail>(`v1/minions/${encodeURIComponent(id)}`, EVERY_MS)
  return (
    <>
      <Heading title={id} trail={<a href={backTo.fleet()}>Fleet</a>} about={minion && <About minion={minion} />}>
        {isCurrent && mayRun && (
          <a class="button primary" href={to.runOn([id])}>
            Run a job
          </a>
        )}
      </Heading>
      {minion ? (
        <div class="columns">
          <div class="stack">
            <LastHighstate {...minion} />
            <RecentJobs title="History" minion={id} limit={10} />
          </div>
          {minion.grainsHidden ? (
            <Panel title="Grains">
              <Withheld takes="grains.items" />
            </Panel>
          ) : (
            <Grains grains={minion.grains} filter={query.grain ?? ''} />
          )}
        </div>
      ) : (
        <Unloaded error={error} />
      )}
    </>
  )
}

function About({ minion }: { minion: MinionDetail }) {
  const { connected, seenAt, grains } = minion
  const standing = standingOf(minion)
  return (
    <>
      <Badge word={standing} />
      {connected ? (
        standing !== 'connected' && <span>Connected</span>
      ) : (
        <span>
          {seenAt === undefined ? (
            'Never connected'
          ) : (
            <>
              Last seen <Ago time={seenAt} />
            </>
          )}
        </span>
      )}
      {minion.kind === 'salt' && <span class="tag">Salt minion</span>}
      {HEADLINE_GRAINS.map((name) => typeof grains[name] === 'string' && <bdi key={name}>{grains[name]}</bdi>)}
    </>
  )
}

function LastHighstate({ id, highstate, highstateHidden }: MinionDetail) {
  const { data: report, error } = useReport(highstate?.jid, id)
  if (highstateHidden)
    return (
      <Panel title="Last highstate">
        <Withheld takes="state.apply" />
      </Panel>
    )
  if (highstate === undefined)
    return (
      <Panel title="Last highstate">
        <Notice title="No highstate yet">
          Its report appears here after <code>state.apply</code>, real or dry, with no other environment, pillar or
          exclusion.
        </Notice>
      </Panel>
    )
  return (
    <Panel title="Last highstate" aside={report && <a href={to.report(highstate.jid, id)}>Open the timeline</a>}>
      <p class="about">
        <Badge word={verdictOf(highstate)}>{highstateInWords(highstate)}</Badge>
        <Ago time={highstate.finishedAt} />
        <Commits commits={report?.commits} />
      </p>
      {report ? (
        <Result key={report.job.jid} states={report.states?.filter(isEventful)} value={report.value} first={3} />
      ) : error?.status === 404 ? (
        <Withheld takes="@jobs" />
      ) : (
        <Unloaded error={error} />
      )}
    </Panel>
  )
}

function Grains({ grains, filter }: { grains: MinionDetail['grains']; filter: string }) {
  const wanted = filter.trim().toLowerCase()
  const matches = (entry: [string, Json]) => JSON.stringify(entry).toLowerCase().includes(wanted)
  const entries = Object.entries(grains)
    .filter(matches)
    .sort(([a], [b]) => naturally(a, b))
  return (
    <Panel title="Grains" aside={<Search label="Filter grains" value={filter} onInput={(grain) => amend({ grain })} />}>
      {entries.length > 0 ? (
        <div class="grains">
          <Fields entries={entries} />
        </div>
      ) : (
        <Notice title={wanted ? 'No grain matches' : 'It has sent no grains yet'} />
      )}
    </Panel>
  )
}

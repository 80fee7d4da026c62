import { useMemo } from 'preact/hooks'
import type { FleetSummary, MinionSummary } from '../../master/api/shapes.ts'
import { usePolled } from '../api/polling.ts'
import { useMatches } from '../api/targets.ts'
import { RecentJobs } from '../jobs/history.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { STANDINGS, type Standing, standingOf } from '../widgets/standing.ts'
import { Badge, Shares } from '../widgets/status.tsx'
import { counted, figure, naturally } from '../widgets/words.ts'
import { SIZES, sizeFor, Tiles } from './tiles.tsx'

const EVERY_MS = 3000

interface FleetProps {
  query: Route['query']
  mayRun: boolean
  pendingKeys: number
}

export function FleetView({ query, mayRun, pendingKeys }: FleetProps) {
  const { data, error } = usePolled<FleetSummary>('v1/fleet', EVERY_MS)
  const minions = useMemo(() => data?.minions.toSorted((a, b) => naturally(a.id, b.id)), [data])
  if (minions?.length) return <Fleet {...{ minions, query, mayRun }} />
  return (
    <>
      <Heading title="Fleet" />
      {minions ? <NoMinions pendingKeys={pendingKeys} /> : <Unloaded error={error} />}
    </>
  )
}

function NoMinions({ pendingKeys }: { pendingKeys: number }) {
  return (
    <Notice title="No minions yet">
      <p>
        A minion appears here once its key is accepted, if your permissions cover it. Point one at this master, and
        start <code>brine-minion</code>.
      </p>
      {pendingKeys > 0 && (
        <a class="button primary" href={to.keys()}>
          Review {counted(pendingKeys, 'pending key')}
        </a>
      )}
    </Notice>
  )
}

function Fleet({ minions, query, mayRun }: { minions: readonly MinionSummary[] } & Omit<FleetProps, 'pendingKeys'>) {
  const { tgt = '' } = query
  const only = chosen(STANDINGS, query.only)
  const matches = useMatches(tgt, 'compound')
  const matching = useMemo(() => {
    const ids = matches.data && new Set(matches.data.minions)
    return ids ? minions.filter(({ id }) => ids.has(id)) : minions
  }, [minions, matches.data])
  const shown = useMemo(() => (only ? matching.filter((one) => standingOf(one) === only) : matching), [matching, only])
  const size = chosen(SIZES, query.size) ?? sizeFor(shown.length)
  const connected = minions.filter((minion) => minion.connected).length
  const salt = minions.filter(({ kind }) => kind === 'salt').length
  const about = `${counted(minions.length, 'minion')}, ${figure(connected)} connected`
  const narrowed = shown.length < minions.length
  const runHref = only ? to.runOn(shown.map(({ id }) => id)) : to.run({ tgt: tgt.trim() || '*' })

  return (
    <>
      <Heading title="Fleet" about={salt > 0 ? `${about}, ${figure(salt)} on Salt` : about}>
        {mayRun && runHref && shown.length > 0 && (
          <a class="button primary" href={runHref}>
            {narrowed ? `Run a job on ${counted(shown.length, 'minion')}` : 'Run a job'}
          </a>
        )}
      </Heading>
      <Standings minions={matching} only={only} />
      <section class="panel" aria-label="Minions">
        <div class="toolbar">
          <Search
            label="Target expression"
            placeholder="Search by target, such as web* and G@os:Debian"
            value={tgt}
            onInput={(value) => amend({ tgt: value })}
          />
          <span class="muted" role="status">
            {narrowed && `${figure(shown.length)} of ${figure(minions.length)}`}
          </span>
          <Choice label="Size of tiles" options={SIZES} value={size} onChange={(value) => amend({ size: value })} />
        </div>
        {matches.error && !matches.error.isMasterAway && <Alert>{matches.error.message}</Alert>}
        {shown.length > 0 ? <Tiles minions={shown} size={size} /> : <NoMatch tgt={matching.length ? '' : tgt} />}
      </section>
      <RecentJobs title="Recent jobs" limit={5} />
    </>
  )
}

function Standings({ minions, only }: { minions: readonly MinionSummary[]; only: Standing | undefined }) {
  const tally = useMemo(() => {
    const standings = minions.map(standingOf)
    const words = Object.keys(STANDINGS) as Standing[]
    return words.map((word) => [word, standings.filter((standing) => standing === word).length] as const)
  }, [minions])
  return (
    <fieldset class="panel standings" aria-label="Show only">
      {tally.map(([word, count]) => (
        <button
          key={word}
          type="button"
          class={count === 0 ? 'none' : undefined}
          title={STANDINGS[word]}
          aria-pressed={word === only}
          onClick={() => amend({ only: word === only ? undefined : word })}
        >
          <strong>{figure(count)}</strong> <Badge word={word} />
        </button>
      ))}
      <Shares tally={tally} />
    </fieldset>
  )
}

function NoMatch({ tgt }: { tgt: string }) {
  const wider = /^[\w.-]+$/.test(tgt) ? `*${tgt}*` : undefined
  return (
    <Notice title="No minion matches">
      {wider ? (
        <button type="button" onClick={() => amend({ tgt: wider })}>
          Search for <code>{wider}</code>
        </button>
      ) : (
        <button type="button" onClick={() => amend({ tgt: undefined, only: undefined })}>
          Show all
        </button>
      )}
    </Notice>
  )
}

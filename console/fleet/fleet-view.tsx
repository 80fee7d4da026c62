import { useMemo } from 'preact/hooks'
import type { FleetSummary, MinionSummary } from '../../master/api/shapes.ts'
import { usePolled } from '../api/polling.ts'
import { useMatches } from '../api/targets.ts'
import { RecentJobs } from '../jobs/history.tsx'
import { shortCommits } from '../widgets/names.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { STANDINGS, type Standing, standingOf } from '../widgets/standing.ts'
import { Badge, Shares } from '../widgets/status.tsx'
import { counted, figure, naturally } from '../widgets/words.ts'
import { SIZES, sizeFor, Tiles } from './tiles.tsx'

const EVERY_MS = 3000
const KINDS = { '': 'All', brine: 'Brine', salt: 'Salt' }

interface FleetProps {
  query: Route['query']
  mayRun: boolean
  pendingKeys: number
}

export function FleetView({ query, mayRun, pendingKeys }: FleetProps) {
  const { data, error, isCurrent } = usePolled<FleetSummary>('v1/fleet', EVERY_MS)
  const minions = useMemo(() => data?.minions.toSorted((a, b) => naturally(a.id, b.id)), [data])
  if (minions?.length) return <Fleet {...{ minions, query }} mayRun={mayRun && isCurrent} />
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
  const { tgt = '', kind, commit } = query
  const only = chosen(STANDINGS, query.only)
  const matches = useMatches(tgt, 'compound')
  const isRefused = matches.error !== undefined && !matches.error.isMasterAway
  // What is on the page may still be of an earlier search.
  const isSettled = tgt.trim() === '' || matches.isCurrent
  const matching = useMemo(() => {
    const ids = matches.data && new Set(matches.data.minions)
    return minions.filter(
      (one) =>
        (ids?.has(one.id) ?? tgt.trim() === '') &&
        (!kind || one.kind === kind) &&
        (!commit || commitOf(one) === commit),
    )
  }, [minions, matches.data, tgt, kind, commit])
  const shown = useMemo(() => (only ? matching.filter((one) => standingOf(one) === only) : matching), [matching, only])
  const size = chosen(SIZES, query.size) ?? sizeFor(shown.length)
  const connected = minions.filter((minion) => minion.connected).length
  const salt = minions.filter(({ kind }) => kind === 'salt').length
  const about = `${counted(minions.length, 'minion')}, ${figure(connected)} connected`
  const narrowed = shown.length < minions.length
  const runHref = only || kind || commit ? to.runOn(shown.map(({ id }) => id)) : to.run({ tgt: tgt.trim() || '*' })

  return (
    <>
      <Heading title="Fleet" about={salt > 0 ? `${about}, ${figure(salt)} on Salt` : about}>
        {mayRun && isSettled && shown.length > 0 && (
          <a class="button primary" href={runHref}>
            {narrowed ? `Run a job on ${counted(shown.length, 'minion')}` : 'Run a job'}
          </a>
        )}
      </Heading>
      <Standings minions={matching} only={only} isKnown={!isRefused} />
      <section class="panel" aria-label="Minions">
        <div class="toolbar">
          <Search
            label="Target expression"
            placeholder="Search by target, such as web* and G@os:Debian"
            value={tgt}
            onInput={(value) => amend({ tgt: value })}
          />
          <span class="muted" role="status">
            {narrowed && isSettled && `${figure(shown.length)} of ${figure(minions.length)}`}
          </span>
          {(salt > 0 || kind) && (
            <Choice
              label="Kind"
              options={KINDS}
              value={chosen(KINDS, kind) ?? ''}
              onChange={(value) => amend({ kind: value })}
            />
          )}
          <CommitChoice minions={minions} value={commit ?? ''} />
          <Choice label="Size of tiles" options={SIZES} value={size} onChange={(value) => amend({ size: value })} />
        </div>
        {isRefused && <Alert>{matches.error?.message}</Alert>}
        {kind === 'salt' && salt > 0 && (
          <p class="hint">
            These still run salt-minion. <code>brine-run migrate.minions TARGET</code> turns them into Brine minions.
          </p>
        )}
        {shown.length > 0 ? (
          <Tiles minions={shown} size={size} />
        ) : (
          isSettled && <NoMatch tgt={matches.data?.minions.length ? '' : tgt} />
        )}
      </section>
      <RecentJobs title="Recent jobs" limit={5} />
    </>
  )
}

function commitOf({ highstate }: MinionSummary): string {
  return shortCommits(highstate?.commits ?? [])
}

/** The commits of the last highstates, the commonest first. */
function CommitChoice({ minions, value }: { minions: readonly MinionSummary[]; value: string }) {
  const counts = new Map<string, number>(value ? [[value, 0]] : [])
  for (const name of minions.map(commitOf).filter(Boolean)) counts.set(name, (counts.get(name) ?? 0) + 1)
  if (counts.size === 0) return null
  return (
    <select aria-label="Commit" value={value} onChange={({ currentTarget }) => amend({ commit: currentTarget.value })}>
      <option value="">Any commit</option>
      {[...counts]
        .sort(([, a], [, b]) => b - a)
        .map(([name, count]) => (
          <option key={name} value={name}>{`${name} (${figure(count)})`}</option>
        ))}
    </select>
  )
}

function Standings({
  minions,
  only,
  isKnown,
}: {
  minions: readonly MinionSummary[]
  only?: Standing
  isKnown: boolean
}) {
  const tally = useMemo(() => {
    const standings = minions.map(standingOf)
    const hidden = minions.filter(({ highstateHidden }) => highstateHidden).length
    // A count of none would pass for a verdict on minions whose highstates this user may not see.
    const isTold = (word: Standing) =>
      word === 'offline' ||
      word === only ||
      (word === 'connected' ? hidden > 0 : hidden === 0 || hidden < minions.length)
    const words = (Object.keys(STANDINGS) as Standing[]).filter(isTold)
    return words.map((word) => [word, standings.filter((standing) => standing === word).length] as const)
  }, [minions, only])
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
          <strong>{isKnown ? figure(count) : '–'}</strong> <Badge word={word} />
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
        <button
          type="button"
          onClick={() => amend({ tgt: undefined, only: undefined, kind: undefined, commit: undefined })}
        >
          Show all
        </button>
      )}
    </Notice>
  )
}

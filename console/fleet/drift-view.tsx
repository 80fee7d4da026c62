import type { Drift, DriftedState, Run } from '../../master/api/shapes.ts'
import { queryString } from '../api/client.ts'
import { usePolled, useSettled } from '../api/polling.ts'
import { MinionChips } from '../widgets/names.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search, useSome } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { Badge, Counts } from '../widgets/status.tsx'
import { figure, naturally } from '../widgets/words.ts'

const EVERY_MS = 5000
const VERDICTS = { all: 'All', 'would change': 'Would change', changed: 'Changed', failed: 'Failed' }

export function DriftView({ query, mayRun }: { query: Route['query']; mayRun: boolean }) {
  const { tgt = '' } = query
  const only = chosen(VERDICTS, query.only) ?? 'all'
  const wanted = `v1/drift${queryString({ tgt: tgt.trim() })}`
  const asked = useSettled(wanted)
  const { data, error, isCurrent } = usePolled<Drift>(asked, EVERY_MS)
  const states = data?.states.filter(({ verdict }) => only === 'all' || verdict === only) ?? []
  const broken = data && ['all', 'failed'].includes(only) ? data.broken : []
  const [shown, more] = useSome(states, 50, 200)
  const mayAct = mayRun && isCurrent && asked === wanted
  return (
    <>
      <Heading
        title="Drift"
        about="The states that differed from the tree in each minion's last highstate, real or dry."
      />
      <section class="panel" aria-label="Drift">
        <div class="toolbar">
          <Search
            label="Target expression"
            placeholder="Search by target, such as web*"
            value={tgt}
            onInput={(value) => amend({ tgt: value })}
          />
          <Choice label="Show" options={VERDICTS} value={only} onChange={(value) => amend({ only: value })} />
        </div>
        {data ? (
          <Summary {...data} />
        ) : error?.status === 400 ? (
          <Alert>{error.message}</Alert>
        ) : (
          <Unloaded error={error} />
        )}
        {data && states.length + broken.length === 0 && <NoDrift drift={data} />}
        <div class="states">
          {broken.length > 0 && (
            <article aria-label="The tree did not compile">
              <h3>
                <Badge word="failed">The tree did not compile</Badge>
              </h3>
              <Reports runs={broken} />
            </article>
          )}
          {shown.map((state) => (
            <State key={JSON.stringify([state.id, state.function, state.sls, state.verdict])} {...{ state, mayAct }} />
          ))}
        </div>
        {more}
      </section>
    </>
  )
}

function Summary({ states, broken, converged, unreported, hidden }: Drift) {
  const differing = new Set(states.flatMap(({ minions }) => minions.map(({ minion }) => minion))).size
  return (
    <Counts
      tally={[
        ['with differences', differing],
        ['did not compile', broken.length],
        ['converged', converged],
        ['with no highstate', unreported],
        ['that you may not see', hidden],
      ]}
    />
  )
}

function NoDrift({ drift: { states, broken, converged, hidden } }: { drift: Drift }) {
  if (states.length + broken.length > 0) return <Notice title="No state of this kind" />
  if (converged > 0) return <Notice title="No drift in these reports" />
  if (hidden > 0) return <Notice title="You may not see this">Your permissions do not cover these reports.</Notice>
  return (
    <Notice title="No highstate to go by">
      Drift shows after <code>state.apply test=True</code>, which a schedule can repeat.
    </Notice>
  )
}

function State({
  state: { id, function: fun, sls, verdict, minions },
  mayAct,
}: {
  state: DriftedState
  mayAct: boolean
}) {
  return (
    <article aria-label={id}>
      <h3>
        <Badge word={verdict}>
          <bdi>{id}</bdi>
        </Badge>
        <code class="muted">{sls === null ? fun : `${fun}, in ${sls}`}</code>
        <span class="fate">{`${verdict} on ${figure(minions.length)}`}</span>
      </h3>
      <div class="toolbar">
        <Reports runs={minions} find={id} />
        {mayAct && verdict !== 'changed' && (
          <a href={to.runOn(minions.map(({ minion }) => minion))}>
            Run a highstate on {minions.length === 1 ? 'it' : 'these'}
          </a>
        )}
      </div>
    </article>
  )
}

function Reports({ runs, find }: { runs: readonly Run[]; find?: string }) {
  const jids = new Map(runs.map(({ minion, jid }) => [minion, jid]))
  return (
    <MinionChips ids={[...jids.keys()].sort(naturally)} hrefOf={(id) => to.report(jids.get(id) ?? '', id, { find })} />
  )
}

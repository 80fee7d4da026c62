import type { FleetSummary } from '../../master/api/shapes.ts'
import { usePolled } from '../api/polling.ts'
import type { Matches } from '../api/targets.ts'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Panel, useSome } from '../widgets/page.tsx'
import { standingOf } from '../widgets/standing.ts'
import { Badge } from '../widgets/status.tsx'
import { counted, naturally } from '../widgets/words.ts'

const FLEET_EVERY_MS = 10_000

export function Preview({ matches: { data, error }, isBlank }: { matches: Matches; isBlank: boolean }) {
  const count = data && !error && <span role="status">{counted(data.minions.length, 'minion')}</span>
  return (
    <Panel title="The target matches" aside={count}>
      {isBlank ? (
        <Notice title="No target yet">
          Type one, such as <code>*</code>, to see its minions. Nothing is sent to them.
        </Notice>
      ) : error?.status === 400 ? (
        <Alert>{error.message}</Alert>
      ) : data && !error ? (
        <Matched {...data} />
      ) : (
        <Unloaded error={error} />
      )}
    </Panel>
  )
}

function Matched({ minions, unknown }: NonNullable<Matches['data']>) {
  const fleet = usePolled<FleetSummary>('v1/fleet', FLEET_EVERY_MS).data?.minions ?? []
  const standings = new Map(fleet.map((minion) => [minion.id, standingOf(minion)]))
  const offline = minions.filter((id) => standings.get(id) === 'offline').length
  const [shown, more] = useSome(minions.toSorted(naturally), 24)
  return (
    <>
      {unknown.length > 0 && <Alert>{`No accepted key: ${unknown.join(', ')}`}</Alert>}
      {minions.length === 0 && <Notice title="No minion matches" />}
      {offline > 0 && (
        <p class="hint">
          {counted(offline, 'minion')} offline. The job expires for any that does not come back in time.
        </p>
      )}
      <ul class="chips">
        {shown.map((id) => (
          <li key={id} title={standings.get(id)}>
            <Badge word={standings.get(id) ?? ''}>
              <bdi>{id}</bdi>
            </Badge>
          </li>
        ))}
      </ul>
      {more}
    </>
  )
}

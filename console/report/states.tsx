import type { Json, ReportState } from '../../master/api/shapes.ts'
import { Data, Text } from '../widgets/data.tsx'
import { useSome } from '../widgets/page.tsx'
import { Badge, Mark, toneOf } from '../widgets/status.tsx'
import { fateOf } from './analysis.ts'

interface ResultProps {
  states?: readonly ReportState[]
  value?: Json
  /** How many states to show at first. */
  first?: number
}

/** What a minion returned: states, or else any value. Where some failed, only those are shown at first. */
export function Result({ states, value, first = 8 }: ResultProps) {
  const failures = states?.filter((state) => fateOf(state) === 'failed') ?? []
  const others = states?.filter((state) => fateOf(state) !== 'failed') ?? []
  const [shown, more] = useSome([...failures, ...others], Math.min(first, failures.length || first), 100)
  if (states === undefined && value !== undefined)
    return (
      <div class="well">
        <Data value={value} />
      </div>
    )
  if (shown.length === 0) return null
  return (
    <div class="states">
      {shown.map((state) => (
        <article key={state.key}>
          <h3>
            <Mark tone={toneOf(fateOf(state))} />
            <bdi>{state.id}</bdi>
            <code class="muted">{state.function}</code>
            <span class="fate">{fateOf(state)}</span>
          </h3>
          <Account state={state} />
        </article>
      ))}
      {more}
    </div>
  )
}

/** What a state says of itself. */
export function Account({ state: { comment, warnings, changes } }: { state: ReportState }) {
  return (
    <>
      {comment && <Text text={comment} />}
      {warnings.map((warning) => (
        <p key={warning}>
          <Badge word="warning">{`Warning: ${warning}`}</Badge>
        </p>
      ))}
      {changes !== null && (
        <div class="well">
          <Data value={changes} />
        </div>
      )}
    </>
  )
}

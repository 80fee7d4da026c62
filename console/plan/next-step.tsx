import type { Plan, PlanRequest } from '../../master/api/shapes.ts'
import { successors, useServed } from '../api/trees.ts'
import { plannedText } from '../jobs/moved-trees.tsx'
import { Commits } from '../widgets/names.tsx'
import { Warning } from '../widgets/notices.tsx'
import { to } from '../widgets/routes.ts'
import { counted } from '../widgets/words.ts'

/** Where the form for a rollout starts. */
const CAREFUL = { canary: '1', batch: '10%', max_failures: '0' }

/** A rollout applies what the master serves, so it is offered only while that is what was planned. */
export function NextStep({ plan, request, mayRun }: { plan: Plan; request: PlanRequest; mayRun: boolean }) {
  const { from, to: planned } = plan.commits
  const { data: served, isCurrent } = useServed(planned)
  const minions = plan.groups.flatMap(({ kind, minions }) => (kind === 'changed' || kind === 'unknown' ? minions : []))
  if (plan.groups.some(({ kind }) => kind === 'broken'))
    return <Warning>Mend what would not compile, push, and make the plan again.</Warning>
  if (minions.length === 0) return <p class="muted">There is nothing to roll out.</p>
  const isFolder = planned.length === 0 || /^[/.]/.test(request.to)
  const rollOut = mayRun && (
    <a
      class="button primary"
      href={to.runOn(minions, { ...CAREFUL, planned: isFolder ? undefined : plannedText(planned) })}
    >
      Roll out to {counted(minions.length, 'minion')}
    </a>
  )
  if (isFolder)
    return (
      <div class="next-step">
        <p>A rollout applies the deployed trees, so deploy this folder first.</p>
        {rollOut}
      </div>
    )
  if (served === undefined || !isCurrent) return null
  const others = successors(planned, served)
  if (others.length === 0)
    return (
      <div class="next-step">
        <p>The master serves what was planned.</p>
        {rollOut}
      </div>
    )
  const [moved] = successors(from, served)
  if (moved === undefined)
    return (
      <p>
        Merge <bdi class="strong">{request.to}</bdi> to roll it out. This page offers that once the master has fetched
        it.
      </p>
    )
  const before = from.find(({ tree, remote }) => tree === moved.tree && remote === moved.remote)
  return (
    <div class="next-step">
      <p>
        The master serves <Commits commits={others} />, which is neither side of this plan.
      </p>
      <a class="button" href={to.plan({ from: before?.commit, to: moved.commit, tgt: request.tgt })}>
        Plan what is served
      </a>
    </div>
  )
}

import type { Source } from '../../../../modules/files/sources/sources.ts'
import type { Plan } from '../../../api/plan.ts'

/** Plans with a source, and lets go of its download once the plan has no more use for it. */
export async function releasing(source: Source, makePlan: () => Promise<Plan>): Promise<Plan> {
  const { release } = source
  if (release === undefined) return makePlan()
  let plan: Plan | undefined
  try {
    plan = await makePlan()
  } finally {
    if (plan?.kind !== 'change') await release()
  }
  if (plan.kind !== 'change') return plan
  const { apply } = plan
  return { ...plan, apply: (host) => apply(host).finally(release) }
}

import { bind } from '../../../shared/data/params/bind.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { TargetType } from '../../../shared/targeting/target-types.ts'
import { screenTarget } from '../../control/access/authorize-job.ts'
import type { Permissions } from '../../control/access/permissions.ts'
import { targetOf } from '../fleet-job.ts'
import { RUNNERS } from './catalog.ts'

/** Refuses a runner's target that its restricted caller may not even have resolved. */
export function screenRunnerTarget(call: Call, permissions: Permissions, nodegroups: Dict): void {
  const { fun } = call
  const runner = RUNNERS.get(fun)
  // A grant of `salt.execute` either fixes its target, or can read the pillar outright.
  if (runner === undefined || !('tgt_type' in runner.params) || fun === 'salt.execute') return
  const { tgt, tgt_type } = bind(runner, call.positional, call.named) as {
    tgt?: string | string[]
    tgt_type: TargetType
  }
  if (tgt !== undefined) screenTarget(targetOf({ tgt: [tgt].flat(), tgt_type }), permissions, { nodegroups })
}

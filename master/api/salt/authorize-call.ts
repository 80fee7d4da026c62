import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { TargetType } from '../../../shared/targeting/target-types.ts'
import { targetOf } from '../../automation/fleet-job.ts'
import { RUNNERS } from '../../automation/runners/catalog.ts'
import { screenTarget } from '../../control/access/authorize-job.ts'
import {
  apiUser,
  type MasterCallKind,
  type Permissions,
  refuseLocalRunner,
} from '../../control/access/external-auth.ts'
import type { Session } from '../http/exchange.ts'

/** Throws unless the user may make this call of a runner or a wheel function. */
export function authorizeCall(
  kind: MasterCallKind,
  call: Call,
  { name, permissions }: Session,
  nodegroups: Dict,
): void {
  const { fun } = call
  if (!(kind === 'wheel' ? allowsEachMatch(call, permissions) : permissions.mayCall(kind, call)))
    throw new BrineError(
      'denied',
      `external_auth does not let ${apiUser(name)} call the ${kind} function ${JSON.stringify(fun)}, or not with these arguments`,
    )
  if (kind === 'wheel') return
  refuseLocalRunner(fun)
  const runner = RUNNERS.get(fun)
  // A grant of `salt.execute` either fixes its target, or can read the pillar outright.
  if (runner === undefined || !('tgt_type' in runner.params) || fun === 'salt.execute') return
  const { tgt, tgt_type } = bind(runner, call.positional, call.named) as {
    tgt: string | string[]
    tgt_type: TargetType
  }
  const grantee = { option: 'external_auth', grants: permissions.grants } as const
  screenTarget(targetOf({ tgt: [tgt].flat(), tgt_type }), grantee, { nodegroups })
}

/** Each wildcard between the commas of `match` must be granted, or a grant of `web.*` would let in `web1,*`. */
function allowsEachMatch({ fun, positional: given, named: keywords }: Call, permissions: Permissions): boolean {
  const [positional, named] = [[...given], keywords.copy()]
  const match = given[0] ?? keywords.get('match')
  if (typeof match !== 'string') return permissions.mayCall('wheel', { fun, positional, named })
  return match.split(',').every((each) => {
    if (given.length > 0) positional[0] = each
    else named.set('match', each)
    return permissions.mayCall('wheel', { fun, positional, named })
  })
}

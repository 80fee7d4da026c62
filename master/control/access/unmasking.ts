import { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { Fleet } from '../../core/fleet/resolve-target.ts'
import { readArguments } from '../../core/jobs/shown-arguments.ts'
import type { JobRecord } from '../../core/store.ts'
import type { Grant } from './acl.ts'
import { Reach, type Scope } from './reach.ts'

const unmasked = (call: Call): Call => ({ ...call, named: call.named.copy().set('unmask', true) })

/** Whoever may make one of these calls can read all of a minion's secrets anyway. */
export const READING_SECRETS: readonly Call[] = ['pillar.items', 'pillar.get', 'pillar.item', 'pillar.raw'].map((fun) =>
  unmasked({ fun, positional: [], named: new Dict() }),
)

/** The minions whose results of their own job a restricted user may have without masks. */
export function mayUnmask(
  { fun, args }: JobRecord,
  grants: readonly Grant[],
  isBlacklisted: (fun: string) => boolean,
  fleet: Fleet,
): Promise<Scope> {
  const given = fun.startsWith('pillar.') ? readArguments(args) : undefined
  const calls = given === undefined ? READING_SECRETS : [...READING_SECRETS, unmasked({ fun, ...given })]
  const open = calls.filter((call) => !isBlacklisted(call.fun))
  return new Reach(grants, fleet).where((grant) => open.some(grant.allows))
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { partsOf } from '../../../shared/protocol/compound.ts'
import { type Call, decodeArguments } from '../../../shared/protocol/job.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { type Fleet, resolveTarget } from '../../core/fleet/resolve-target.ts'
import type { Submission } from '../protocol/messages.ts'
import type { Grant } from './grants.ts'
import type { Permit } from './guard.ts'
import { Reach } from './reach.ts'

/** A user who may do only what an option grants. */
export interface Grantee {
  readonly user: string
  readonly option: 'publisher_acl' | 'external_auth' | 'peer'
  readonly grants: readonly Grant[]
}

const FUNCTION_NAME = /^[\w-]+\.\w+$/
/** They are compiled on the master's main thread, and kept. */
const MAX_PATTERNS_LENGTH = 8192

/** All that a submission would run: each function of its job, and the health check of its rollout. */
export function callsOf(submission: Submission): Call[] {
  const check = submission.rollout?.check
  const jobs = check === undefined ? [submission] : [submission, check]
  return jobs.flatMap(({ fun, args }) => partsOf({ fun, ...decodeArguments(args) }))
}

/** Resolves the target once, and permits the job only if all that it runs is granted on every one of those minions. */
export async function authorizeJob(submission: Submission, grantee: Grantee, fleet: Fleet): Promise<Permit<'submit'>> {
  const { rollout } = submission
  const { user, option, grants } = grantee
  const calls = callsOf(submission)
  for (const call of calls) {
    if (!FUNCTION_NAME.test(call.fun) || !grants.some((grant) => grant.allows(call)))
      throw new BrineError('denied', `${option} does not let ${user} run ${call.fun}, or not with these arguments`)
  }
  screenTarget(submission, grantee, fleet)
  if (rollout?.canary !== undefined && 'target' in rollout.canary) screenTarget(rollout.canary, grantee, fleet)

  const resolved = await resolveTarget(submission, fleet)
  for (const call of calls) {
    const granted = await new Reach(grants, fleet).of(call)
    // Salt's clients expect an empty answer for no match. It sends nothing, and tells nothing to one who may ask anybody.
    const mayBeEmpty = option !== 'publisher_acl' && granted.isAll
    if ((resolved.minions.length === 0 && !mayBeEmpty) || !resolved.minions.every(granted.has))
      throw new BrineError(
        'denied',
        `the target matches no minion, or one on which ${option} does not let ${user} run ${call.fun}`,
      )
  }
  // Only the master's own work says what caused a job, or sends one again.
  return { question: { ...submission, cause: undefined, once: undefined }, resolved }
}

/** Refuses a target that a restricted user may not even have resolved. */
export function screenTarget(
  expression: TargetExpression,
  { option, grants }: Omit<Grantee, 'user'>,
  fleet: Pick<Fleet, 'nodegroups'>,
): void {
  const { target, targetType, delimiter } = expression
  const patterns = targetType === 'compound' ? target.replace(/(?<!\S)L@\S*/g, '') : target
  if (targetType !== 'list' && patterns.length > MAX_PATTERNS_LENGTH)
    throw new BrineError('limit', `a target may have up to ${MAX_PATTERNS_LENGTH} characters, apart from lists of ids`)
  const { needsPillar } = parseTarget(target, targetType, { nodegroups: fleet.nodegroups, delimiter })
  // Whether `password:a*` matches would give a secret away letter by letter. A nodegroup is the administrator's.
  if (!needsPillar || targetType === 'nodegroup') return
  if (option !== 'external_auth')
    throw new BrineError('denied', "only the master's user may target by pillar; use ids, grains or -N")
  if (!grants.some((grant) => grant.unlimited && grant.target === '*'))
    throw new BrineError('denied', "targeting by pillar takes '.*' on every minion; use ids, grains or a nodegroup")
}

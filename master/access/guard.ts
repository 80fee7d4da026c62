import { BrineError } from '../../shared/errors/brine-error.ts'
import { decodeArguments } from '../../shared/protocol/job.ts'
import { parseTarget } from '../../shared/targeting/parse-target.ts'
import type { TargetExpression } from '../../shared/targeting/target-types.ts'
import { type Fleet, type Resolved, resolveTarget } from '../fleet/resolve-target.ts'
import type { OperatorRequestType, Question, Submission } from '../operator/messages.ts'
import type { Store } from '../store/store.ts'
import type { Acl } from './acl.ts'

export interface Operator {
  /** Known from the token, never from what the caller says. */
  readonly user: string
  /** False only for the master's own user. */
  readonly restricted: boolean
}

/** A request as it may be answered. */
export interface Permit<T extends OperatorRequestType> {
  readonly question: Question<T>
  /** The very minions that were authorised. The target must not be resolved again. */
  readonly resolved?: Resolved
}

type Rule<T extends OperatorRequestType> = (question: Question<T>, user: string) => Promise<Permit<T>>

const FUNCTION_NAME = /^[\w-]+\.\w+$/

/** Stands before every operator's request. A restricted user is refused any type that has no rule here. */
export class Guard {
  readonly #rules: { readonly [T in OperatorRequestType]?: Rule<T> } = {
    submit: (submission, user) => this.#authorize(submission, user),
    follow: (question, user) => this.#ownJob(question, user),
    progress: (question, user) => this.#ownJob(question, user),
    cancel: (question, user) => this.#ownJob(question, user),
    job: (question, user) => this.#ownJob(question, user),
    jobs: async (filter, user) => ({ question: { ...filter, user } }),
  }

  constructor(
    private readonly acl: Acl,
    private readonly fleet: Fleet,
    private readonly store: Pick<Store, 'job'>,
  ) {}

  /** `read` checks the request's form, which is of no interest if its type is refused. */
  async permit<T extends OperatorRequestType>(
    { user, restricted }: Operator,
    type: T,
    read: () => Question<T>,
  ): Promise<Permit<T>> {
    const rule = this.#rules[type]
    if (restricted && rule === undefined)
      throw new BrineError('denied', `only the master's user may ask for '${type}'; ${user} may only run jobs`)
    const question = read()
    if (type === 'submit') {
      const { fun } = question as Submission
      if (this.acl.isBlacklisted(user, fun))
        throw new BrineError('denied', `publisher_acl_blacklist does not let ${user} run ${fun}`)
    }
    return restricted && rule !== undefined ? rule(question, user) : { question }
  }

  async #ownJob<Q extends { readonly jid: string }>(question: Q, user: string): Promise<{ question: Q }> {
    if ((await this.store.job(question.jid))?.user === user) return { question }
    throw new BrineError('denied', `${user} has no job ${question.jid} in the history`)
  }

  async #authorize(submission: Submission, user: string): Promise<Permit<'submit'>> {
    const { fun, args, rollout } = submission
    const call = { fun, ...decodeArguments(args) }
    const grants = FUNCTION_NAME.test(fun) ? this.acl.grantsOf(user).filter((grant) => grant.allows(call)) : []
    if (grants.length === 0)
      throw new BrineError('denied', `publisher_acl does not let ${user} run ${fun}, or not with these arguments`)
    this.#refusePillarTarget(submission)
    if (rollout?.canary !== undefined && 'target' in rollout.canary) this.#refusePillarTarget(rollout.canary)

    const resolved = await resolveTarget(submission, this.fleet)
    let ungranted = resolved.minions
    for (const target of new Set(grants.map((grant) => grant.target))) {
      if (ungranted.length === 0) break
      const granted = new Set((await resolveTarget({ target, targetType: 'compound' }, this.fleet)).minions)
      ungranted = ungranted.filter((id) => !granted.has(id))
    }
    if (resolved.minions.length === 0 || ungranted.length > 0) {
      throw new BrineError(
        'denied',
        `the target matches no minion, or one on which publisher_acl does not let ${user} run ${fun}`,
      )
    }
    // Only a reaction has a depth, or is sent again.
    return { question: { ...submission, depth: undefined, once: undefined }, resolved }
  }

  /** Whether `password:a*` matches would give a secret away letter by letter. A nodegroup is the administrator's. */
  #refusePillarTarget({ target, targetType, delimiter }: TargetExpression): void {
    const { needsPillar } = parseTarget(target, targetType, { nodegroups: this.fleet.nodegroups, delimiter })
    if (needsPillar && targetType !== 'nodegroup')
      throw new BrineError('denied', "only the master's user may target by pillar; use ids, grains or -N")
  }
}

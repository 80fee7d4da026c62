import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Fleet, Resolved } from '../../core/fleet/resolve-target.ts'
import { maskedOutcome } from '../../core/jobs/follow-job.ts'
import type { MasterSubmission } from '../../core/jobs/master-jobs.ts'
import type { OperatorRequestType, Principal, Question, Response, Submission } from '../protocol/messages.ts'
import type { Acl } from './acl.ts'
import { apiRules, delegatedRules } from './api-rules.ts'
import { callsOf } from './authorize-job.ts'
import type { ExternalAuth } from './external-auth.ts'
import type { Grant } from './grants.ts'
import { identityOf } from './identity.ts'
import { masterCallRules } from './master-call-rules.ts'
import { bareCall, type Permissions } from './permissions.ts'
import { mayUnmask, NONE } from './reach.ts'
import { type History, UserView } from './view.ts'

export interface Operator extends Partial<Principal> {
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
  /** Takes out of each response what the operator may not see. */
  narrow?(response: Response<T>): Promise<Response<T>>
}

type Rule<T extends OperatorRequestType> = (question: Question<T>) => Promise<Permit<T>>
export type Rules = { readonly [T in OperatorRequestType]?: Rule<T> }

/** Whom a request is from. The master's child processes have its own token, and say which user they are serving. */
export function operatorAt(socketOwner: Operator, onBehalfOf: Principal | undefined): Operator {
  if (onBehalfOf === undefined) return socketOwner
  if (socketOwner.restricted) throw new BrineError('denied', "only the master's user may speak for another")
  return { ...onBehalfOf, restricted: true }
}

/** Checks every operator's request. A restricted user is refused any type that has no rule for them. */
export class Guard {
  constructor(
    private readonly acl: Acl,
    private readonly externalAuth: ExternalAuth,
    private readonly fleet: Fleet,
    private readonly store: History,
  ) {}

  /** `read` checks the request's form, which is of no interest if its type is refused. */
  async permit<T extends OperatorRequestType>(
    operator: Operator,
    type: T,
    read: () => Question<T>,
  ): Promise<Permit<T>> {
    const { user, restricted, groups = [] } = operator
    const rule = restricted ? this.#rulesOf(operator)[type] : undefined
    if (restricted && rule === undefined)
      throw new BrineError('denied', `only the master's user may ask for '${type}'; it cannot be granted to ${user}`)
    const question = read()
    if (type === 'submit') {
      for (const { fun } of callsOf(question as Submission)) {
        if (this.acl.isBlacklisted(user, fun))
          throw new BrineError('denied', `publisher_acl_blacklist does not let ${user} run ${fun}`)
      }
    }
    if (rule === undefined) return { question }
    const permit = await rule(question)
    if (type !== 'submitToMaster') return permit
    const { cause } = permit.question as MasterSubmission
    return { ...permit, question: { ...permit.question, cause: { ...cause, groups } } }
  }

  #rulesOf({ user, groups, delegated }: Operator): Rules {
    if (delegated) return delegatedRules
    const permissions = permissionsOf(user, groups, this.acl, this.externalAuth)
    const look = () => new UserView(user, permissions, this.fleet, this.store)
    const rules = permissions.option === 'publisher_acl' ? this.#accountRules(look) : apiRules(look)
    return {
      ...rules,
      ...masterCallRules(user, permissions),
      follow: rules.follow && this.#withholding(rules.follow, user, permissions.grants),
    }
  }

  /** Real values are for the user who ran a job, from the minions whose secrets that user could ask for outright. */
  #withholding(rule: Rule<'follow'>, user: string, grants: readonly Grant[]): Rule<'follow'> {
    return async (asked) => {
      const { question } = await rule(asked)
      if (!question.unmask) return { question }
      const job = await this.store.job(question.jid)
      const isBlacklisted = (fun: string): boolean => this.acl.isBlacklisted(user, fun)
      const scope = job?.user === user ? await mayUnmask(job, grants, isBlacklisted, this.fleet) : NONE
      return {
        question,
        narrow: async (page) => page.map((each) => (scope.has(each.minion) ? each : maskedOutcome(each))),
      }
    }
  }

  /** For a user of `publisher_acl`, who sees only their own jobs unless they are granted the history. */
  #accountRules(look: () => UserView): Rules {
    const { user, permissions } = look()
    const { submit, follow, progress, cancel, job, jobs, events } = apiRules(look)
    const listens = permissions.mayCall('runner', bareCall('state.event'))
    const common = { submit, events: listens ? events : undefined }
    if (permissions.readsHistory) return { ...common, follow, progress, cancel, job, jobs }
    const ownJob = async <Q extends { readonly jid: string }>(question: Q): Promise<{ question: Q }> => {
      if ((await this.store.job(question.jid))?.user === user) return { question }
      throw new BrineError('denied', `${user} has no job ${question.jid} in the history`)
    }
    return {
      ...common,
      ...{ follow: ownJob, progress: ownJob, cancel: ownJob, job: ownJob },
      jobs: async (filter) => ({ question: { ...filter, user } }),
    }
  }
}

/** Those of `external_auth` for a user of a back end, and those of `publisher_acl` for a Unix account. */
export function permissionsOf(
  user: string,
  groups: readonly string[] | undefined,
  acl: Acl,
  externalAuth: ExternalAuth,
): Permissions {
  const identity = identityOf(user)
  return identity === undefined ? acl.permissionsOf(user, groups) : externalAuth.permissionsOf(identity, groups)
}

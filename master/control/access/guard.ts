import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Fleet, Resolved } from '../../core/fleet/resolve-target.ts'
import { maskedOutcome } from '../../core/jobs/follow-job.ts'
import type { ApiCaller, OperatorRequestType, Question, Response, Submission } from '../protocol/messages.ts'
import type { Acl, Grant } from './acl.ts'
import { apiRules, delegatedRules } from './api-rules.ts'
import { authorizeJob, callsOf } from './authorize-job.ts'
import { apiUser, type ExternalAuth } from './external-auth.ts'
import { mayUnmask, NONE } from './reach.ts'
import { type History, UserView } from './view.ts'

export interface Operator {
  /** Known from the token, never from what the caller says. */
  readonly user: string
  /** False only for the master's own user. */
  readonly restricted: boolean
  /** Set for a user of the API. */
  readonly api?: ApiCaller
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

/** Whom a request is from. The API's process has the master's own token, and says which user it is serving. */
export function operatorAt(socketOwner: Operator, api: ApiCaller | undefined): Operator {
  if (api === undefined) return socketOwner
  if (socketOwner.restricted) throw new BrineError('denied', "only the master's user may speak for a user of the API")
  return { user: apiUser(api.name), restricted: true, api }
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
    { user, restricted, api }: Operator,
    type: T,
    read: () => Question<T>,
  ): Promise<Permit<T>> {
    const rule = restricted ? this.#rulesOf(user, api)[type] : undefined
    if (restricted && rule === undefined) {
      const whose = api === undefined ? `${user} may only run jobs` : 'it cannot be done through the API'
      throw new BrineError('denied', `only the master's user may ask for '${type}'; ${whose}`)
    }
    const question = read()
    if (type === 'submit') {
      for (const { fun } of callsOf(question as Submission)) {
        if (this.acl.isBlacklisted(user, fun))
          throw new BrineError('denied', `publisher_acl_blacklist does not let ${user} run ${fun}`)
      }
    }
    return rule === undefined ? { question } : rule(question)
  }

  #rulesOf(user: string, api: ApiCaller | undefined): Rules {
    if (api === undefined) return this.#accountRules(user)
    const view = () => new UserView(user, this.externalAuth(api.name), this.fleet, this.store)
    if (api.delegated) return delegatedRules
    const rules = apiRules(view)
    return {
      ...rules,
      follow: rules.follow && this.#withholding(rules.follow, user, this.externalAuth(api.name).grants),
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

  /** For a user of `publisher_acl`. */
  #accountRules(user: string): Rules {
    const grantee = { user, option: 'publisher_acl', grants: this.acl.grantsOf(user) } as const
    const ownJob = async <Q extends { readonly jid: string }>(question: Q): Promise<{ question: Q }> => {
      if ((await this.store.job(question.jid))?.user === user) return { question }
      throw new BrineError('denied', `${user} has no job ${question.jid} in the history`)
    }
    return {
      submit: (submission) => authorizeJob(submission, grantee, this.fleet),
      follow: this.#withholding(ownJob, user, grantee.grants),
      progress: ownJob,
      cancel: ownJob,
      job: ownJob,
      jobs: async (filter) => ({ question: { ...filter, user } }),
    }
  }
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Fleet } from '../../core/fleet/resolve-target.ts'
import { masterFunctionOf } from '../../core/jobs/master-jobs.ts'
import { isUnmasked, readArguments, readCalls } from '../../core/shown-arguments.ts'
import { type Highstate, type JobFilter, type JobRecord, ON_MASTER, type Store } from '../../core/store.ts'
import type { Grantee } from './authorize-job.ts'
import type { Permissions } from './permissions.ts'
import { ALL, intersection, NONE, Reach, type Scope } from './reach.ts'

/** What decides who may see a job. */
type Request = Pick<JobRecord, 'fun' | 'args' | 'user'> & Partial<Pick<JobRecord, 'targetType'>>

export type History = Pick<Store, 'job' | 'jobs' | 'deliveries'>

/** How many jobs are read at a time, in search of those that a user may see. */
const SEARCH_PAGE = 200

/** What a restricted user may see at this moment: what they did themselves, and what they could have done. */
export class UserView {
  readonly reach: Reach
  readonly grantee: Grantee

  constructor(
    readonly user: string,
    readonly permissions: Permissions,
    readonly fleet: Fleet,
    readonly store: History,
  ) {
    this.reach = new Reach(permissions.grants, fleet)
    this.grantee = { user, option: permissions.option, grants: permissions.grants }
  }

  /** The minions on which one of the grants that count holds. With none given, any grant does. */
  async minions(counts: Parameters<Reach['where']>[0] = () => true): Promise<Scope> {
    return this.permissions.observes ? ALL : this.reach.where(counts)
  }

  /** The minions on which the user could run this very job. */
  async couldRun({ fun, args, targetType }: Request): Promise<Scope> {
    const given = readArguments(args)
    if (targetType === ON_MASTER) {
      const { kind, name } = masterFunctionOf(fun)
      return given !== undefined && this.permissions.mayCall(kind, { fun: name, ...given }) ? ALL : NONE
    }
    const calls = readCalls({ fun, args })
    if (calls === undefined) return this.reach.where(({ unlimited }) => unlimited)
    return intersection(await Promise.all(calls.map((call) => this.reach.of(call))))
  }

  /** The minions whose part in a job the user may see as it happens. */
  async partsOf(job: Request): Promise<Scope> {
    if (job.user === this.user) return ALL
    if (isUnmasked(job)) return NONE
    // A runner's result may hold anything that the master knows.
    return this.permissions.observes && job.targetType !== ON_MASTER ? ALL : this.couldRun(job)
  }

  /** A job that the user may not see is as one that is not there. `minions` is left out if they see all of it. */
  async lookUp(jid: string): Promise<{ job: JobRecord; minions?: ReadonlySet<string> }> {
    const job = await this.store.job(jid)
    const scope = job === undefined ? NONE : await this.#pastPartsOf(job)
    if (job !== undefined && scope.isAll) return { job }
    const all = scope.isEmpty ? [] : (await this.store.deliveries(jid)).map(({ minion }) => minion)
    const seen = all.filter(scope.has)
    if (job === undefined || seen.length === 0)
      throw new BrineError('not_found', `there is no job ${jid} that ${this.user} may see`)
    return seen.length === all.length ? { job } : { job, minions: new Set(seen) }
  }

  /** Filters a page of the history, and fills it up again from further back. */
  async jobs(filter: JobFilter, first: readonly JobRecord[]): Promise<JobRecord[]> {
    const found: JobRecord[] = []
    for (let page = first, asked = filter.limit; ; asked = SEARCH_PAGE) {
      for (const job of page) {
        if (!(await this.#shows(job, filter))) continue
        found.push(job)
        if (found.length === filter.limit) return found
      }
      if (page.length < asked) return found
      page = await this.store.jobs({ ...filter, limit: SEARCH_PAGE, before: page.at(-1)?.jid })
    }
  }

  /** A last highstate is shown to those who could have read it in the history. */
  async highstates(all: readonly Highstate[]): Promise<Highstate[]> {
    const seen: Highstate[] = []
    for (const highstate of all) if ((await this.#pastPartsOf(highstate)).has(highstate.minion)) seen.push(highstate)
    return seen
  }

  async #pastPartsOf(job: Request): Promise<Scope> {
    return job.user === this.user || this.permissions.readsHistory ? this.partsOf(job) : NONE
  }

  /** The filter must hold for a minion that the user sees, or it would tell of the others. */
  async #shows(job: JobRecord, { minion, statuses }: JobFilter): Promise<boolean> {
    const scope = await this.#pastPartsOf(job)
    if (scope.isAll || scope.isEmpty) return scope.isAll
    if (minion !== undefined) return scope.has(minion)
    const deliveries = await this.store.deliveries(job.jid)
    return deliveries.some((each) => scope.has(each.minion) && (statuses?.includes(each.status) ?? true))
  }
}

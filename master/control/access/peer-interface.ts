import { LRUCache } from 'lru-cache'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isCompound } from '../../../shared/protocol/compound.ts'
import { decodeArguments, encodeArguments, isOpen } from '../../../shared/protocol/job.ts'
import type {
  PeerCall,
  PeerJob,
  PeerJobQuery,
  PeerOutcome,
  RunnerOutcome,
} from '../../../shared/protocol/peer-calls.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { clock } from '../../core/clock.ts'
import type { MasterOptions } from '../../core/config.ts'
import { followJob } from '../../core/jobs/follow-job.ts'
import { refuseCallerArgument, type SubmitSetup, type Submitted, submit } from '../../core/jobs/submit.ts'
import type { Store } from '../../core/store.ts'
import type { PeerService } from '../../transports/services.ts'
import type { Acl } from './acl.ts'
import { authorizeJob } from './authorize-job.ts'
import { type Grant, nameMatcher, readFunction, readGrants, within } from './grants.ts'

/** How long a retry is given the first try's answer. */
const REPEATS = { max: 10_000, ttl: 600_000 }
const MAX_REMEMBERED_BYTES = 32 * 2 ** 20
/** How long after a caller's own timeout it may still read the results. A later host of the same name may not. */
const READ_GRACE_MS = 600_000

/** A runner that the minion `peer` has been allowed to call. */
export interface PeerRun extends Pick<PeerCall, 'fun' | 'args'> {
  readonly peer: string
  readonly depth: number
}

interface Setup extends SubmitSetup {
  readonly options: SubmitSetup['options'] & Pick<MasterOptions, 'peer' | 'peer_run' | 'nodegroups'>
  readonly acl: Acl
  readonly store: Store
  readonly log: Logger
  /** How many reactions led to a job. */
  depthOf(jid: string | undefined): Promise<number>
  run(call: PeerRun): Promise<RunnerOutcome>
}

/** The options `peer` and `peer_run`: what a minion may have run on other minions, and on the master. */
export class PeerInterface implements PeerService {
  readonly #grantsOf: (id: string) => Grant[]
  readonly #runnersOf: (id: string) => Grant['allows'][]
  readonly #published = new LRUCache<string, Promise<Submitted>>(REPEATS)
  readonly #running = new Map<string, Promise<RunnerOutcome>>()
  readonly #ran = new LRUCache<string, RunnerOutcome>({
    ...REPEATS,
    maxSize: MAX_REMEMBERED_BYTES,
    sizeCalculation: ({ payload }) => payload.length,
  })

  constructor(private readonly setup: Setup) {
    const { peer, peer_run, nodegroups } = setup.options
    this.#grantsOf = readRules('peer', peer, (entry) => readGrants(entry, nodegroups))
    this.#runnersOf = readRules('peer_run', peer_run, (entry) => [readFunction(entry)])
  }

  publish(id: string, job: PeerJob): Promise<Submitted> {
    const key = `peer/${id}/${job.ticket}`
    const earlier = this.#published.get(key)
    if (earlier !== undefined) return earlier
    const submitting = this.#loggingRefusal(this.#submit(id, job, key))
    this.#published.set(key, submitting)
    submitting.catch(() => this.#published.delete(key))
    return submitting
  }

  async results(id: string, { jid, minions, waitMs }: PeerJobQuery): Promise<PeerOutcome[]> {
    const { store, jobs } = this.setup
    const job = await store.job(jid)
    if (job?.user !== userOf(id) || clock.now() > job.expiresAt + READ_GRACE_MS)
      throw new BrineError('not_found', `${id} is not waiting for a job ${jid}`)
    const signal = waitMs === undefined ? new AbortController().signal : AbortSignal.timeout(waitMs)
    const ended: PeerOutcome[] = []
    for await (const page of followJob({ jid, minions, patienceMs: waitMs, unmask: true }, jobs, store, signal)) {
      for (const { minion, status, retcode, payload } of page)
        if (!isOpen(status)) ended.push({ minion, retcode: retcode ?? 1, payload })
      if (waitMs !== undefined && ended.length > 0) break
    }
    return ended
  }

  async run(id: string, call: PeerCall): Promise<RunnerOutcome> {
    const key = `${id}/${call.ticket}`
    const earlier = this.#ran.get(key) ?? this.#running.get(key)
    if (earlier !== undefined) return earlier
    const running = this.#loggingRefusal(this.#run(id, call))
    this.#running.set(key, running)
    const outcome = await running.finally(() => this.#running.delete(key))
    this.#ran.set(key, outcome)
    return outcome
  }

  async #submit(id: string, job: PeerJob, once: string): Promise<Submitted> {
    const { acl, fleet, depthOf } = this.setup
    const { fun, target, targetType, timeoutMs } = job
    const user = userOf(id)
    if (isCompound(fun)) throw new BrineError('denied', `${id} may have only one function run at a time`)
    if (fun.startsWith('publish.')) throw new BrineError('denied', `${id} may not have another minion run ${fun}`)
    if (acl.isBlacklisted(user, fun))
      throw new BrineError('denied', `publisher_acl_blacklist does not let ${id} run ${fun}`)
    const args = encodeArguments({ ...decodeArguments(job.args), peer: id })
    const submission = { fun, args, target, targetType, ttlMs: timeoutMs }
    const { resolved } = await authorizeJob(submission, { user: id, option: 'peer', grants: this.#grantsOf(id) }, fleet)
    return submit(
      { ...submission, once, cause: { depth: await depthOf(job.jid) } },
      { user, resolved, peer: id },
      this.setup,
    )
  }

  async #run(id: string, { fun, args, jid }: PeerCall): Promise<RunnerOutcome> {
    const { log, run, depthOf } = this.setup
    const call = { ...decodeArguments(args), fun }
    refuseCallerArgument(call)
    if (!/^[\w-]+\.\w+$/.test(fun))
      throw new BrineError('invalid', "a runner's name must have the form module.function")
    if (!this.#runnersOf(id).some((allows) => allows(call)))
      throw new BrineError('denied', `peer_run does not let ${id} run ${fun}, or not with these arguments`)
    log.info(`${id} calls the runner ${fun}`)
    return run({ fun, args, peer: id, depth: await depthOf(jid) })
  }

  #loggingRefusal<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      if (hasCode(error, 'denied')) this.setup.log.warning(`refused a peer call: ${JSON.stringify(error.message)}`)
      throw error
    })
  }
}

/** Who the history says ran a job. No user's name has a colon. */
function userOf(id: string): string {
  return `peer:${id}`
}

/** Gives the rules that hold for a minion. Whatever cannot be understood stops start-up. */
function readRules<T>(
  option: string,
  entries: ReadonlyMap<string, readonly Value[]>,
  read: (entry: Value) => T[],
): (id: string) => T[] {
  const all = Array.from(entries, ([ids, list]) =>
    within(`option '${option}', under '${ids}'`, () => ({ isFor: nameMatcher(ids), rules: list.flatMap(read) })),
  )
  return (id) => all.flatMap(({ isFor, rules }) => (isFor(id) ? rules : []))
}

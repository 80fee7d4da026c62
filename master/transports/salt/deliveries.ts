import { setMaxListeners } from 'node:events'
import { LRUCache } from 'lru-cache'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { describeError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import type { JobOrder, Report } from '../../../shared/protocol/messages.ts'
import { toPayload } from '../../../shared/protocol/payload.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MinionServices } from '../services.ts'
import { encodeGrains, type SaltJob, withRealPillar } from './conversions.ts'
import type { Publisher } from './publisher.ts'

const STORE_RETRY_MS = 2000
const NEW_KEY = { patienceMs: 30_000, checkMs: 50 }
const CANCEL_CHECK_MS = 1000
/** How long a cancelled job has to end before it is killed. */
const KILL_AFTER_MS = 5000
/** In units of `gather_job_timeout`. A minion forgets a job before it returns it, and tries that for up to 30 s. */
const CHECKS = { missingFor: 3, furthestApart: 6 }

const ENDINGS = {
  unknown:
    'The outcome is unknown: the job was sent to the minion, which is not running it and has returned no result. It may have run in whole, in part or not at all.',
  unsent: 'The job did not run: the minion went away just as it was to be sent.',
  stopped: 'The job was interrupted: it was cancelled.',
}

/** A job that has been claimed for a minion, and has not ended. */
export interface RunningJob {
  readonly jid: string
  readonly fun: string
  readonly hasEnded: boolean
}

interface Followed extends RunningJob {
  hasEnded: boolean
  isCancelled: boolean
  readonly changed: Notifier
}

interface Setup extends Pick<MinionServices, 'jobs' | 'grains'> {
  readonly publisher: Publisher
  /** `gather_job_timeout`. */
  readonly checkMs: number
  readonly log: Logger
}

/**
 * Does for Salt minions what a Brine minion does for itself: claims each job, stops it when it is cancelled, and says
 * when it is lost. A job is published only by the one call that turned it from queued to running, and so only once.
 */
export class Deliveries {
  /** By minion, then by job, oldest first. */
  readonly #running = new Map<string, Map<string, Followed>>()
  /** The last work that is queued for each minion, so that its jobs go out in order. */
  readonly #turns = new Map<string, Promise<void>>()
  readonly #dueToCatchUp = new Set<string>()
  /** A Redis that fails over can lose a claim that it had granted. */
  readonly #published = new LRUCache<string, true>({ max: 100_000 })
  readonly #givenUp = new LRUCache<string, true>({ max: 10_000 })
  readonly #stop = new AbortController()

  constructor(private readonly setup: Setup) {
    setMaxListeners(0, this.#stop.signal)
    setup.publisher.events.on('connected', ({ id }) => this.#inTurn(id, () => this.#learnGrains(id)))
    setup.publisher.notifications.on('owed', (id, job) => {
      if (job === undefined) this.#queueCatchUp(id)
      else this.#inTurn(id, () => this.#start(id, job))
    })
  }

  newestOf(id: string): RunningJob | undefined {
    return [...(this.#running.get(id)?.values() ?? [])].at(-1)
  }

  running(id: string, jid: string): RunningJob | undefined {
    return this.#running.get(id)?.get(jid)
  }

  /** Whether the job has been stored as ended, with no result from the minion. */
  wasGivenUp(id: string, jid: string): boolean {
    return this.#givenUp.has(`${jid}/${id}`)
  }

  /** Stops following a job. */
  forget(id: string, jid: string): void {
    const jobs = this.#running.get(id)
    const job = jobs?.get(jid)
    if (jobs === undefined || job === undefined) return
    jobs.delete(jid)
    if (jobs.size === 0) this.#running.delete(id)
    job.hasEnded = true
    job.changed.notify()
  }

  close(): void {
    this.#stop.abort()
  }

  #inTurn(id: string, work: () => Promise<void>): void {
    const turn = (this.#turns.get(id) ?? Promise.resolve())
      .then(() => (this.#stop.signal.aborted ? undefined : work()))
      .catch((error: unknown) => void this.#tryAgainLater(id, error))
      .finally(() => {
        if (this.#turns.get(id) === turn) this.#turns.delete(id)
      })
    this.#turns.set(id, turn)
  }

  async #tryAgainLater(id: string, error: unknown): Promise<void> {
    if (this.#stop.signal.aborted) return
    this.setup.log.error(`cannot look after a Salt minion's jobs: ${describeError(error)}`)
    await pause(STORE_RETRY_MS, this.#stop.signal)
    if (this.setup.publisher.connectionOf(id) !== undefined) this.#queueCatchUp(id)
  }

  /** A minion sends grains only when it asks for pillar, which one that has come over from salt-master may not do for days. */
  async #learnGrains(id: string): Promise<void> {
    const { grains, publisher, checkMs } = this.setup
    if (grains.has(id)) return
    const answer = await publisher.ask(id, 'grains.items', [], Math.max(checkMs, 30_000))
    if (answer instanceof Dict && !grains.has(id)) await grains.update(id, encodeGrains(id, answer))
  }

  #queueCatchUp(id: string): void {
    if (this.#dueToCatchUp.has(id)) return
    this.#dueToCatchUp.add(id)
    this.#inTurn(id, async () => {
      this.#dueToCatchUp.delete(id)
      for (const job of await this.#owed(id)) {
        if (job.claimed) this.#follow(id, job)
        else await this.#start(id, job)
      }
    })
  }

  async #owed(id: string): Promise<JobOrder[]> {
    const owed: JobOrder[] = []
    for (let more = true; more; ) {
      const page = await this.setup.jobs.owed(id, owed.at(-1)?.jid ?? '')
      owed.push(...page.jobs)
      more = page.more
    }
    return owed
  }

  async #start(id: string, job: JobOrder): Promise<void> {
    const { jobs, grains, publisher } = this.setup
    const { jid, fun, args } = job
    if (!publisher.isReady(id)) return
    if (!(await jobs.claim({ jid, minion: id }, true))) return
    this.#follow(id, job)
    if (this.#published.has(`${jid}/${id}`)) return
    this.#published.set(`${jid}/${id}`, true)
    let isSent: boolean
    try {
      const call = { fun, ...decodeArguments(args) }
      isSent = await this.#publishWhenReady(id, { jid, ...withRealPillar(call, () => grains.of(id)) })
    } catch (error) {
      await this.#end(id, jid, 'failed', `ERROR: the job was not sent: ${messageOf(error)}`)
      return
    }
    if (!isSent) await this.#end(id, jid, 'interrupted', ENDINGS.unsent)
  }

  /** The minion's key may have run out during the claim. It then has to prove that it holds the next. */
  async #publishWhenReady(id: string, job: SaltJob): Promise<boolean> {
    const { publisher } = this.setup
    const { signal } = this.#stop
    const deadline = performance.now() + NEW_KEY.patienceMs
    while (!(await publisher.publish(id, job))) {
      if (publisher.connectionOf(id) === undefined || signal.aborted || performance.now() > deadline) return false
      await pause(NEW_KEY.checkMs, signal)
    }
    return true
  }

  #follow(id: string, { jid, fun, cancel = false }: JobOrder): void {
    const jobs = remember(this.#running, id, () => new Map<string, Followed>())
    const known = jobs.get(jid)
    if (known === undefined) {
      const job = { jid, fun, hasEnded: false, isCancelled: cancel, changed: new Notifier() }
      jobs.set(jid, job)
      this.#watch(id, job).catch((error: unknown) => {
        this.forget(id, jid)
        return this.#tryAgainLater(id, error)
      })
    } else if (cancel && !known.isCancelled) {
      known.isCancelled = true
      known.changed.notify()
    }
  }

  /** Asks the minion about a job until that ends. For a minion that goes away, it begins again when the minion is back. */
  async #watch(id: string, job: Followed): Promise<void> {
    const { publisher, checkMs } = this.setup
    const { signal } = this.#stop
    const { jid } = job
    let waitMs = checkMs
    let missingSince: number | undefined
    let signalledAt: number | undefined
    for (;;) {
      await job.changed.wait(job.isCancelled ? CANCEL_CHECK_MS : waitMs, signal)
      // A question must not overtake the job's own publication.
      await this.#turns.get(id)
      if (job.hasEnded || signal.aborted) return
      // Another master may have taken its return.
      const isOpen = (await this.#owed(id)).some((owed) => owed.jid === jid)
      if (!isOpen || publisher.connectionOf(id) === undefined) return this.forget(id, jid)

      const found = await publisher.ask(id, 'saltutil.find_job', [jid], Math.max(checkMs, 10_000))
      if (job.hasEnded || !(found instanceof Dict)) continue
      const now = performance.now()
      if (found.size === 0) {
        if (signalledAt !== undefined) return this.#end(id, jid, 'interrupted', ENDINGS.stopped)
        missingSince ??= now
        if (now - missingSince >= CHECKS.missingFor * checkMs) return this.#end(id, jid, 'interrupted', ENDINGS.unknown)
        waitMs = checkMs
        continue
      }
      missingSince = undefined
      waitMs = Math.min(2 * waitMs, CHECKS.furthestApart * checkMs)
      if (!job.isCancelled) continue
      const fun = now - (signalledAt ?? now) < KILL_AFTER_MS ? 'saltutil.term_job' : 'saltutil.kill_job'
      const answer = await publisher.ask(id, fun, [jid], Math.max(checkMs, 10_000))
      if (typeof answer === 'string' && answer.startsWith('Signal')) signalledAt ??= now
    }
  }

  async #end(id: string, jid: string, status: Report['status'], message: string): Promise<void> {
    const payload = toPayload(message)
    await this.setup.jobs.report(id, { jid, origin: 'master', status, retcode: 1, ownHighstate: false, payload })
    this.#givenUp.set(`${jid}/${id}`, true)
    this.forget(id, jid)
  }
}

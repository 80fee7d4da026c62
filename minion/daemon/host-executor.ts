import { LRUCache } from 'lru-cache'
import { Notifier } from '../../shared/base/async/wait.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { type Call, encodeArguments, type Result } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { endJob } from '../../shared/system/process/end-job.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Executor } from '../jobs/intake.ts'
import type { OwnRun } from '../jobs/job-messages.ts'
import { entryName, type Journal } from '../jobs/journal.ts'
import type { JobProcesses } from './job-processes.ts'
import { JobSlots } from './job-slots.ts'
import { answerInDaemon } from './quick-functions.ts'

interface HostExecutorSetup {
  readonly config: MinionConfig
  readonly log: Logger
  readonly journal: Journal
  readonly processes: JobProcesses
  readonly signal: AbortSignal
  grains(): Uint8Array
  settings(): Uint8Array | undefined
  readOnlyFunctions(): Promise<ReadonlySet<string>>
}

/** Runs jobs on this machine, and sees to it that each one leaves a report however it ends. */
export class HostExecutor implements Executor {
  /** Rings when a job ends. */
  readonly changed = new Notifier()
  /** Later word on jobs that may not have a process yet. */
  readonly #orders = new LRUCache<string, JobOrder>({ max: 256 })
  /** Ends the wait of a job that is cancelled before it has a slot. */
  readonly #cancellations = new Map<string, AbortController>()
  readonly #slots: JobSlots
  #lastOwnJid: string | undefined

  constructor(private readonly setup: HostExecutorSetup) {
    this.#slots = new JobSlots(setup.config, setup.readOnlyFunctions)
  }

  answer(job: JobOrder): Promise<Result | undefined> {
    const { config, grains, settings } = this.setup
    return answerInDaemon(job, config, settings(), decodeDict(grains()), this.#logOf(job))
  }

  async inTurn(job: JobOrder, claim: () => Promise<boolean>, run: () => Promise<void>): Promise<void> {
    const cancellation = new AbortController()
    if (job.cancel || this.#orders.get(job.jid)?.cancel) cancellation.abort()
    this.#cancellations.set(job.jid, cancellation)
    try {
      await this.#slots.forMaster(job, cancellation.signal, claim, run)
    } finally {
      this.#cancellations.delete(job.jid)
    }
  }

  async run(order: JobOrder, own?: OwnRun): Promise<void> {
    const { journal, signal } = this.setup
    if (signal.aborted) return
    try {
      const isCancelled = own === undefined && this.#cancellations.get(order.jid)?.signal.aborted
      const ending = isCancelled ? 'cancelled' : await this.#runProcess(this.#orders.get(order.jid) ?? order, own)
      if (signal.aborted) return
      const name = entryName({ jid: order.jid, origin: own ? 'minion' : 'master' })
      if (await journal.start(name))
        await journal.interrupt(name, `its process ended (${ending}) before the function was called`)
      await journal.reap()
    } finally {
      this.changed.notify()
    }
  }

  /** A job that needs no claim, because no master knows of it yet. */
  async runOwn(call: Call, own: OwnRun): Promise<void> {
    const { journal, signal } = this.setup
    const jid = nextJid(this.#lastOwnJid)
    this.#lastOwnJid = jid
    const job = { jid, fun: call.fun, args: encodeArguments(call), claimed: true }
    await this.#slots.forMinion(job, signal, async () => {
      if (own.reported && !signal.aborted) await journal.admit(entryName({ jid, origin: 'minion' }))
      await this.run(job, own)
    })
  }

  steer(job: JobOrder): void {
    const { config, processes, journal, log } = this.setup
    if (!job.cancel && !job.watched) return
    this.#orders.set(job.jid, job)
    if (job.watched) processes.tellWatched(job.jid)
    if (!job.cancel) return
    this.#cancellations.get(job.jid)?.abort()
    const pid = processes.pidOf(job.jid) ?? journal.pidOf(job.jid)
    if (pid !== undefined) endJob(config.paths.data, pid).catch((error: unknown) => log.error(describeError(error)))
  }

  async #runProcess(job: JobOrder, own: OwnRun | undefined): Promise<string> {
    const { processes, config, grains, settings } = this.setup
    const log = this.#logOf(job)
    log.debug(() => `starting a process for job ${job.jid} (${job.fun})`)
    const ending = await processes.run({
      kind: 'job',
      job,
      own,
      settings: settings(),
      grains: grains(),
      opts: encodeValue(config.opts),
    })
    log.debug(() => `the process of job ${job.jid} ended with ${ending}`)
    return ending
  }

  #logOf({ jid }: JobOrder): Logger {
    return this.setup.log.child({ jid, minion: this.setup.config.id })
  }
}

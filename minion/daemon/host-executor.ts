import { LRUCache } from 'lru-cache'
import { Bell } from '../../shared/async/bell.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { endProcessTree } from '../../shared/process/end-process-tree.ts'
import { type Call, encodeArguments, type Result } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import { decodeDict, encodeValue } from '../../shared/values/codec.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Executor } from '../jobs/intake.ts'
import type { OwnRun } from '../jobs/job-messages.ts'
import { entryName, type Journal } from '../jobs/journal.ts'
import type { JobProcesses } from './job-processes.ts'
import { answerInDaemon } from './quick-functions.ts'

interface HostExecutorSetup {
  readonly config: MinionConfig
  readonly log: Logger
  readonly journal: Journal
  readonly processes: JobProcesses
  readonly signal: AbortSignal
  grains(): Uint8Array
  settings(): Uint8Array | undefined
}

/** Runs jobs on this machine, and sees to it that each one leaves a report however it ends. */
export class HostExecutor implements Executor {
  /** Rings when a job ends or is cancelled. */
  readonly changed = new Bell()
  /** Later word on jobs that may not have a process yet. */
  readonly #orders = new LRUCache<string, JobOrder>({ max: 256 })
  #running = 0
  #lastOwnJid: string | undefined

  constructor(private readonly setup: HostExecutorSetup) {}

  answer(job: JobOrder): Promise<Result | undefined> {
    const { config, grains, settings, log } = this.setup
    return answerInDaemon(job, config, settings(), decodeDict(grains()), log)
  }

  async run(order: JobOrder, own?: OwnRun): Promise<void> {
    const { config, journal, signal } = this.setup
    const latest = (): JobOrder => this.#orders.get(order.jid) ?? order
    const limit = config.options.process_count_max
    while (limit > 0 && this.#running >= limit && !signal.aborted && !latest().cancel)
      await this.changed.wait(undefined, signal)
    if (signal.aborted) return
    this.#running++
    try {
      const ending = latest().cancel ? 'cancelled' : await this.#runProcess(latest(), own)
      if (signal.aborted) return
      const name = entryName({ jid: order.jid, origin: own ? 'minion' : 'master' })
      if (await journal.start(name))
        await journal.interrupt(name, `its process ended (${ending}) before the function was called`)
      await journal.reap()
    } finally {
      this.#running--
      this.changed.ring()
    }
  }

  /** A job that needs no claim, because no master knows of it yet. */
  async runOwn(call: Call, own: OwnRun): Promise<void> {
    const jid = nextJid(this.#lastOwnJid)
    this.#lastOwnJid = jid
    if (own.reported) await this.setup.journal.admit(entryName({ jid, origin: 'minion' }))
    await this.run({ jid, fun: call.fun, args: encodeArguments(call), claimed: true }, own)
  }

  steer(job: JobOrder): void {
    const { processes, journal, log } = this.setup
    if (!job.cancel && !job.watched) return
    this.#orders.set(job.jid, job)
    if (job.watched) processes.tellWatched(job.jid)
    if (!job.cancel) return
    const pid = processes.pidOf(job.jid) ?? journal.pidOf(job.jid)
    if (pid !== undefined) endProcessTree(pid).catch((error: unknown) => log.error(describeError(error)))
    this.changed.ring()
  }

  #runProcess(job: JobOrder, own: OwnRun | undefined): Promise<string> {
    const { processes, config, grains, settings } = this.setup
    return processes.run({
      kind: 'job',
      job,
      own,
      settings: settings(),
      grains: grains(),
      opts: encodeValue(config.opts),
    })
  }
}

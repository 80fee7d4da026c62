import { LRUCache } from 'lru-cache'
import { Bell } from '../../shared/async/bell.ts'
import type { Daemon } from '../../shared/cli/daemon.ts'
import { BrineError, describeError } from '../../shared/errors/brine-error.ts'
import { type FileLock, tryLock } from '../../shared/files/lock.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { endProcessTree } from '../../shared/process/end-process-tree.ts'
import type { Result } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import { decodeDict, encodeValue } from '../../shared/values/codec.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Executor } from '../jobs/intake.ts'
import { JobClient } from '../jobs/job-client.ts'
import { Journal } from '../jobs/journal.ts'
import { interruptedReport } from '../jobs/reports.ts'
import { type Credentials, loadCredentials } from '../link/credentials.ts'
import { JobProcesses } from './job-processes.ts'
import { answerInDaemon } from './quick-functions.ts'

/** A job that an earlier daemon started is not our child, so only looking tells when it ends. */
const WHILE_JOBS_RUN_MS = 250
const WHILE_IDLE_MS = 30_000

/** The daemon. It keeps the link and the journal, and runs no code from the tree. */
export class Minion implements Daemon, Executor {
  readonly #client: JobClient
  readonly #processes: JobProcesses
  readonly #stop = new AbortController()
  /** Rings when a job ends or is cancelled. */
  readonly #changed = new Bell()
  /** Later word on jobs that may not have a process yet. */
  readonly #orders = new LRUCache<string, JobOrder>({ max: 256 })
  #running = 0
  #grains: Uint8Array = new Uint8Array()

  static async start(config: MinionConfig, log: Logger): Promise<Minion> {
    const journal = await Journal.open(config.paths.journal)
    const lock = await tryLock(config.paths.daemonLock)
    if (lock === undefined) throw new BrineError('failed', `another brine-minion is using ${config.options.data_dir}`)
    const minion = new Minion(config, log, journal, lock, await loadCredentials(config.options.pki_dir))
    await minion.#collectGrains()
    minion.#client.start()
    void minion.#tendJournal()
    return minion
  }

  private constructor(
    private readonly config: MinionConfig,
    private readonly log: Logger,
    private readonly journal: Journal,
    private readonly lock: FileLock,
    credentials: Credentials,
  ) {
    const { id, options } = config
    this.#client = new JobClient({
      id,
      options,
      credentials,
      log,
      records: journal,
      executor: this,
      grains: () => this.#grains,
    })
    this.#processes = new JobProcesses(
      () => this.#client.link,
      (grains) => {
        this.#grains = grains
      },
    )
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    this.#processes.release()
    await this.#client.close()
    await this.lock.release()
  }

  answer(job: JobOrder): Promise<Result | undefined> {
    return answerInDaemon(job, this.config, decodeDict(this.#grains), this.log)
  }

  async run(order: JobOrder): Promise<void> {
    const { jid } = order
    const limit = this.config.options.process_count_max
    while (limit > 0 && this.#running >= limit && !this.#stop.signal.aborted && !this.#orders.get(jid)?.cancel) {
      await this.#changed.wait(undefined, this.#stop.signal)
    }
    if (this.#stop.signal.aborted) return
    const job = this.#orders.get(jid) ?? order
    const ending = job.cancel ? 'cancelled' : await this.#runProcess(job)
    if (this.#stop.signal.aborted) return
    if (await this.journal.start(jid)) {
      await this.journal.finish(interruptedReport(jid, `its process ended (${ending}) before the function was called`))
    }
    await this.journal.reap()
    this.#changed.ring()
  }

  steer(job: JobOrder): void {
    if (!job.cancel && !job.watched) return
    this.#orders.set(job.jid, job)
    if (job.watched) this.#processes.tellWatched(job.jid)
    if (!job.cancel) return
    const pid = this.#processes.pidOf(job.jid) ?? this.journal.pidOf(job.jid)
    if (pid !== undefined) endProcessTree(pid).catch((error: unknown) => this.log.error(describeError(error)))
    this.#changed.ring()
  }

  async #runProcess(job: JobOrder): Promise<string> {
    const { settings } = this.#client
    this.#running++
    try {
      return await this.#processes.run({
        kind: 'job',
        job,
        settings,
        grains: this.#grains,
        opts: encodeValue(this.config.opts),
      })
    } finally {
      this.#running--
    }
  }

  async #collectGrains(): Promise<void> {
    const ending = await this.#processes.run({ kind: 'collectGrains', opts: encodeValue(this.config.opts) })
    if (this.#grains.length === 0) throw new BrineError('failed', `cannot collect the grains (${ending})`)
  }

  /** Picks up what the daemon is not told of: jobs from before its restart, and reports that `brine-call` left. */
  async #tendJournal(): Promise<void> {
    const { signal } = this.#stop
    let nextTrim = 0
    while (!signal.aborted) {
      let running: string[] = []
      try {
        running = await this.journal.reap()
        this.#client.courier.wake()
        if (performance.now() >= nextTrim) {
          nextTrim = performance.now() + WHILE_IDLE_MS
          await this.journal.trim()
        }
      } catch (error) {
        this.log.error(`cannot keep the journal: ${describeError(error)}`)
      }
      await this.#changed.wait(running.length > 0 ? WHILE_JOBS_RUN_MS : WHILE_IDLE_MS, signal)
    }
  }
}

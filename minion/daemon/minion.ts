import { setMaxListeners } from 'node:events'
import { coalesce } from '../../shared/base/async/coalesce.ts'
import { BrineError, describeError } from '../../shared/base/errors/brine-error.ts'
import type { Daemon } from '../../shared/cli/daemon.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { str } from '../../shared/data/values/repr.ts'
import { type FileLock, tryLock } from '../../shared/system/files/lock.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { endOrphans } from '../../shared/system/process/end-job.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { JobClient } from '../jobs/job-client.ts'
import type { CacheUpdate } from '../jobs/job-messages.ts'
import { Journal } from '../jobs/journal.ts'
import { type Credentials, loadCredentials } from '../link/credentials.ts'
import { EventSpool } from '../link/event-spool.ts'
import { BackgroundTasks } from './background-tasks.ts'
import { HostExecutor } from './host-executor.ts'
import { JobProcesses } from './job-processes.ts'

/** A job that an earlier daemon started is not our child, so only looking tells when it ends. */
const WHILE_JOBS_RUN_MS = 250
const WHILE_IDLE_MS = 30_000

/** The daemon. It keeps the link and the journal, and runs no code from the tree. */
export class Minion implements Daemon {
  readonly #client: JobClient
  readonly #processes: JobProcesses
  readonly #executor: HostExecutor
  readonly #events: EventSpool
  readonly #background: BackgroundTasks
  readonly #stop = new AbortController()
  #grains: Uint8Array = new Uint8Array()
  #readOnly: ReadonlySet<string> = new Set()

  /** Asked of a process, and only once the slots are full, so that the daemon need not load every function. */
  readonly #listReadOnly = coalesce(async () => {
    if (this.#readOnly.size === 0) await this.#processes.run({ kind: 'listReadOnly' })
    return this.#readOnly
  })

  readonly #endOrphans = coalesce(() =>
    endOrphans(this.config.paths.data).catch((error: unknown) => {
      this.log.error(`cannot end the programs of a job that died: ${describeError(error)}`)
    }),
  )

  static async start(config: MinionConfig, log: Logger): Promise<Minion> {
    const journal = await Journal.open(config.paths.journal)
    const lock = await tryLock(config.paths.daemonLock)
    if (lock === undefined) throw new BrineError('failed', `another brine-minion is using ${config.options.data_dir}`)
    const minion = new Minion(config, log, journal, lock, await loadCredentials(config.options.pki_dir))
    await minion.#collectGrains()
    minion.#client.start()
    void minion.#maintainJournal()
    void minion.#background.start()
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
    const { signal } = this.#stop
    setMaxListeners(0, signal)
    const grains = (): Uint8Array => this.#grains
    const processes = new JobProcesses(
      () => this.#client.link,
      (update) => this.#applyUpdate(update),
    )
    const executor = new HostExecutor({
      config,
      log,
      journal,
      processes,
      signal,
      grains,
      settings: () => this.#client.settings,
      readOnlyFunctions: () => this.#listReadOnly(),
    })
    this.#processes = processes
    this.#executor = executor
    this.#client = new JobClient({ id, options, credentials, log, records: journal, executor, grains })
    this.#events = new EventSpool(config.paths.eventSpool, this.#client.link, log)
    this.#background = new BackgroundTasks({
      config,
      log,
      signal,
      grains,
      channel: this.#client.link,
      events: this.#events,
      masterSettings: () => this.#client.settings,
      run: (call, own) => executor.runOwn(call, own),
      runEngines: () =>
        processes.run({
          kind: 'engines',
          opts: encodeValue(config.opts),
          settings: this.#client.settings,
          grains: grains(),
        }),
      runSaltBeacon: (beacon, listener) =>
        processes.run(
          { kind: 'beacon', beacon, opts: encodeValue(config.opts), settings: this.#client.settings, grains: grains() },
          listener,
        ),
    })
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    this.#processes.release()
    await this.#client.close()
    await this.lock.release()
  }

  #applyUpdate({ kind, data }: CacheUpdate): void {
    if (kind === 'grains') this.#grains = data
    else if (kind === 'readOnly') this.#readOnly = new Set(decodeDict(data).keys().map(str))
    else this.#background.pillarFetched(decodeDict(data))
  }

  async #collectGrains(): Promise<void> {
    const ending = await this.#processes.run({ kind: 'collectGrains', opts: encodeValue(this.config.opts) })
    if (this.#grains.length === 0) throw new BrineError('failed', `cannot collect the grains (${ending})`)
  }

  /** Picks up what the daemon is not told of: jobs from before its restart, and what a `brine-call` left. */
  async #maintainJournal(): Promise<void> {
    const { signal } = this.#stop
    let nextTrim = 0
    while (!signal.aborted) {
      let running: string[] = []
      try {
        running = await this.journal.reap()
        this.#client.reportSender.sendSpooled()
        this.#events.drain(signal)
        void this.#endOrphans()
        if (performance.now() >= nextTrim) {
          nextTrim = performance.now() + WHILE_IDLE_MS
          await this.journal.trim()
        }
      } catch (error) {
        this.log.error(`cannot keep the journal: ${describeError(error)}`)
      }
      await this.#executor.changed.wait(running.length > 0 ? WHILE_JOBS_RUN_MS : WHILE_IDLE_MS, signal)
    }
  }
}

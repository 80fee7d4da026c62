import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { enginesOf } from '../../../shared/config/python-options.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { prepareCursors, rulesOf } from '../../core/events/reactor-records.ts'
import type { JobService } from '../../core/jobs/job-service.ts'
import { followMasterJobs } from '../../core/jobs/master-jobs.ts'
import type { Store } from '../../core/store.ts'
import { SupervisedProcess } from './supervised-process.ts'

/** For a state or a runner that is under way on the master, and could not be resumed. */
const GRACE_MS = 5000

/**
 * Keeps the process that runs the reactor, the schedule and the master's own jobs, which starts once there is any of them.
 * Engines have another.
 */
export class AutomationProcess {
  readonly #stop = new AbortController()
  readonly #process: SupervisedProcess
  readonly #engines: SupervisedProcess

  constructor(
    private readonly config: MasterConfig,
    private readonly parts: { readonly store: Store; readonly jobs: JobService },
    private readonly log: Logger,
  ) {
    this.#process = new SupervisedProcess(
      {
        entry: 'automation-process',
        title: 'automation',
        graceMs: GRACE_MS,
        onSpawn: ({ pid }) => log.info(`the reactor, the schedule and orchestrations run in process ${pid}`),
      },
      config,
      log,
    )
    this.#engines = new SupervisedProcess({ entry: 'engines-process', title: 'engines' }, config, log)
  }

  /** A new rule misses no event that is fired once this has resolved. */
  prepare(): Promise<void> {
    return prepareCursors(rulesOf(this.config.options), this.parts.store)
  }

  /** The process uses the operators' socket, so that must be listening. */
  start(): void {
    if (enginesOf(this.config.opts).length > 0) this.#engines.start()
    const { reactor, schedule } = this.config.options
    if (reactor.length + schedule.size > 0) this.#process.start()
    else this.#startWhenNeeded().catch((error: unknown) => this.log.error(describeError(error)))
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    await Promise.all([this.#process.stop(), this.#engines.stop()])
  }

  async #startWhenNeeded(): Promise<void> {
    for await (const _open of followMasterJobs(this.parts.jobs, this.parts.store, this.#stop.signal))
      return this.#process.start()
  }
}

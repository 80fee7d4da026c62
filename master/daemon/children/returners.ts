import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { feedsOf, prepareFeeds } from '../../core/events/returner-records.ts'
import type { Store } from '../../core/store.ts'
import { SupervisedProcess } from './supervised-process.ts'

/** Keeps the process for `master_job_cache` and `event_return`, if either names a returner. */
export class ReturnerProcess {
  readonly #process: SupervisedProcess

  constructor(
    private readonly config: MasterConfig,
    private readonly store: Store,
    log: Logger,
  ) {
    this.#process = new SupervisedProcess({ entry: 'returner-process', title: 'returner' }, config, log)
  }

  /** A new returner misses no event that is fired once this has resolved. */
  prepare(): Promise<void> {
    return prepareFeeds(this.config.options, this.store)
  }

  /** The process uses the operators' socket, so that must be listening. */
  start(): void {
    if (feedsOf(this.config.options).length > 0) this.#process.start()
  }

  stop(): Promise<void> {
    return this.#process.stop()
  }
}

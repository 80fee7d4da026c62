import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { KeptProcess } from './kept-process.ts'

/** The processes that speak HTTP for a master. Each runs only if it is configured, and the master loads neither. */
export class WebProcesses {
  readonly #kept: readonly KeptProcess[]

  constructor(config: MasterConfig, log: Logger) {
    const { api_port, webhook_url } = config.options
    const roles = [
      ...(api_port === undefined ? [] : [{ entry: 'api-process', title: 'API' }]),
      ...(webhook_url === undefined ? [] : [{ entry: 'webhook-process', title: 'webhook' }]),
    ]
    this.#kept = roles.map((role) => new KeptProcess(role, config, log))
  }

  /** Throws if one of them cannot start, so that the master does not run without it. */
  async start(): Promise<void> {
    for (const each of this.#kept) each.start()
    await Promise.all(this.#kept.map((each) => each.ready()))
  }

  async stop(): Promise<void> {
    await Promise.all(this.#kept.map((each) => each.stop()))
  }
}

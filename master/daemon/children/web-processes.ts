import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { SupervisedProcess } from './supervised-process.ts'

/** The processes that speak HTTP for a master. Each runs only if it is configured, and the master loads neither. */
export class WebProcesses {
  readonly #processes: readonly SupervisedProcess[]

  constructor(config: MasterConfig, log: Logger) {
    const { api_port, webhook_url } = config.options
    const roles = [
      ...(api_port === undefined ? [] : [{ entry: 'api-process', title: 'API' }]),
      ...(webhook_url === undefined ? [] : [{ entry: 'webhook-process', title: 'webhook' }]),
    ]
    this.#processes = roles.map((role) => new SupervisedProcess(role, config, log))
  }

  /** Throws if one of them cannot start, so that the master does not run without it. */
  async start(): Promise<void> {
    for (const each of this.#processes) each.start()
    await Promise.all(this.#processes.map((each) => each.ready()))
  }

  async stop(): Promise<void> {
    await Promise.all(this.#processes.map((each) => each.stop()))
  }
}

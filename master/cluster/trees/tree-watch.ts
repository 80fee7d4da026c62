import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { scanSettingsOf } from '../../core/trees/tree-scanner.ts'
import { DigestWatch } from './digest-watch.ts'
import { optionsDigest, rootsOf, type Trees } from './layout.ts'

/** The digests of this machine's trees. Renders wait for pillar's, so a large file in the other must not hold it up. */
export class TreeWatch {
  readonly pillar: DigestWatch
  readonly #files: DigestWatch | undefined
  readonly #options: string

  constructor({ opts, options }: MasterConfig, role: 'master' | 'worker', log: Logger) {
    const roots = rootsOf(opts)
    const intervalMs = options.cluster_heartbeat_interval * 1000
    this.pillar = new DigestWatch({ tree: 'pillar', roots }, intervalMs, log)
    if (role === 'master')
      this.#files = new DigestWatch({ tree: 'files', roots, served: scanSettingsOf(options) }, intervalMs, log)
    this.#options = optionsDigest(opts)
  }

  get latest(): Trees | undefined {
    const pillar = this.pillar.latest
    return pillar === undefined ? undefined : { files: this.#files?.latest, pillar, options: this.#options }
  }

  async close(): Promise<void> {
    await Promise.all([this.pillar.close(), this.#files?.close()])
  }
}

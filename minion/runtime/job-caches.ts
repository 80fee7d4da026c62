import { join } from 'node:path'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'
import { CacheFile } from '../../shared/system/crypto/cache-file.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { RememberedRenders } from '../../states/cache/remembered-renders.ts'
import type { MinionConfig } from '../config/minion-config.ts'

const MAX_BYTES = 32 * 2 ** 20
const KEEP_RENDERS_DAYS = 7

/** What one job takes over from earlier ones, and leaves for later ones. Nothing is read until it is needed. */
export class JobCaches {
  readonly renders: RememberedRenders
  /** The parts of the last pillar that came from the master, by their digests. */
  readonly pillar: CacheFile
  readonly #renderFile: CacheFile

  constructor({ options, paths }: MinionConfig) {
    const open = (name: string, keepDays: number): CacheFile =>
      new CacheFile({
        path: join(options.cachedir, name),
        keyPath: join(paths.data, 'cache-key-v1'),
        maxBytes: MAX_BYTES,
        keepDays,
      })
    this.pillar = open('pillar-parts-v1', 0)
    this.#renderFile = open('renders-v1', KEEP_RENDERS_DAYS)
    this.renders = new RememberedRenders(this.#renderFile)
  }

  /** A cache that cannot be written costs the next job time, and nothing else. */
  save(log: Logger): void {
    const { reused, rendered } = this.renders.counts
    if (reused > 0) log.info(`reused the output of ${reused} of ${reused + rendered} templates`)
    try {
      this.pillar.save()
      this.#renderFile.save()
    } catch (error) {
      if (!isSystemError(error)) throw error
      log.info(`cannot keep what this job rendered: ${error.message}`)
    }
  }
}

import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { pause } from '../../../shared/async/bell.ts'
import { coalesce } from '../../../shared/async/coalesce.ts'
import { messageOf } from '../../../shared/errors/brine-error.ts'
import type { Logger } from '../../../shared/log/logger.ts'
import { entryPoint } from '../../../shared/process/entry-point.ts'
import type { MasterConfig } from '../../config/master-config.ts'
import { scanSettingsOf } from '../../files/file-server.ts'
import type { Role } from '../members/member.ts'
import type { DigesterSetup } from './digester.ts'
import { optionsDigest, rootsOf, type Trees } from './layout.ts'

/** A large tree is read less often, so that this takes about a fiftieth of a core at most. */
const REST_FACTOR = 50
const LONGEST_REST_MS = 60_000

/** Keeps the digests of this machine's trees, from a thread of its own. */
export class TreeWatch {
  /** Undefined before the first reading, and while the trees cannot be read. */
  latest: Trees | undefined
  /** Gives a reading that began after the call. */
  readonly fresh = coalesce(() => this.#read())
  readonly #setup: DigesterSetup
  readonly #options: string
  readonly #stop = new AbortController()
  #thread: Worker | undefined
  #lastFault = ''

  constructor(
    { opts, options }: MasterConfig,
    role: Role,
    private readonly log: Logger,
  ) {
    this.#setup = { roots: rootsOf(opts), served: role === 'master' ? scanSettingsOf(options) : undefined }
    this.#options = optionsDigest(opts)
    void this.#keepReading(options.cluster_heartbeat_interval * 1000)
  }

  async close(): Promise<void> {
    this.#stop.abort()
    await this.#thread?.terminate()
  }

  async #keepReading(intervalMs: number): Promise<void> {
    const { signal } = this.#stop
    // The first reading hashes every file, and says nothing about the cost of the next.
    for (let first = true; !signal.aborted; first = false) {
      const startedAt = performance.now()
      await this.fresh()
      const restMs = first ? 0 : Math.min((performance.now() - startedAt) * REST_FACTOR, LONGEST_REST_MS)
      await pause(Math.max(intervalMs, restMs), signal)
    }
  }

  async #read(): Promise<Trees | undefined> {
    const { signal } = this.#stop
    try {
      signal.throwIfAborted()
      this.#thread ??= new Worker(entryPoint('digest-thread'), {
        workerData: this.#setup,
        resourceLimits: { maxYoungGenerationSizeMb: 4 },
      })
      this.#thread.postMessage(null)
      const [digests] = (await once(this.#thread, 'message', { signal })) as [Omit<Trees, 'options'>]
      this.latest = { ...digests, options: this.#options }
      this.#lastFault = ''
    } catch (error) {
      if (signal.aborted) return undefined
      this.#thread = undefined
      this.latest = undefined
      const fault = `the trees cannot be compared with those of other members: ${messageOf(error)}`
      if (fault !== this.#lastFault) this.log.warning(fault)
      this.#lastFault = fault
    }
    return this.latest
  }
}

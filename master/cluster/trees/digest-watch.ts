import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { pause } from '../../../shared/base/async/bell.ts'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import type { DigesterSetup } from './digester.ts'

/** A large tree is read less often, so that this takes about a fiftieth of a core at most. */
const REST_FACTOR = 50
const LONGEST_REST_MS = 60_000
/** A tree on a mount that has hung must not hold a render for ever. */
const PATIENCE_MS = 10_000

/** Keeps the digest of one tree, from a thread of its own. */
export class DigestWatch {
  /** Undefined before the first reading, and while the tree cannot be read. */
  latest: string | undefined
  readonly #readAgain = coalesce(() => this.#read())
  readonly #stop = new AbortController()
  #thread: Worker | undefined
  #lastFault = ''

  constructor(
    private readonly setup: DigesterSetup,
    intervalMs: number,
    private readonly log: Logger,
  ) {
    void this.#keepReading(intervalMs)
  }

  /** Gives a reading that began after the call, or undefined if none comes soon. */
  async fresh(): Promise<string | undefined> {
    const over = new AbortController()
    const tooLate = pause(PATIENCE_MS, over.signal).then(() => undefined)
    return Promise.race([this.#readAgain(), tooLate]).finally(() => over.abort())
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
      await this.#readAgain()
      const restMs = first ? 0 : Math.min((performance.now() - startedAt) * REST_FACTOR, LONGEST_REST_MS)
      await pause(Math.max(intervalMs, restMs), signal)
    }
  }

  async #read(): Promise<string | undefined> {
    const { signal } = this.#stop
    try {
      signal.throwIfAborted()
      this.#thread ??= new Worker(entryPoint('digest-thread'), {
        workerData: this.setup,
        resourceLimits: { maxYoungGenerationSizeMb: 4 },
      }).on('error', () => {
        this.#thread = undefined
      })
      this.#thread.postMessage(null)
      const [digest] = (await once(this.#thread, 'message', { signal })) as [string]
      this.latest = digest
      this.#lastFault = ''
    } catch (error) {
      this.latest = undefined
      const fault = `a tree cannot be compared with those of other members: ${messageOf(error)}`
      if (fault !== this.#lastFault && !signal.aborted) this.log.warning(fault)
      this.#lastFault = fault
    }
    return this.latest
  }
}

import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { FaultLog } from '../../../shared/system/log/fault-log.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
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
  readonly #faults: FaultLog
  #thread: WorkerThread<null, string> | undefined

  constructor(
    private readonly setup: DigesterSetup,
    intervalMs: number,
    log: Logger,
  ) {
    this.#faults = new FaultLog(log, 'warning')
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
    await this.#thread?.close()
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
      if (!this.#thread?.isRunning) this.#thread = new WorkerThread('digest-thread', { data: this.setup })
      this.latest = await this.#thread.ask(null)
      this.#faults.clear()
    } catch (error) {
      this.latest = undefined
      if (!signal.aborted)
        this.#faults.report(`a tree cannot be compared with those of other members: ${messageOf(error)}`)
    }
    return this.latest
  }
}

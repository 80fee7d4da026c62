import { createHash } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import type { Job, Queue, Worker } from 'bullmq'
import type { Redis } from 'ioredis'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import type { Vault } from '../../shared/system/crypto/vault.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { BoundedQueue, MAX_WAITING_BYTES } from '../core/bounded-queue.ts'
import {
  loggingFaults,
  type QueueLimits,
  type TaskHandler,
  type TaskQueue,
  type TaskQueues,
} from '../core/task-queues.ts'
import { connectForBullmq, openQueue, openWorker } from './redis/bullmq.ts'
import { Durability, requireReplicas } from './redis/replicas.ts'
import { clusterVault } from './redis/seal.ts'
import type { ClusterSettings } from './redis/settings.ts'

/** Masters of other releases open the tasks that this one seals, so it is fixed. */
const SEAL_PURPOSE = 'chores'
/** As Redis shows them in CLIENT LIST. */
const CONNECTION_NAMES = { offering: 'chore-offers', working: 'chores' }
/** Offers that wait in this process, for one queue, while Redis is slow or away. */
const MAX_WAITING_OFFERS = 10_000

/** A cluster's queues. Each is a BullMQ queue, whose tasks are sealed with the cluster secret. */
export class RedisQueues implements TaskQueues {
  readonly areShared = true
  /** Apart from the workers', because waiting for replicas holds up all else on a connection. */
  readonly #offering: Redis
  readonly #working: Redis
  readonly #vault: Vault
  readonly #durability: Durability
  readonly #workers: Worker[] = []
  readonly #stop = new AbortController()

  constructor(
    private readonly settings: ClusterSettings,
    private readonly log: Logger,
  ) {
    this.#offering = connectForBullmq(settings, CONNECTION_NAMES.offering)
    this.#working = connectForBullmq(settings, CONNECTION_NAMES.working)
    this.#vault = clusterVault(settings, SEAL_PURPOSE)
    this.#durability = new Durability(settings)
    this.#offering.on('ready', () => this.#durability.startOver())
    setMaxListeners(0, this.#stop.signal)
  }

  open<T>(name: string, limits: QueueLimits, handler: TaskHandler<T>): TaskQueue<T> {
    const { log } = this
    const handle = loggingFaults(handler, log)
    const queue = openQueue<string>(name, this.#offering, log)
    const setWidth = (): void => void queue.setGlobalConcurrency(limits.width).catch(() => {})
    // Again at each connection, since it may be to a store that was built anew.
    this.#offering.on('ready', setWidth)
    setWidth()
    const work = ({ data }: Job<string>, signal: AbortSignal): Promise<void> =>
      handle(unpack(this.#vault.unlock(Buffer.from(data, 'base64'))) as T, signal)
    this.#workers.push(openWorker(name, { connection: this.#working, concurrency: limits.width, log }, work))

    const offers = new BoundedQueue(1, MAX_WAITING_OFFERS)
    return {
      add: (key, task, bytes = 0) =>
        new Promise((resolve) => {
          const offer = async (): Promise<void> => resolve(await this.#offerUntilDurable(queue, limits, key, task))
          if (!offers.add(offer, bytes)) resolve(false)
        }),
    }
  }

  /** Running tasks are left to stall, and so pass to another master. */
  async close(): Promise<void> {
    this.#stop.abort()
    const closing = this.#workers.map(async (worker) => {
      const closed = worker.close(true)
      // Disconnect first, so that a handler which returns early is not recorded as done.
      this.#working.disconnect()
      worker.cancelAllJobs()
      await closed
    })
    await Promise.all(closing)
    this.#working.disconnect()
    this.#offering.disconnect()
  }

  /** BullMQ never waits for replicas, so an offer that a failover could still undo is made again. */
  async #offerUntilDurable(
    queue: Queue<Job<string>>,
    limits: QueueLimits,
    key: string,
    task: unknown,
  ): Promise<boolean> {
    const { signal } = this.#stop
    for (const backoff = new Backoff(100, 2000); !signal.aborted; await pause(backoff.next(), signal)) {
      try {
        // On a former primary it would run, beside the same task on the new one.
        const inStep = await requireReplicas(this.#offering, this.settings)
        if (!(await this.#offer(queue, limits, key, task))) return false
        await this.#durability.confirm(this.#offering, inStep)
        break
      } catch (error) {
        this.log.debug(`cannot offer a task to the queue ${queue.name}: ${messageOf(error)}`)
      }
    }
    return true
  }

  async #offer(queue: Queue<Job<string>>, limits: QueueLimits, key: string, task: unknown): Promise<boolean> {
    const id = createHash('sha256').update(key).digest('base64url')
    const [open, holder] = await Promise.all([
      queue.getJobCountByTypes('active', 'waiting'),
      queue.getDeduplicationJobId(id),
    ])
    if (holder !== null) return true
    const data = Buffer.from(this.#vault.lock(pack(task))).toString('base64')
    // The sizes of those that wait are not known here, so they are taken to be like this one.
    const waiting = open + 1 - limits.width
    if (waiting > limits.capacity || (waiting - 1) * data.length > MAX_WAITING_BYTES) return false
    await queue.add(queue.name, data, { deduplication: { id, ttl: limits.rememberMs } })
    return true
  }
}

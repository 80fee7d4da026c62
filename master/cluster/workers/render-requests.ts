import type { Job, Queue } from 'bullmq'
import type { Redis } from 'ioredis'
import { LRUCache } from 'lru-cache'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Member } from '../members/member.ts'
import { connectForBullmq, openQueue } from '../redis/bullmq.ts'
import { RedisConnection } from '../redis/connection.ts'
import type { ClusterSettings } from '../redis/settings.ts'
import {
  channelOf,
  queueOf,
  type RenderOutcome,
  type RenderRequest,
  type SealedRequest,
  sealsFor,
  WORKING_INTERVAL_MS,
} from './protocol.ts'

/** Counted in ticks of a timer and not by the clock, so that a stall of this process is not held against a worker. */
const MAX_SILENT_TICKS = 8
const MAX_OPEN_QUEUES = 256

interface OpenRequest {
  readonly worker: Member
  silentTicks: number
  settle(outcome: RenderOutcome | undefined): void
}

/** A master's requests to workers: out through BullMQ, and back on a channel that only this process hears. */
export class RenderRequests {
  readonly #seals: ReturnType<typeof sealsFor>
  readonly #sender: Redis
  readonly #listener: RedisConnection
  readonly #queues: LRUCache<string, Queue<Job<SealedRequest>>>
  readonly #open = new Map<number, OpenRequest>()
  readonly #countsByWorker = new Map<string, number>()
  readonly #ticker = setInterval(() => this.#tick(), WORKING_INTERVAL_MS).unref()
  #subscribed = false
  #lastId = 0

  constructor(
    settings: ClusterSettings,
    private readonly master: string,
    log: Logger,
  ) {
    this.#seals = sealsFor(settings)
    this.#sender = connectForBullmq(settings, 'render-orders')
    this.#queues = new LRUCache({
      max: MAX_OPEN_QUEUES,
      memoMethod: (name) => openQueue<SealedRequest>(queueOf(name), this.#sender, log),
      dispose: (queue) => void queue.close().catch(() => {}),
    })
    this.#listener = new RedisConnection(settings, { name: 'render-replies' })
    this.#listener.client
      .on('ready', () => void this.#subscribe())
      .on('close', () => {
        this.#subscribed = false
      })
      .on('messageBuffer', (_channel, sealed) => this.#receive(sealed))
  }

  /** Whether a request could go out, and its reply come back. */
  get ready(): boolean {
    return this.#subscribed && this.#sender.status === 'ready'
  }

  /** The open requests of one worker's instance, or of all. */
  count(worker?: string): number {
    return worker === undefined ? this.#open.size : (this.#countsByWorker.get(worker) ?? 0)
  }

  /** Undefined if nothing is heard of the request for some seconds, whatever the cause. */
  send(worker: Member, work: Pick<RenderRequest, 'task' | 'tree'>): Promise<RenderOutcome | undefined> {
    const id = ++this.#lastId
    const sealed = this.#seals.requests.seal({ id, master: this.master, worker: worker.instance, ...work })
    return new Promise((settle) => {
      this.#open.set(id, { worker, silentTicks: 0, settle })
      this.#countsByWorker.set(worker.instance, this.count(worker.instance) + 1)
      this.#queues
        .memo(worker.name)
        .add(work.task.kind, { sealed: sealed.toString('base64') }, { jobId: this.#jobId(id) })
        .catch(() => {
          // A queue whose first contact with Redis failed stays broken.
          this.#queues.delete(worker.name)
          this.#settle(id, undefined)
        })
    })
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker)
    this.#subscribed = false
    for (const id of this.#open.keys()) this.#settle(id, { kind: 'declined' })
    this.#listener.close()
    this.#sender.disconnect()
  }

  async #subscribe(): Promise<void> {
    this.#subscribed = await this.#listener.client.subscribe(channelOf(this.master)).then(Boolean, () => false)
  }

  #receive(sealed: Uint8Array): void {
    const reply = this.#seals.replies.open(sealed)
    if (reply?.master !== this.master) return
    if ('outcome' in reply) this.#settle(reply.id, reply.outcome)
    else {
      for (const id of reply.working) {
        const open = this.#open.get(id)
        if (open !== undefined) open.silentTicks = 0
      }
    }
  }

  #tick(): void {
    for (const [id, open] of this.#open) {
      if (++open.silentTicks <= MAX_SILENT_TICKS) continue
      this.#settle(id, undefined)
      // If this fails the request is at worst done twice, and its reply ignored.
      this.#queues
        .get(open.worker.name)
        ?.remove(this.#jobId(id))
        .catch(() => {})
    }
  }

  #settle(id: number, outcome: RenderOutcome | undefined): void {
    const open = this.#open.get(id)
    if (open === undefined) return
    this.#open.delete(id)
    const { instance } = open.worker
    if (this.count(instance) > 1) this.#countsByWorker.set(instance, this.count(instance) - 1)
    else this.#countsByWorker.delete(instance)
    open.settle(outcome)
  }

  /** So that an `add` that is sent again after an outage is still one job. */
  #jobId(id: number): string {
    return `r${this.master}-${id}`
  }
}

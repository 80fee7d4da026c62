import type { Worker } from 'bullmq'
import type { Redis } from 'ioredis'
import { checkPillarOptions } from '../../../modules/pillar/compile/check-options.ts'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { describeError } from '../../../shared/base/errors/brine-error.ts'
import type { Daemon } from '../../../shared/cli/daemon.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import { ThreadPool } from '../../core/pillar/threads/thread-pool.ts'
import { memberName } from '../members/member.ts'
import { Membership } from '../members/membership.ts'
import { connectForBullmq, openWorker } from '../redis/bullmq.ts'
import { RedisConnection } from '../redis/connection.ts'
import { type ClusterSettings, requireCluster } from '../redis/settings.ts'
import { checkMembership } from '../store/header.ts'
import { TreeWatch } from '../trees/tree-watch.ts'
import {
  channelOf,
  dropQueue,
  queueOf,
  type RenderReply,
  type SealedRequest,
  sealsFor,
  WORKING_INTERVAL_MS,
} from './protocol.ts'
import { Renderer } from './renderer.ts'

/** How many requests are on their way from Redis at once. BullMQ starts on none until it has fetched this many, or all. */
const FETCHES = 32

/** `brine-worker`: renders pillar for the masters of a cluster. It keeps nothing, so it may be killed at any time. */
export class WorkerDaemon implements Daemon {
  readonly #name: string
  readonly #seals: ReturnType<typeof sealsFor>
  readonly #pool: ThreadPool
  readonly #trees: TreeWatch
  readonly #renderer: Renderer
  readonly #membership: Membership
  /** The numbers of the requests that are running or waiting, by master. */
  readonly #held = new Map<string, Set<number>>()
  readonly #underWay = new Set<Promise<void>>()
  readonly #ticker = setInterval(() => this.#reportWorking(), WORKING_INTERVAL_MS).unref()
  #intake: { readonly connection: Redis; readonly worker: Worker<SealedRequest> } | undefined

  static async start(config: MasterConfig, log: Logger): Promise<WorkerDaemon> {
    const settings = requireCluster(config.options, 'brine-worker')
    await checkPillarOptions(config.opts)
    const daemon = new WorkerDaemon(config, settings, new RedisConnection(settings, { name: 'worker', log }), log)
    try {
      await daemon.#join()
      return daemon
    } catch (error) {
      await daemon.stop()
      throw error
    }
  }

  private constructor(
    private readonly config: MasterConfig,
    private readonly settings: ClusterSettings,
    private readonly connection: RedisConnection,
    private readonly log: Logger,
  ) {
    const { options, opts } = config
    this.#name = memberName(options, 'worker')
    this.#seals = sealsFor(settings)
    this.#pool = new ThreadPool({ threads: options.worker_threads, memoryMb: options.worker_memory_mb, log })
    this.#trees = new TreeWatch(config, 'worker', log)
    this.#renderer = new Renderer(opts, this.#pool, this.#trees)
    const describe = () => ({ trees: this.#trees.latest })
    this.#membership = new Membership({ name: this.#name, role: 'worker', options, settings, log, describe })
  }

  async stop(): Promise<void> {
    await this.#membership.stop()
    const isLeaving = this.#intake !== undefined && this.connection.connected
    // Masters go on sending requests until their next heartbeat.
    if (isLeaving) await pause(1.5 * this.config.options.cluster_heartbeat_interval * 1000)
    await Promise.all([this.#pool.close(), this.#trees.close()])
    const tidied = new Notifier()
    void this.#tidy().finally(() => tidied.notify())
    if (isLeaving) await tidied.wait(this.settings.timeoutMs)
    clearInterval(this.#ticker)
    this.#intake?.connection.disconnect()
    this.connection.close()
  }

  async #join(): Promise<void> {
    await checkMembership(this.settings, this.connection)
    await this.#trees.pillar.fresh()
    const connection = connectForBullmq(this.settings, 'worker-orders')
    const setup = { connection, concurrency: FETCHES, log: this.log }
    const worker = openWorker<SealedRequest>(queueOf(this.#name), setup, async ({ data }) => this.#take(data))
    this.#intake = { connection, worker }
    await this.#membership.start()
    this.log.info(`${this.#name} is taking renders`)
  }

  /** What is left if this fails is a few small keys, which the next worker of this name takes over. */
  async #tidy(): Promise<void> {
    if (this.#intake === undefined) return
    try {
      await this.#intake.worker.close(this.#intake.connection.status !== 'ready')
      await Promise.all(this.#underWay)
      await this.connection.run((redis) => dropQueue(redis, this.#name))
    } catch {
      this.log.debug('its queue was left in Redis')
    }
  }

  /**
   * The job ends here, and the request waits in the pool, where it can be reported as held. If this process dies, it is
   * the master that gives the request up, sooner than BullMQ would. Masters' lanes bound the number of requests.
   */
  #take(request: SealedRequest): void {
    const work = this.#carryOut(request)
      .catch((error: unknown) => this.log.error(describeError(error)))
      .finally(() => this.#underWay.delete(work))
    this.#underWay.add(work)
  }

  async #carryOut({ sealed }: SealedRequest): Promise<void> {
    const request = this.#seals.requests.open(Buffer.from(sealed, 'base64'))
    if (request === undefined) return this.log.warning("a request that the cluster's secret does not open was dropped")
    const { id, master } = request
    // It was meant for an earlier process of this name, whose trees may have been others.
    if (request.worker !== this.#membership.instance) return this.#reply({ master, id, outcome: { kind: 'declined' } })
    const held = remember(this.#held, master, () => new Set())
    // BullMQ may give a job again, as after an outage.
    if (held.has(id)) return
    held.add(id)
    try {
      await this.#reply({ master, id, outcome: await this.#renderer.render(request) })
    } finally {
      held.delete(id)
      if (held.size === 0) this.#held.delete(master)
    }
  }

  #reportWorking(): void {
    if (!this.connection.connected) return
    for (const [master, held] of this.#held) void this.#reply({ master, working: [...held] })
  }

  /** A master that hears nothing renders by itself, so a reply that cannot be sent needs no second try. */
  async #reply(reply: RenderReply): Promise<void> {
    const sealed = this.#seals.replies.seal(reply)
    await this.connection.run((redis) => redis.publish(channelOf(reply.master), sealed)).catch(() => {})
  }
}

import { checkPillarOptions } from '../../modules/pillar/compile/check-options.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Daemon } from '../../shared/cli/daemon.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { unpostedMessage } from '../api/webhook/status.ts'
import { checkAutomationOptions } from '../automation/settings.ts'
import { Acl } from '../control/access/acl.ts'
import { checkExternalAuth } from '../control/access/external-auth.ts'
import { clock } from '../core/clock.ts'
import type { MasterConfig } from '../core/config.ts'
import { retentionOf } from '../core/jobs/retention.ts'
import type { Peers } from '../core/peers.ts'
import { checkTopsSources } from '../core/pillar/master-tops.ts'
import type { TaskQueues } from '../core/task-queues.ts'
import { openPeers, openStore, openTaskQueues } from './backends.ts'
import { type Backends, buildParts, type Parts } from './parts.ts'

const SWEEP_MS = 250
const PRESENCE_MS = 1000
const CLEAN_UP_MS = 2000
const CLEAN_UP_QUEUE = { width: 1, capacity: 1, rememberMs: 60_000 }

/** The daemon. Its main thread only moves messages: rendering, hashing and the disk are on other threads. */
export class Master implements Daemon {
  readonly failed: Promise<never>
  readonly #stop = new AbortController()

  static async start(config: MasterConfig, log: Logger): Promise<Master> {
    const { options } = config
    await checkPillarOptions(config.opts)
    await checkTopsSources(config.opts)
    const acl = new Acl(options)
    checkExternalAuth(options, log)
    checkAutomationOptions(options)
    const store = await openStore(config, { log, outbox: options.webhook_url !== undefined })
    let peers: Peers | undefined
    let queues: TaskQueues | undefined
    let master: Master | undefined
    try {
      peers = await openPeers(options, log)
      queues = await openTaskQueues(options, log)
      const backends = { store, peers, queues }
      master = new Master(config, backends, await buildParts(config, acl, backends, log), log)
      await master.#listen()
      return master
    } catch (error) {
      if (master !== undefined) await master.stop()
      else await Promise.all([queues?.close(), peers?.close(), store.close()])
      throw error
    }
  }

  private constructor(
    private readonly config: MasterConfig,
    private readonly backends: Backends,
    private readonly parts: Parts,
    private readonly log: Logger,
  ) {
    this.failed = backends.store.failed
  }

  async stop(): Promise<void> {
    const { store, peers, queues } = this.backends
    const { member, automation, web, server, saltServer, operators, pillar, files, renders } = this.parts
    this.#stop.abort()
    await member?.stop()
    await queues.close()
    await Promise.all([automation.stop(), web.stop(), this.parts.peerRunners.stop(), this.parts.returners.stop()])
    await Promise.all([server.close(), saltServer?.close()])
    await operators.close()
    pillar.close()
    await Promise.all([files.close(), renders.close()])
    await peers.close()
    await store.close()
  }

  async #listen(): Promise<void> {
    const { config, log } = this
    const { peers, queues } = this.backends
    const { jobs, rollouts, presence, member, automation, web, server, saltServer, operators } = this.parts
    peers.start()
    // Before any minion can claim a job whose time ran out while the master was down.
    await jobs.expireOverdue().catch((error: unknown) => log.error(describeError(error)))
    await automation.prepare().catch((error: unknown) => log.error(describeError(error)))
    await this.parts.returners.prepare().catch((error: unknown) => log.error(describeError(error)))
    await server.bind()
    await saltServer?.bind()
    await operators.listen()
    await member?.start()
    automation.start()
    this.parts.peerRunners.start()
    this.parts.returners.start()
    server.serve(config.paths)

    void this.#every(SWEEP_MS, () => server.sweep())
    void this.#every(SWEEP_MS, () => jobs.expireOverdue())
    void this.#every(PRESENCE_MS, () => presence.update())
    await rollouts.resume()
    void this.#every(CLEAN_UP_MS, async () => {
      // A Redis that is full takes no message and no task, and only pruning makes room.
      if (peers.outOfTouchMs > CLEAN_UP_MS) await this.#prune()
    })
    const cleanUp = queues.open('clean-up', CLEAN_UP_QUEUE, () => this.#cleanUp())
    void this.#every(CLEAN_UP_MS, async () => {
      await cleanUp.add(String(Math.floor(Date.now() / CLEAN_UP_MS)), null)
    })
    await web.start()
    log.info(
      `listening on ${config.options.interface}, ports ${config.options.publish_port} and ${config.options.ret_port}`,
    )
  }

  async #cleanUp(): Promise<void> {
    // A master may have died between storing a rollout and beginning it.
    if (this.backends.queues.areShared) await this.parts.rollouts.resume()
    await this.#prune()
  }

  async #prune(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const { more, unposted } = await this.backends.store.prune(retentionOf(this.config.options, clock))
      if (unposted > 0) this.log.error(unpostedMessage(unposted))
      if (!more) return
    }
  }

  /** Repeats some work. A fault that lasts, such as a full disk, is logged once. */
  async #every(intervalMs: number, work: () => MaybePromise<void>): Promise<void> {
    const { signal } = this.#stop
    const faults = new FaultLog(this.log)
    for (;;) {
      const due = performance.now() + intervalMs
      await pause(intervalMs, signal)
      // After a stall, read what minions sent meanwhile before judging them silent.
      if (performance.now() - due > 1000) await pause(intervalMs, signal)
      if (signal.aborted) return
      try {
        await work()
        faults.clear()
      } catch (error) {
        if (!signal.aborted) faults.report(describeError(error))
      }
    }
  }
}

import { checkPillarOptions } from '../../modules/pillar/compile/check-options.ts'
import { pause } from '../../shared/base/async/bell.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Daemon } from '../../shared/cli/daemon.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { unpostedMessage } from '../api/webhook/status.ts'
import { checkAutomationOptions } from '../automation/reactor/settings.ts'
import { Acl } from '../control/access/acl.ts'
import { checkExternalAuth } from '../control/access/external-auth.ts'
import { operatorHandlers } from '../control/server/handlers.ts'
import { OperatorServer } from '../control/server/server.ts'
import { clock } from '../core/clock.ts'
import type { MasterConfig } from '../core/config.ts'
import { retentionOf } from '../core/jobs/retention.ts'
import { Dispatcher } from '../transports/brine/dispatcher.ts'
import { OpenFiles } from '../transports/brine/open-files.ts'
import { minionRoutes } from '../transports/brine/routes.ts'
import { openStore } from './backends.ts'
import { Supervisor } from './children/automation.ts'
import { WebProcesses } from './children/web-processes.ts'
import { HealthMonitor } from './health-monitor.ts'
import { assemble, type Services } from './services.ts'

const SWEEP_MS = 250
const PRESENCE_MS = 1000
const CLEAN_UP_MS = 2000
const CLEAN_UP_LINE = { width: 1, capacity: 1, rememberMs: 60_000 }

/** The daemon. Its main thread only moves messages: rendering, hashing and the disk are on other threads. */
export class Master implements Daemon {
  readonly failed: Promise<never>
  readonly #dispatcher: Dispatcher
  readonly #openFiles: OpenFiles
  readonly #operators: OperatorServer
  readonly #automation: Supervisor
  readonly #web: WebProcesses
  readonly #stop = new AbortController()

  static async start(config: MasterConfig, log: Logger): Promise<Master> {
    await checkPillarOptions(config.opts)
    const acl = new Acl(config.options)
    checkExternalAuth(config.options, log)
    checkAutomationOptions(config.options)
    const store = await openStore(config, { log, outbox: config.options.webhook_url !== undefined })
    const services = await assemble(config, store, log).catch(async (error: unknown) => {
      await store.close()
      throw error
    })
    const master = new Master(services, acl)
    try {
      await master.#listen()
      return master
    } catch (error) {
      await master.stop()
      throw error
    }
  }

  private constructor(
    private readonly services: Services,
    acl: Acl,
  ) {
    const { config, log, requests, sessions, store } = services
    this.#openFiles = new OpenFiles(sessions, log)
    const routes = this.#openFiles.guard(minionRoutes(services))
    this.#dispatcher = new Dispatcher(requests, sessions, routes, log, config.options)
    const health = new HealthMonitor(services, this.#dispatcher, this.#openFiles)
    this.#operators = new OperatorServer(services, acl, operatorHandlers(services, health))
    this.#automation = new Supervisor(config, services.events, log)
    this.#web = new WebProcesses(config, log)
    this.failed = store.failed
  }

  async stop(): Promise<void> {
    const { requests, bus, files, pillar, queue, store, peers, queues } = this.services
    this.#stop.abort()
    await this.services.member?.stop()
    await queues.close()
    await Promise.all([this.#automation.stop(), this.#web.stop()])
    requests.close()
    await bus.close()
    await this.#operators.close()
    this.#openFiles.close()
    pillar.close()
    await Promise.all([files.close(), queue.close()])
    await peers.close()
    await store.close()
  }

  async #listen(): Promise<void> {
    const { config, log, requests, bus, sessions, jobs, rollouts, presence, peers, queues } = this.services
    peers.start()
    // Before any minion can claim a job whose time ran out while the master was down.
    await jobs.expireOverdue().catch((error: unknown) => log.error(describeError(error)))
    await this.#automation.listen()
    this.#openFiles.countOwn()
    await bus.bind()
    await requests.bind()
    await this.#operators.listen()
    this.#openFiles.openNotice(config.paths.shortageNotice)
    await this.services.member?.start()
    this.#automation.start()
    // A socket that fails is beyond repair here; the unhandled rejection ends the process.
    void requests.serve((routingId, frames) => this.#dispatcher.receive(routingId, frames))
    void bus.serve((topic, subscribed) => sessions.subscriptionChanged(topic, subscribed))

    void this.#every(SWEEP_MS, () => {
      sessions.sweep()
      jobs.uploads.sweep()
      this.#openFiles.check()
    })
    void this.#every(SWEEP_MS, () => jobs.expireOverdue())
    void this.#every(PRESENCE_MS, () => presence.update())
    await rollouts.resume()
    // A Redis that is full takes no news and no chore, and only pruning makes room.
    void this.#every(CLEAN_UP_MS, () => (peers.outOfTouchMs > CLEAN_UP_MS ? this.#prune() : undefined))
    const cleanUp = queues.open('clean-up', CLEAN_UP_LINE, () => this.#cleanUp())
    void this.#every(CLEAN_UP_MS, async () => {
      await cleanUp.add(String(Math.floor(Date.now() / CLEAN_UP_MS)), null)
    })
    await this.#web.start()
    log.info(
      `listening on ${config.options.interface}, ports ${config.options.publish_port} and ${config.options.ret_port}`,
    )
  }

  async #cleanUp(): Promise<void> {
    // A master may have died between storing a rollout and beginning it.
    if (this.services.queues.areShared) await this.services.rollouts.resume()
    await this.#prune()
  }

  async #prune(): Promise<void> {
    const { config, store, log } = this.services
    while (!this.#stop.signal.aborted) {
      const { more, unposted } = await store.prune(retentionOf(config.options, clock))
      if (unposted > 0) log.error(unpostedMessage(unposted))
      if (!more) return
    }
  }

  /** Repeats a chore. A fault that lasts, such as a full disk, is logged once. */
  async #every(intervalMs: number, chore: () => MaybePromise<void>): Promise<void> {
    const { signal } = this.#stop
    for (let lastFault = ''; ; ) {
      const due = performance.now() + intervalMs
      await pause(intervalMs, signal)
      // After a stall, read what minions sent meanwhile before judging them silent.
      if (performance.now() - due > 1000) await pause(intervalMs, signal)
      if (signal.aborted) return
      try {
        await chore()
        lastFault = ''
      } catch (error) {
        const fault = describeError(error)
        if (fault !== lastFault && !signal.aborted) this.services.log.error(fault)
        lastFault = fault
      }
    }
  }
}

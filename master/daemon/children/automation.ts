import type { ChildProcess } from 'node:child_process'
import { Notifier } from '../../../shared/base/async/wait.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { rulesOf } from '../../automation/settings.ts'
import type { MasterConfig } from '../../core/config.ts'
import type { BusEvent } from '../../core/event.ts'
import type { EventBatch, EventBus } from '../../core/events/event-bus.ts'
import type { FromChild, ToAutomation } from './messages.ts'
import { SupervisedProcess } from './supervised-process.ts'

/**
 * Keeps the process that runs the reactor and the schedule, if either is configured. It is the master that listens
 * for the reactor's events, so they wait in its queue while that process starts or restarts.
 */
export class AutomationProcess {
  readonly #stop = new AbortController()
  readonly #changed = new Notifier()
  readonly #process: SupervisedProcess
  /** Set while the child waits for events. */
  #ready: ChildProcess | undefined

  constructor(
    private readonly config: MasterConfig,
    private readonly bus: EventBus,
    private readonly log: Logger,
  ) {
    const role = { entry: 'automation-process', title: 'reactor and schedule' }
    this.#process = new SupervisedProcess({ ...role, onSpawn: (child) => this.#adopt(child) }, config, log)
  }

  /** No event that is fired once this has resolved is missed. */
  async listen(): Promise<void> {
    const patterns = rulesOf(this.config.options).map(({ pattern }) => pattern)
    if (patterns.length === 0) return
    const batches = this.bus.listen(patterns, this.#stop.signal, { unmask: true })
    await batches.next()
    void this.#forward(batches)
  }

  /** The process uses the operators' socket, so that must be listening. */
  start(): void {
    const { reactor, schedule } = this.config.options
    if (reactor.length + schedule.size > 0) this.#process.start()
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    await this.#process.stop()
  }

  #adopt(child: ChildProcess): void {
    this.log.info(`the reactor and the schedule run in process ${child.pid}`)
    child.on('message', ({ kind }: FromChild) => {
      if (kind !== 'ready') return
      this.#ready = child
      this.#changed.notify()
    })
  }

  async #forward(batches: AsyncIterable<EventBatch>): Promise<void> {
    for await (const { events, missed } of batches) {
      await this.#deliver(events)
      if (missed > 0) this.log.error(`the reactor fell behind, and missed ${missed} events`)
    }
  }

  async #deliver(events: readonly BusEvent[]): Promise<void> {
    const { signal } = this.#stop
    while (!signal.aborted) {
      const child = this.#ready
      this.#ready = undefined
      if (child?.connected) {
        // A child that has gone is dealt with when it exits.
        child.send({ kind: 'events', events } satisfies ToAutomation, () => {})
        return
      }
      await this.#changed.wait(undefined, signal)
    }
  }
}

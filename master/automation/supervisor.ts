import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { Backoff } from '../../shared/async/backoff.ts'
import { Bell, pause } from '../../shared/async/bell.ts'
import { messageOf } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { entryPoint } from '../../shared/process/entry-point.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import type { MasterConfig } from '../config/master-config.ts'
import type { BusEvent } from '../events/event.ts'
import type { EventBatch, EventBus } from '../events/event-bus.ts'
import type { FromAutomation, ToAutomation } from './messages.ts'
import { rulesOf } from './settings.ts'

/** A process that takes this long to answer is stuck in some custom code. */
const ANSWER_MS = 60_000
/** After a life this long, a crash is no longer one of a series. */
const STABLE_MS = 60_000

/**
 * Keeps the process that runs the reactor and the schedule, if either is configured. It is the master that listens
 * for the reactor's events, so they wait in its queue while that process starts or restarts.
 */
export class Supervisor {
  readonly #stop = new AbortController()
  readonly #changed = new Bell()
  #child: ChildProcess | undefined
  /** Set while the child waits for events. */
  #ready: ChildProcess | undefined
  #deadline: NodeJS.Timeout | undefined
  #kept: Promise<void> | undefined

  constructor(
    private readonly config: MasterConfig,
    private readonly bus: EventBus,
    private readonly log: Logger,
  ) {}

  /** No event that is fired once this has resolved is missed. */
  async listen(): Promise<void> {
    const patterns = rulesOf(this.config.options).map(({ pattern }) => pattern)
    if (patterns.length === 0) return
    const batches = this.bus.listen(patterns, this.#stop.signal)
    await batches.next()
    void this.#forward(batches)
  }

  /** The process uses the operators' socket, so that must be listening. */
  start(): void {
    const { reactor, schedule } = this.config.options
    if (reactor.length + schedule.size > 0) this.#kept = this.#keep()
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    this.#child?.kill('SIGKILL')
    await this.#kept
  }

  async #keep(): Promise<void> {
    const { signal } = this.#stop
    const backoff = new Backoff(500, 30_000)
    while (!signal.aborted) {
      const startedAt = performance.now()
      const ending = await this.#live().catch(messageOf)
      if (performance.now() - startedAt > STABLE_MS) backoff.reset()
      // Logged after the pause, because a service manager signals the master and its children together.
      await pause(backoff.next(), signal)
      if (!signal.aborted)
        this.log.error(
          `the reactor and schedule process ended (${ending}) and lost the work in hand; starting it again`,
        )
    }
  }

  /** Runs one process, and gives how it ended. */
  async #live(): Promise<string> {
    const child = fork(entryPoint('automation-process'), {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    })
    this.#child = child
    child.on('message', (message: FromAutomation) => {
      if (message.kind === 'log') return this.log[message.level](message.message)
      clearTimeout(this.#deadline)
      this.#ready = child
      this.#changed.ring()
    })
    try {
      await once(child, 'spawn')
      this.log.info(`the reactor and the schedule run in process ${child.pid}`)
      this.#send(child, {
        kind: 'start',
        opts: encodeValue(this.config.opts),
        settings: encodeValue(this.config.settings),
      })
      const [status, signal] = await once(child, 'exit')
      return signal ?? `status ${status}`
    } finally {
      this.#ready = undefined
      clearTimeout(this.#deadline)
    }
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
      if (this.#ready?.connected) return this.#send(this.#ready, { kind: 'events', events })
      await this.#changed.wait(undefined, signal)
    }
  }

  #send(child: ChildProcess, message: ToAutomation): void {
    this.#ready = undefined
    this.#deadline = setTimeout(() => child.kill('SIGKILL'), ANSWER_MS)
    // A child that has gone is dealt with when it exits.
    child.send(message, () => {})
  }
}

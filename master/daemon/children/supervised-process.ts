import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { Backoff } from '../../../shared/base/async/backoff.ts'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { type Logger, writeEntry } from '../../../shared/system/log/logger.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { servesCommands } from '../../control/access/external-auth.ts'
import type { MasterConfig } from '../../core/config.ts'
import { type FromChild, HEARTBEAT_MS, type Start } from './messages.ts'

/** After a life this long, a crash is no longer one of a series. */
const STABLE_MS = 60_000
/** A child that misses this many heartbeats is stuck in some custom code. */
const MAX_MISSED_HEARTBEATS = 12

export interface ChildRole {
  /** The name of its file in a `bin` folder. */
  readonly entry: string
  /** Completes "the … process". */
  readonly title: string
  /** How long it may take to end by itself when the master stops. If left out, it is killed at once. */
  readonly graceMs?: number
  onSpawn?(child: ChildProcess): void
}

/** A child of the master, for work that must stay off its main thread. It is started again whenever it ends. */
export class SupervisedProcess {
  readonly #stop = new AbortController()
  readonly #changed = new Notifier()
  #child: ChildProcess | undefined
  #supervising: Promise<void> | undefined
  /** What became of the first child. */
  #first: 'ready' | BrineError | undefined
  #hasBeenReady = false

  constructor(
    private readonly role: ChildRole,
    private readonly config: MasterConfig,
    private readonly log: Logger,
  ) {}

  /** A child uses the operators' socket, so that must be listening. */
  start(): void {
    this.#supervising = this.#supervise()
  }

  /** Throws if the first child ends before it is ready, as it does when its port is taken. */
  async ready(): Promise<void> {
    while (this.#first === undefined) await this.#changed.wait()
    if (this.#first !== 'ready') throw this.#first
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    const { graceMs } = this.role
    const kill = (): void => void this.#child?.kill('SIGKILL')
    if (graceMs === undefined) kill()
    else this.#child?.kill('SIGTERM')
    const timer = setTimeout(kill, graceMs)
    await this.#supervising
    clearTimeout(timer)
  }

  async #supervise(): Promise<void> {
    const { signal } = this.#stop
    const { title } = this.role
    const backoff = new Backoff(500, 30_000)
    while (!signal.aborted) {
      const startedAt = performance.now()
      const ending = await this.#runOnce().catch(messageOf)
      this.#settle(new BrineError('failed', `the ${title} process cannot start: ${ending}`))
      if (performance.now() - startedAt > STABLE_MS) backoff.reset()
      // Logged after the pause, because a service manager signals the master and its children together.
      await pause(backoff.next(), signal)
      if (!signal.aborted) this.log.error(`the ${title} process ended (${ending}); starting it again`)
    }
  }

  /** Runs one process, and gives how it ended. */
  async #runOnce(): Promise<string> {
    const child = fork(entryPoint(this.role.entry), {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    })
    this.#child = child
    let fault: string | undefined
    let missedHeartbeats = 0
    const end = (reason: string): void => {
      fault = reason
      child.kill('SIGKILL')
    }
    child.on('message', (message: FromChild) => {
      missedHeartbeats = 0
      if (message.kind === 'log') writeEntry(this.log, message.entry)
      else if (message.kind === 'ready') this.#settle('ready')
      else if (message.kind === 'failed') end(message.message)
    })
    await once(child, 'spawn')
    this.role.onSpawn?.(child)
    const { opts, settings } = this.config
    const start: Start = {
      kind: 'start',
      logLevel: this.log.level,
      opts: encodeValue(opts),
      settings: encodeValue(settings),
      isRestart: this.#hasBeenReady,
    }
    // A child that has gone is dealt with when it exits.
    child.send(start, () => {})
    const watch = setInterval(() => {
      missedHeartbeats++
      if (missedHeartbeats > MAX_MISSED_HEARTBEATS) end('it stopped answering')
    }, HEARTBEAT_MS)
    const [status, signal] = await once(child, 'exit').finally(() => clearInterval(watch))
    return fault ?? signal ?? `status ${status}`
  }

  #settle(outcome: 'ready' | BrineError): void {
    this.#first ??= outcome
    this.#hasBeenReady ||= outcome === 'ready'
    this.#changed.notify()
  }
}

/** The processes that speak HTTP, and sign users in, for a master. Each runs only if it is configured, and the master loads neither. */
export class WebProcesses {
  readonly #processes: readonly SupervisedProcess[]

  constructor(config: MasterConfig, log: Logger) {
    const { api_port, webhook_url } = config.options
    const roles = [
      ...(api_port === undefined && !servesCommands(config.options) ? [] : [{ entry: 'api-process', title: 'API' }]),
      ...(webhook_url === undefined ? [] : [{ entry: 'webhook-process', title: 'webhook' }]),
    ]
    this.#processes = roles.map((role) => new SupervisedProcess(role, config, log))
  }

  /** Throws if one of them cannot start, so that the master does not run without it. */
  async start(): Promise<void> {
    for (const each of this.#processes) each.start()
    await Promise.all(this.#processes.map((each) => each.ready()))
  }

  async stop(): Promise<void> {
    await Promise.all(this.#processes.map((each) => each.stop()))
  }
}

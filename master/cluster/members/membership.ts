import { randomBytes } from 'node:crypto'
import { hostname } from 'node:os'
import { pause } from '../../../shared/base/async/wait.ts'
import { describeError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { FaultLog } from '../../../shared/system/log/fault-log.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { RedisConnection } from '../redis/connection.ts'
import type { ClusterSettings } from '../redis/settings.ts'
import { DUPLICATE_HOST, type MemberInfo, type MemberRole, MISSED_HEARTBEATS, type Roster } from './member.ts'
import { MemberRegistry } from './registry.ts'

const ANY_ADDRESS = ['0.0.0.0', '::']

export interface MembershipSetup {
  readonly name: string
  readonly role: MemberRole
  readonly options: MasterOptions
  readonly settings: ClusterSettings
  readonly log: Logger
  /** What changes between heartbeats. */
  describe(): Pick<MemberInfo, 'minions' | 'trees'>
  /** Called after each heartbeat that reached the store. */
  onRoster?(roster: Roster): void
}

/** One process's heartbeats, and the roster that it last read. Nothing that must be exact depends on it: it informs operators, and routes renders. */
export class Membership {
  readonly instance = randomBytes(12).toString('hex')
  readonly #connection: RedisConnection
  readonly #registry: MemberRegistry
  readonly #heartbeatMs: number
  readonly #stop = new AbortController()
  #latest: { readonly roster: Roster; readonly at: number } | undefined
  #duplicate: { readonly host: string; readonly at: number } | undefined
  #beating: Promise<void> | undefined

  constructor(private readonly setup: MembershipSetup) {
    this.#connection = new RedisConnection(setup.settings, { name: 'membership' })
    this.#registry = new MemberRegistry(setup.settings)
    this.#heartbeatMs = setup.options.cluster_heartbeat_interval * 1000
  }

  /** Undefined while the store is not answering. */
  get roster(): Roster | undefined {
    return this.#connection.connected && this.#isRecent(this.#latest) ? this.#latest?.roster : undefined
  }

  /** Resolves after the first heartbeat, and rejects if that fails. */
  async start(): Promise<void> {
    await this.#beat()
    this.#beating = this.#keepBeating()
  }

  /** A master stays on the roster as stopped, since the cluster is then one short. A worker just leaves. */
  async stop(): Promise<void> {
    const { name, role } = this.setup
    this.#stop.abort()
    if (this.#beating !== undefined && this.#connection.connected) {
      const lastHeartbeat = this.#connection.run(async (redis) => {
        if (role === 'worker') await this.#registry.remove(redis, name)
        else await this.#registry.beat(redis, name, { ...this.#info(), minions: 0, stopped: true })
      })
      // Without it, the others take this process for silent, which is as true.
      await lastHeartbeat.catch(() => {})
    }
    this.#connection.close()
    await this.#beating
  }

  async #keepBeating(): Promise<void> {
    const { signal } = this.#stop
    const faults = new FaultLog(this.setup.log)
    for (;;) {
      await pause(this.#heartbeatMs, signal)
      if (signal.aborted) return
      try {
        await this.#beat()
        faults.clear()
      } catch (error) {
        // Outages are logged by the connections that matter more.
        if (hasCode(error, 'unavailable')) faults.clear()
        else if (!signal.aborted) faults.report(`cluster heartbeat: ${describeError(error)}`)
      }
    }
  }

  async #beat(): Promise<void> {
    const [previous, roster] = await this.#connection.run(async (redis) =>
      this.#stop.signal.aborted
        ? []
        : Promise.all([
            this.#registry.beat(redis, this.setup.name, this.#info()),
            this.#registry.read(redis, this.#connection.peer),
          ]),
    )
    if (roster === undefined || this.#stop.signal.aborted) return
    // The first heartbeat replaces that of the previous process of this name.
    if (this.#latest !== undefined && previous !== undefined && previous.instance !== this.instance)
      this.#noteDuplicate(previous.host)
    this.#latest = { roster, at: performance.now() }
    this.setup.onRoster?.(roster)
  }

  #noteDuplicate(host: string): void {
    const { name, log } = this.setup
    if (!this.#isRecent(this.#duplicate))
      log.error(`a process on ${host} is also named ${name}: give each its own 'cluster_node_name'`)
    this.#duplicate = { host, at: performance.now() }
  }

  #isRecent(event: { readonly at: number } | undefined): boolean {
    return event !== undefined && performance.now() - event.at <= MISSED_HEARTBEATS * this.#heartbeatMs
  }

  #info(): MemberInfo {
    const { role, options, describe } = this.setup
    return {
      role,
      instance: this.instance,
      version: BRINE_VERSION,
      host: role === 'worker' || ANY_ADDRESS.includes(options.interface) ? hostname() : options.interface,
      port: role === 'master' ? options.ret_port : undefined,
      heartbeatMs: this.#heartbeatMs,
      threads: options.worker_threads,
      [DUPLICATE_HOST]: this.#isRecent(this.#duplicate) ? this.#duplicate?.host : undefined,
      ...describe(),
    }
  }
}

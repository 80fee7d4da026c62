import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, cpSync, openSync } from 'node:fs'
import { join } from 'node:path'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { killTree } from '../../shared/system/process/process-tree.ts'
import { endingWith, FLEET_TREE, servingSalt } from '../measure/benchmark.ts'
import { configure, type Expected, rootsOf, timeCommand } from './commands.ts'
import { brine, ENVIRONMENT, type System } from './systems.ts'

/** Longer than any job here. After this, `salt` would make every minion start a second job, to ask after the first. */
const TIMEOUT_SECONDS = 600
const ROLL_CALL_SECONDS = 5
/** Only ends a wait that would never end. */
const PATIENCE_MS = 600_000

/** A real master and real minions of either system on loopback, with their own copy of the fleet tree. */
export class Site {
  readonly ids: readonly string[]
  /** By name: `master`, or a minion's id. */
  readonly #daemons = new Map<string, ChildProcess>()
  #master: { readonly system: System; readonly folder: string }

  static async run(system: System, folder: string, minions: number, body: (site: Site) => Promise<void>) {
    const site = new Site(system, folder, minions, await freePortPair())
    await endingWith(
      () => site.#stop([...site.#daemons.keys()]),
      () => site.#start().then(() => body(site)),
    )
  }

  private constructor(
    readonly system: System,
    readonly folder: string,
    minions: number,
    private readonly port: number,
  ) {
    this.ids = Array.from({ length: minions }, (_, index) => `web${index + 1}`)
    this.#master = { system, folder: join(folder, 'master') }
  }

  pidOf(name: string): number {
    const daemon = this.#daemons.get(name)
    if (daemon?.pid !== undefined && daemon.exitCode === null && daemon.signalCode === null) return daemon.pid
    throw new BrineError('failed', `${name} has ended; its log is in ${this.folder}`)
  }

  /** Where a minion's states write. */
  sandboxOf(id: string): string {
    return join(this.folder, 'sandboxes', id)
  }

  /** Runs `brine` or `salt`, and gives its milliseconds. */
  command(args: readonly string[], expected: Expected): Promise<number> {
    return timeCommand([this.#master.system.program(''), '-c', this.#master.folder, ...args], expected)
  }

  /** Every minion must answer with `line`. */
  onAll(args: readonly string[], line: RegExp): Promise<number> {
    return this.command(['*', ...args], { line, times: this.ids.length })
  }

  async restartMaster(settings: Settings): Promise<void> {
    await this.#stop(['master'])
    this.#launchMaster(settings)
    await this.#allAnswer()
  }

  /** Brine's master takes over Salt's ports and keys, under the running minions. */
  async swapInBrine(): Promise<void> {
    const pki = join(this.#master.folder, 'etc/salt/pki/master')
    const [system, folder, ownPort] = [brine(), join(this.folder, 'brine-master'), await freePortPair()]
    const settings = { ...servingSalt(this.port), ret_port: ownPort, publish_port: ownPort - 1 }
    configure(folder, 'master', settings)
    await timeCommand([system.program('-key'), '-c', folder, '--import-salt', pki, '-y', '--out=json'], {
      line: /"key_pair": "imported"/,
    })
    this.#master = { system, folder }
    await this.restartMaster(settings)
  }

  async #start(): Promise<void> {
    cpSync(FLEET_TREE, this.folder, { recursive: true })
    this.#launchMaster({})
    for (const id of this.ids) {
      const grains = { sandbox: this.sandboxOf(id) }
      this.#launch(id, 'minion', { id, master: '127.0.0.1', master_port: this.port, grains })
    }
    await this.#allAnswer()
  }

  #launchMaster(settings: Settings): void {
    const listening = { interface: '127.0.0.1', ret_port: this.port, auto_accept: true }
    this.#launch('master', 'master', { ...listening, ...rootsOf(this.folder), timeout: TIMEOUT_SECONDS, ...settings })
  }

  #launch(name: string, role: 'master' | 'minion', settings: Settings): void {
    const { system, folder } =
      role === 'master' ? this.#master : { system: this.system, folder: join(this.folder, name) }
    configure(folder, role, { ...system.settings, publish_port: this.port - 1, ...settings })
    const log = openSync(join(folder, 'log'), 'a')
    const daemon = spawn(system.program(`-${role}`), ['-c', folder], {
      env: ENVIRONMENT,
      stdio: ['ignore', log, log],
    })
    this.#daemons.set(name, daemon)
    closeSync(log)
  }

  async #allAnswer(): Promise<void> {
    const rollCall = (): Promise<unknown> => {
      for (const name of this.#daemons.keys()) this.pidOf(name)
      return this.onAll([`--timeout=${ROLL_CALL_SECONDS}`, 'test.ping'], /^ +True$/).catch(() => false)
    }
    await until(`${this.system.name}'s minions to answer; their logs are in ${this.folder}`, rollCall, PATIENCE_MS)
  }

  async #stop(names: readonly string[]): Promise<void> {
    for (const name of names) {
      const daemon = this.#daemons.get(name)
      if (daemon?.pid === undefined || daemon.exitCode !== null || daemon.signalCode !== null) continue
      killTree(daemon.pid)
      await once(daemon, 'exit')
    }
  }
}

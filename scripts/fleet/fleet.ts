import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { MasterClient } from '../../master/control/client/client.ts'
import { loadMasterConfig } from '../../master/core/config.ts'
import { fromPlain, type Plain } from '../../shared/data/values/convert.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { freePortPair } from './ports.ts'
import { Command, type Ended, type Launch, until } from './processes.ts'

export type Settings = Readonly<Record<string, Plain | undefined>>

/** A master's or a minion's folder, and the daemon that may be running on it. */
class Machine {
  /** The latest daemon, which may have ended. */
  daemon: Command | undefined
  #settings: Settings = {}

  constructor(
    protected readonly fleet: Fleet,
    private readonly role: 'master' | 'minion',
    /** Its configuration folder, and its `root_dir`. */
    readonly folder: string,
  ) {
    mkdirSync(folder, { recursive: true })
  }

  /** What the latest daemon has logged. */
  get log(): string {
    return this.daemon?.stderr ?? ''
  }

  /** Changes options, for the next start. */
  configure(changes: Settings): this {
    this.#settings = { root_dir: this.folder, ...this.#settings, ...changes }
    writeFileSync(join(this.folder, this.role), dumpYaml(fromPlain(this.#settings), { flowStyle: false }), {
      mode: 0o644,
    })
    return this
  }

  /** Starts the daemon without waiting for anything. */
  launch(launch?: Launch): Command {
    this.daemon = this.command(`brine-${this.role}`, ['-l', 'info'], launch)
    return this.daemon
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    await this.daemon?.kill(signal)
  }

  /** Starts any command with this machine's configuration. */
  command(name: string, args: readonly string[], launch?: Launch): Command {
    return this.fleet.track(new Command(name, ['-c', this.folder, ...args], launch))
  }
}

export class Master extends Machine {
  constructor(
    fleet: Fleet,
    folder: string,
    /** Its request port. */
    readonly port: number,
  ) {
    super(fleet, 'master', folder)
  }

  /** As a minion's `master` option takes it. */
  get address(): string {
    return `127.0.0.1:${this.port}`
  }

  /** The operators' socket, without the cost of starting a command. */
  get client(): MasterClient {
    return new MasterClient(loadMasterConfig(this.folder).paths)
  }

  async start(launch?: Launch): Promise<this> {
    await this.launch(launch).logs(/listening on/)
    return this
  }

  brine(...args: string[]): Promise<Ended> {
    return this.command('brine', args).ended()
  }

  run(...args: string[]): Promise<Ended> {
    return this.command('brine-run', args).ended()
  }

  key(...args: string[]): Promise<Ended> {
    return this.command('brine-key', args).ended()
  }

  /** Waits until these minions are signed in, and their grains known. */
  async sees(...ids: string[]): Promise<void> {
    const { client } = this
    await until(`${ids} to connect`, async () => {
      const { up } = await client.ask('presence', { target: 'kernel:*', targetType: 'grain', timeoutMs: 1000 })
      return ids.every((id) => up.includes(id))
    })
  }
}

export class Minion extends Machine {
  /** Waits until it has signed in. */
  async start(launch?: Launch): Promise<this> {
    await this.launch(launch).logs(/signed in/)
    return this
  }

  call(...args: string[]): Promise<Ended> {
    return this.command('brine-call', args).ended()
  }
}

/** A master and its minions as real processes on loopback, all within one folder. The demo, benchmarks and tests use it. */
export class Fleet {
  readonly master: Master
  readonly states: string
  readonly pillar: string
  readonly #commands = new Set<Command>()

  static async create(folder: string, masterSettings: Settings = {}): Promise<Fleet> {
    return new Fleet(folder, await freePortPair(), masterSettings)
  }

  private constructor(
    readonly folder: string,
    /** The master's request port. The bus is one below it. */
    readonly port: number,
    private readonly masterSettings: Settings,
  ) {
    this.states = join(folder, 'states')
    this.pillar = join(folder, 'pillar')
    for (const tree of [this.states, this.pillar]) mkdirSync(tree, { recursive: true })
    this.master = this.addMaster('master', port, masterSettings)
  }

  /** Configured on this fleet's trees, and not started. */
  addMaster(name: string, port: number, settings: Settings = {}): Master {
    return new Master(this, join(this.folder, name), port).configure({
      interface: '127.0.0.1',
      ret_port: port,
      publish_port: port - 1,
      file_roots: { base: [this.states] },
      pillar_roots: { base: [this.pillar] },
      ...settings,
    })
  }

  /** `master` and others with its settings, `count` in all and not started. With a Redis in those, they are a cluster. */
  async masters(count: number): Promise<Master[]> {
    const masters = [this.master]
    while (masters.length < count) {
      const port = await freePortPair()
      if (masters.every((master) => master.port !== port))
        masters.push(this.addMaster(`master${masters.length + 1}`, port, this.masterSettings))
    }
    return masters
  }

  /** Configured, and not started. `name` is its folder's, and its id unless the settings give another. */
  addMinion(name: string, settings: Settings = {}): Minion {
    return new Minion(this, 'minion', join(this.folder, 'minions', name)).configure({
      id: name,
      master: `127.0.0.1:${this.port}`,
      ...settings,
    })
  }

  track(command: Command): Command {
    this.#commands.add(command)
    void command.exited.then(() => this.#commands.delete(command))
    return command
  }

  /** Ends every process that this fleet started. */
  async destroy(): Promise<void> {
    await Promise.all([...this.#commands].map((command) => command.kill()))
  }
}

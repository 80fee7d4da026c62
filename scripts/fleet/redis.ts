import { type ChildProcess, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { parseInfo } from '../../master/cluster/redis/connection.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Settings } from './fleet.ts'
import { freePortPair } from './ports.ts'
import { until } from './processes.ts'

const HOST = '127.0.0.1'
const PRIMARY_NAME = 'brine'
export const CLUSTER_SECRET = 'a secret for loopback only, 0123456789'

export interface RedisSetup {
  readonly replicas?: number
  readonly sentinels?: number
  /** Of the nodes and the Sentinels alike. */
  readonly password?: string
  /** How long a node may be silent before the Sentinels give up on it. */
  readonly downAfterMs?: number
  /** More lines for the configuration of each node. */
  readonly config?: readonly string[]
}

/** One redis-server on loopback, as a data node or as a Sentinel. Its folder and port last across restarts. */
export class RedisServer {
  #child: ChildProcess | undefined
  #output = ''

  constructor(
    readonly folder: string,
    readonly port: number,
    readonly role: 'node' | 'sentinel',
    config: readonly string[],
    private readonly password?: string,
  ) {
    mkdirSync(folder, { recursive: true })
    const login = password === undefined ? [] : [`requirepass ${JSON.stringify(password)}`]
    const lines = [`bind ${HOST}`, `port ${port}`, `dir ${JSON.stringify(folder)}`, ...login, ...config]
    writeFileSync(join(folder, 'redis.conf'), `${lines.join('\n')}\n`)
  }

  get address(): string {
    return `${HOST}:${this.port}`
  }

  get running(): boolean {
    return this.#child !== undefined && this.#child.exitCode === null && this.#child.signalCode === null
  }

  get log(): string {
    return this.#output
  }

  /** Starts it, with whatever it kept on disk, and waits until it serves. */
  async start(): Promise<this> {
    const mode = this.role === 'sentinel' ? ['--sentinel'] : []
    const child = spawn('redis-server', [join(this.folder, 'redis.conf'), ...mode], {
      stdio: ['ignore', 'pipe', 'pipe'],
    })
    this.#child = child
    this.#output = ''
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.#output += text
      })
    }
    await until(`redis-server on ${this.address}`, () => {
      if (!this.running) throw new Error(`redis-server ended with:\n${this.#output}`)
      return /Ready to accept connections|\+monitor/.test(this.#output)
    })
    return this
  }

  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    if (this.#child === undefined || !this.running) return
    const exited = once(this.#child, 'exit')
    this.#child.kill(signal)
    await exited
  }

  /** Its connections stay open, and nothing answers on them. */
  freeze(): void {
    this.#child?.kill('SIGSTOP')
  }

  thaw(): void {
    this.#child?.kill('SIGCONT')
  }

  /** Loses its data, as a replaced disk would. It must not be running. */
  wipe(): void {
    for (const name of readdirSync(this.folder))
      if (name !== 'redis.conf') rmSync(join(this.folder, name), { recursive: true })
  }

  /** One command, over a connection of its own. */
  async call(command: string, ...args: (string | number)[]): Promise<unknown> {
    const options = { host: HOST, port: this.port, password: this.password }
    const client = new Redis({ ...options, retryStrategy: null, enableReadyCheck: false, socketTimeout: 10_000 })
    client.on('error', () => {})
    return client.call(command, ...args).finally(() => client.disconnect())
  }

  async info(): Promise<Map<string, string>> {
    return parseInfo(String(await this.call('INFO')))
  }
}

/** A primary with its replicas and Sentinels, as real processes within one folder, with short timers. */
export class RedisGroup {
  /** The first is the primary to begin with. */
  readonly nodes: RedisServer[] = []
  readonly sentinels: RedisServer[] = []

  /** Resolves once the replicas are in step, and each Sentinel knows them and the other Sentinels. */
  static async start(folder: string, setup: RedisSetup = {}): Promise<RedisGroup> {
    requireRedisServer()
    const group = new RedisGroup(folder, setup)
    try {
      await group.addNode()
      for (let count = 0; count < (setup.replicas ?? 0); count++) await group.addNode()
      for (let count = 0; count < (setup.sentinels ?? 0); count++) await group.addSentinel()
      await group.settled()
      return group
    } catch (error) {
      await group.destroy()
      throw error
    }
  }

  private constructor(
    private readonly folder: string,
    private readonly setup: RedisSetup,
  ) {}

  /** The options that make a master or a worker use this store. */
  get settings(): Settings {
    const { password } = this.setup
    if (this.sentinels.length > 0) {
      return {
        redis_sentinels: this.sentinels.map(({ address }) => address),
        cluster_secret: CLUSTER_SECRET,
        ...(password !== undefined && { redis_password: password, redis_sentinel_password: password }),
      }
    }
    const login = password === undefined ? '' : `:${encodeURIComponent(password)}@`
    return { redis_url: `redis://${login}${this.nodes[0]?.address}`, cluster_secret: CLUSTER_SECRET }
  }

  /** Waits until the running Sentinels agree on a running node. Without any, it is the first node. No Sentinel may be frozen. */
  primary(): Promise<RedisServer> {
    return until('a primary', async () => {
      const asked = this.sentinels.filter(({ running }) => running)
      if (asked.length === 0) return this.nodes[0]
      const answers = await Promise.all(
        asked.map((each) => each.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', PRIMARY_NAME)),
      )
      return this.nodes.find(
        ({ running, port }) => running && answers.every((each) => String(each) === `${HOST},${port}`),
      )
    })
  }

  /** Starts a replica of the primary, or the primary if it is the first. */
  async addNode(): Promise<RedisServer> {
    const { password, config = [] } = this.setup
    const primary = this.nodes.length === 0 ? undefined : await this.primary()
    const lines = [
      ...['appendonly yes', 'appendfsync always', 'save ""', 'maxmemory-policy noeviction'],
      'repl-diskless-sync-delay 0',
      ...(password === undefined ? [] : [`masterauth ${JSON.stringify(password)}`]),
      ...(primary === undefined ? [] : [`replicaof ${HOST} ${primary.port}`]),
      ...config,
    ]
    const node = await this.#add(this.nodes, 'node', lines)
    if (primary !== undefined) await until('a replica in step', async () => isInStep(await node.info()))
    return node
  }

  async addSentinel(): Promise<RedisServer> {
    const { password, sentinels = 3, downAfterMs = 1500 } = this.setup
    return this.#add(this.sentinels, 'sentinel', [
      `sentinel monitor ${PRIMARY_NAME} ${HOST} ${(await this.primary()).port} ${Math.floor(sentinels / 2) + 1}`,
      `sentinel down-after-milliseconds ${PRIMARY_NAME} ${downAfterMs}`,
      `sentinel failover-timeout ${PRIMARY_NAME} ${downAfterMs * 3}`,
      ...(password === undefined ? [] : [`sentinel auth-pass ${PRIMARY_NAME} ${JSON.stringify(password)}`]),
    ])
  }

  /** Waits until the group could survive losing its primary: all that runs is in step and known to every Sentinel. */
  async settled(): Promise<void> {
    const nodes = this.nodes.filter(({ running }) => running)
    const sentinels = this.sentinels.filter(({ running }) => running)
    await until('Redis and its Sentinels to settle', async () => {
      // A Sentinel drops a node's clients when it changes its role.
      const infos = await Promise.all(nodes.map((node) => node.info())).catch(() => undefined)
      if (infos?.filter(isInStep).length !== nodes.length - 1) return false
      const views = await Promise.all(sentinels.map(async (each) => (await each.info()).get('master0') ?? ''))
      return views.every((view) => {
        const [, replicas, peers] = /status=ok.*slaves=(\d+),sentinels=(\d+)/.exec(view) ?? []
        return Number(replicas) >= nodes.length - 1 && Number(peers) >= sentinels.length
      })
    })
  }

  /** Ends every process that this group started. */
  async destroy(): Promise<void> {
    await Promise.all([...this.sentinels, ...this.nodes].map((server) => server.kill()))
  }

  async #add(list: RedisServer[], role: RedisServer['role'], config: readonly string[]): Promise<RedisServer> {
    const port = await freePortPair()
    const server = new RedisServer(join(this.folder, `${role}-${port}`), port, role, config, this.setup.password)
    list.push(server)
    return server.start()
  }
}

export function requireRedisServer(): void {
  if (spawnSync('redis-server', ['--version']).error === undefined) return
  throw new BrineError(
    'not_found',
    'redis-server is not on PATH. Install it with: apt-get install redis-server (Debian, Ubuntu), or dnf install redis',
  )
}

function isInStep(info: Map<string, string>): boolean {
  return info.get('master_link_status') === 'up'
}

import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import { newSaltIdentity } from '../../../../../bench/simulated/salt-minion.ts'
import type { SaltOptions } from '../../../../../master/transports/salt/options.ts'
import type { SaltServices, Tree } from '../../../../../master/transports/salt/services.ts'
import { SaltTransport } from '../../../../../master/transports/salt/transport.ts'
import { freePortPair } from '../../../../../scripts/fleet/ports.ts'
import { until } from '../../../../../scripts/fleet/processes.ts'
import { fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { nextJid } from '../../../../../shared/protocol/names.ts'
import { createLogger } from '../../../../../shared/system/log/logger.ts'

const MASTER_KEYS = newSaltIdentity()

export function memoryTree(files, { directories = [], symlinks = {} } = {}): Tree {
  const contents = new Map(Object.entries(files).map(([path, data]) => [path, Buffer.from(data)]))
  const hashes = new Map([...contents].map(([path, data]) => [path, createHash('sha256').update(data).digest('hex')]))
  const parents = (path) => (path.includes('/') ? [posix.dirname(path), ...parents(posix.dirname(path))] : [])
  const listing = {
    files: [...contents.keys()].sort(),
    directories: [...new Set([...directories, ...[...contents.keys()].flatMap(parents)])].sort(),
    symlinks: new Map(Object.entries(symlinks)),
  }
  return {
    environments: () => ['base'],
    list: (saltenv) => (saltenv === 'base' ? listing : { files: [], directories: [], symlinks: new Map() }),
    stat: (path, saltenv) =>
      saltenv === 'base' && contents.has(path)
        ? { hash: hashes.get(path), size: contents.get(path).length, mode: 0o750 }
        : undefined,
    read: (path, _saltenv, offset, length) => contents.get(path).subarray(offset, offset + length),
  }
}

/** Salt's transport in front of services that keep everything in memory. */
export class MemoryMaster {
  accepted = new Map()
  pending = new Map()
  autoAccept = true
  generation = 0
  signIns = []
  ready = new Set()
  grains = new Map()
  mine = new Map()
  returns = []
  events = []
  log = []
  tree = memoryTree({})
  pillar = (id) => ({ owner: id })
  transport: SaltTransport
  options: SaltOptions
  #jid = '0'

  services: SaltServices = {
    keys: {
      offer: ({ id, publicKey }) => {
        this.signIns.push(id)
        if (this.autoAccept && !this.accepted.has(id)) this.accepted.set(id, publicKey)
        if (this.accepted.has(id)) return this.accepted.get(id) === publicKey ? 'accepted' : 'refused'
        this.pending.set(id, publicKey)
        return 'pending'
      },
      accepted: (id) => this.accepted.get(id),
      generation: () => this.generation,
      revoke: async () => false,
    },
    presence: { ready: (id) => this.ready.add(id), gone: (id) => this.ready.delete(id) },
    updateGrains: (id, grains) => void this.grains.set(id, grains),
    pillar: async (id, { override }) => fromPlain(await this.pillar(id)).update(override ?? []),
    tree: () => this.tree,
    tops: () => new Dict(),
    storeReturn: async (id, report) => void this.returns.push({ id, ...report }),
    storeEvent: async (id, event) => void this.events.push({ id, ...event, data: toPlain(event.data) }),
    mine: {
      write: async (id, { put, remove }) => {
        const kept = (this.mine.get(id) ?? []).filter(
          ({ name }) => remove !== 'all' && !remove.includes(name) && !put.some((item) => item.name === name),
        )
        this.mine.set(id, [...kept, ...put])
      },
      read: async (_reader, { target, names }) =>
        [...this.mine]
          .filter(([minion]) => target === '*' || target.split(',').includes(minion))
          .flatMap(([minion, items]) =>
            items.filter(({ name }) => names.includes(name)).map((item) => ({ minion, ...item })),
          ),
    },
  }

  async start(options: Partial<SaltOptions> = {}) {
    const retPort = options.retPort ?? this.options?.retPort ?? (await freePortPair())
    this.options = {
      keys: MASTER_KEYS,
      host: '127.0.0.1',
      backlog: 8192,
      laneCapacity: 10_000,
      minimumAuthVersion: 3,
      keyLifetimeSeconds: 10 * 365 * 86_400,
      requestTtlSeconds: 0,
      publishSigning: 'PKCS1v15-SHA1',
      stateOptions: new Dict(),
      ...this.options,
      ...options,
      retPort,
      publishPort: retPort - 1,
    }
    const log = createLogger('info', (_level, message) => this.log.push(message))
    this.transport = new SaltTransport(this.services, this.options, log)
    await this.transport.bind()
    return this
  }

  stop() {
    return this.transport.close()
  }

  deleteKey(id) {
    this.accepted.delete(id)
    this.generation++
    this.transport.minions.keyChanged(id)
  }

  /** Delivers a job once the minion can take it, and gives its return. */
  async run(id, fun, positional = [], named = {}) {
    this.#jid = nextJid(this.#jid)
    const job = { jid: this.#jid, user: 'tester', fun, positional: fromPlain(positional), named: fromPlain(named) }
    await until(`${id} to take a job`, () => this.transport.minions.deliver(id, job), 110_000)
    const find = () => this.returns.find((report) => report.id === id && report.jid === job.jid)
    const report = await until(`${fun} on ${id}`, find, 110_000)
    return { ...report, raw: report.value, value: toPlain(report.value) }
  }
}

import { EventEmitter } from 'node:events'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import type { JobOrder } from '../../../shared/protocol/messages.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import { type Connection, type MinionTransport, PROBE_MS } from '../minion-transport.ts'
import type { PeerMessages } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'

/** What a probe is allowed for its way to another master and back. */
const RELAY_MS = 500

interface RegistryEvents {
  /** To this master or another. */
  connected: [id: string]
  /** Their master has gone. Unless it `stopped`, they find out only by their heartbeats. */
  stranded: [connections: readonly Connection[], stopped: boolean]
}

/** Which minions are connected, through any transport of any master. */
export class ConnectionRegistry {
  readonly events = new EventEmitter<RegistryEvents>()
  /** Rises whenever a minion may have come or gone. */
  changes = 0
  /** By master, then by minion. */
  readonly #remote = new Map<string, Map<string, Connection>>()
  /** Masters that have yet to say who is connected to them. */
  readonly #awaitedPeers = new Set<string>()
  readonly #probes = new Map<number, (answered: boolean) => void>()
  #tickets = 0

  constructor(
    private readonly transports: readonly MinionTransport[],
    ring: KeyRing,
    private readonly peers: Peers,
  ) {
    for (const transport of transports) {
      transport.events.on('connected', (connection) => {
        this.changes++
        peers.send('arrived', plain(connection))
        this.events.emit('connected', connection.id)
      })
      transport.events.on('disconnected', (id) => {
        this.changes++
        peers.send('left', { id })
      })
      ring.events.on('revoked', (id) => transport.cutOff(id))
      ring.events.on('replaced', (id) => transport.cutOff(id))
    }
    peers.on('arrived', (connection, peer) => this.#addRemote(connection, peer))
    peers.on('left', ({ id }, peer) => {
      this.changes++
      this.#remote.get(peer)?.delete(id)
    })
    peers.on('met', (_nothing, peer) => {
      this.#awaitedPeers.add(peer)
      this.#sendConnections(true)
    })
    peers.on('connections', (message, peer) => this.#replaceRemote(message, peer))
    peers.on('gone', ({ stopped }, peer) => this.#dropRemote(peer, stopped))
    peers.on('probe', (probe, peer) => {
      if (probe.to === peers.self) void this.#answerProbe(probe, peer)
    })
    peers.on('probed', ({ to, ticket, answered }) => {
      if (to === peers.self) this.#probes.get(ticket)?.(answered)
    })
  }

  /** Until this is so, a minion that does not seem connected may yet be. */
  get areKnown(): boolean {
    return this.#awaitedPeers.size === 0 && this.peers.areAllKnown
  }

  /** Those of this master. */
  local(): Connection[] {
    return this.transports.flatMap((transport) => transport.connections())
  }

  isConnected(id: string): boolean {
    if (this.transports.some((transport) => transport.connectionOf(id) !== undefined)) return true
    for (const connections of this.#remote.values()) if (connections.has(id)) return true
    return false
  }

  /** Does nothing unless the minion is connected to this master. */
  deliver(id: string, job?: JobOrder): void {
    for (const transport of this.transports) transport.deliver(id, job)
  }

  /** Asks a minion for a sign of life, wherever it is, and tells whether one came. `except` is an instance to pass over. */
  async probe(id: string, { timeoutMs = PROBE_MS, except }: { timeoutMs?: number; except?: string }): Promise<boolean> {
    const counts = (connection: Connection | undefined): boolean =>
      connection !== undefined && connection.instance !== except
    const probes = this.transports
      .filter((transport) => counts(transport.connectionOf(id)))
      .map((transport) => transport.probe(id, timeoutMs))
    for (const [peer, connections] of this.#remote)
      if (counts(connections.get(id))) probes.push(this.#probeThrough(peer, id, timeoutMs))
    for (const probe of probes) if (await probe) return true
    return false
  }

  async #probeThrough(to: string, id: string, timeoutMs: number): Promise<boolean> {
    const ticket = ++this.#tickets
    const notifier = new Notifier()
    let answer = false
    this.#probes.set(ticket, (answered) => {
      answer = answered
      notifier.notify()
    })
    this.peers.send('probe', { to, ticket, id, timeoutMs })
    await notifier.wait(timeoutMs + RELAY_MS)
    this.#probes.delete(ticket)
    return answer
  }

  async #answerProbe({ ticket, id, timeoutMs }: PeerMessages['probe'], to: string): Promise<void> {
    const answers = await Promise.all(this.transports.map((transport) => transport.probe(id, timeoutMs)))
    this.peers.send('probed', { to, ticket, answered: answers.includes(true) })
  }

  #sendConnections(asking: boolean): void {
    this.peers.send('connections', { connections: this.local().map(plain), asking })
  }

  #replaceRemote({ connections, asking }: PeerMessages['connections'], peer: string): void {
    this.changes++
    this.#remote.delete(peer)
    for (const connection of connections) this.#addRemote(connection, peer)
    this.#awaitedPeers.delete(peer)
    if (asking) this.#sendConnections(false)
  }

  #addRemote(remote: Connection, peer: string): void {
    this.changes++
    remember(this.#remote, peer, () => new Map()).set(remote.id, remote)
    this.events.emit('connected', remote.id)
    for (const transport of this.transports) void giveWay(transport, remote)
  }

  #dropRemote(peer: string, stopped: boolean): void {
    this.changes++
    const connections = [...(this.#remote.get(peer)?.values() ?? [])]
    this.#remote.delete(peer)
    this.#awaitedPeers.delete(peer)
    const stranded = connections.filter(({ id }) => !this.isConnected(id))
    this.events.emit('stranded', stranded, stopped)
  }
}

/**
 * A key has one connection in the whole cluster. Two masters hold one when the minion has moved, or when clones signed
 * in at the same moment. The later clone then signs in again, and is refused.
 */
async function giveWay(transport: MinionTransport, remote: Connection): Promise<void> {
  const local = transport.connectionOf(remote.id)
  if (local === undefined) return
  const order = local.since - remote.since || local.instance.localeCompare(remote.instance)
  const isLaterClone = local.instance !== remote.instance && order > 0
  if (isLaterClone || !(await transport.probe(local.id, PROBE_MS))) transport.displace(local)
}

/** Without whatever else a transport keeps in it. */
function plain({ id, instance, heartbeatMs, since }: Connection): Connection {
  return { id, instance, heartbeatMs, since }
}

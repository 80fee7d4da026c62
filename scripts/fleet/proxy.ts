import { once } from 'node:events'
import { connect, createServer, type Server, type Socket } from 'node:net'
import { freePortPair } from './ports.ts'

const LOOPBACK = '127.0.0.1'

type Toward = 'master' | 'minion'
type Port = 'request' | 'bus'
const BOTH: readonly Port[] = ['request', 'bus']

/** One connection through the proxy. Its two legs are named for who is at the far end. */
class Flow {
  readonly #legs: Record<Toward, Socket>
  /** Directions in which nothing arrives any more, not even a close. A stream with a hole in it never heals. */
  readonly #dead = new Set<Toward>()

  constructor(minion: Socket, master: Socket, onEnd: () => void) {
    this.#legs = { minion, master }
    for (const [from, toward] of [
      [minion, 'master'],
      [master, 'minion'],
    ] as const) {
      const to = this.#legs[toward]
      from.on('error', () => {})
      from.on('data', (bytes) => {
        if (!this.#dead.has(toward)) to.write(bytes)
      })
      from.on('close', () => {
        if (to.closed) onEnd()
        else if (!this.#dead.has(toward)) to.destroySoon()
      })
    }
  }

  cut(): void {
    for (const leg of Object.values(this.#legs)) leg.destroy()
  }

  hold(held: boolean): void {
    for (const leg of Object.values(this.#legs)) {
      if (held) leg.pause()
      else leg.resume()
    }
  }

  swallow(toward: Toward): void {
    this.#dead.add(toward)
  }

  vanish(): void {
    this.#dead.add('master').add('minion')
  }

  dropMasterLeg(): void {
    this.vanish()
    this.#legs.master.destroy()
  }

  whenIdle(ms: number, act: () => void): void {
    this.#legs.minion.setTimeout(ms, act)
  }
}

/** One of the two ports. */
class Relay {
  /** When each connection came in, by `performance.now()`, even one that was turned away. */
  readonly dials: number[] = []
  readonly flows = new Set<Flow>()
  /** What befalls each new connection. */
  fault: ((flow: Flow) => void) | undefined
  readonly server: Server

  constructor(masterPort: () => number) {
    this.server = createServer({ noDelay: true }, (minion) => {
      this.dials.push(performance.now())
      const master = connect({ host: LOOPBACK, port: masterPort(), noDelay: true })
      const flow: Flow = new Flow(minion, master, () => this.flows.delete(flow))
      this.flows.add(flow)
      this.fault?.(flow)
    })
  }
}

/**
 * Stands on loopback between minions and a master's pair of ports, and breaks things on demand.
 * Each fault strikes both ports unless one is named.
 */
export class FaultProxy {
  readonly #relays: Record<Port, Relay> = {
    request: new Relay(() => this.masterPort),
    bus: new Relay(() => this.masterPort - 1),
  }

  static async before(masterPort: number): Promise<FaultProxy> {
    const proxy = new FaultProxy(await freePortPair(), masterPort)
    await once(proxy.#relays.request.server.listen(proxy.port, LOOPBACK), 'listening')
    await once(proxy.#relays.bus.server.listen(proxy.port - 1, LOOPBACK), 'listening')
    return proxy
  }

  private constructor(
    /** The request port that minions dial. The bus is one below it. */
    readonly port: number,
    /** Where new connections go. */
    public masterPort: number,
  ) {}

  /** For a minion's `master` option. */
  get address(): string {
    return `${LOOPBACK}:${this.port}`
  }

  /** When each connection came in, by `performance.now()`, even one that was turned away. */
  dials(port: Port = 'request'): readonly number[] {
    return this.#relays[port].dials
  }

  /** Closes every connection now. New ones work. */
  cut(port?: Port): void {
    this.#strike(port, (flow) => flow.cut())
  }

  /** Closes every connection, and each new one, until healed. */
  refuse(port?: Port): void {
    this.#strikeUntilHealed(port, (flow) => flow.cut())
  }

  /** Stops forwarding without closing, on new connections too. What was held back arrives, late, once healed. */
  freeze(port?: Port): void {
    this.#strikeUntilHealed(port, (flow) => flow.hold(true))
  }

  /** Forgets the present connections without telling either end, as a NAT does. New ones work. */
  vanish(port?: Port): void {
    this.#strike(port, (flow) => flow.vanish())
  }

  /** Closes the master's leg of the present connections, and keeps the minion's open. New ones work. */
  dropMasterLeg(port?: Port): void {
    this.#strike(port, (flow) => flow.dropMasterLeg())
  }

  /** Discards all that the present connections carry in one direction. New ones work. */
  swallow(toward: Toward, port?: Port): void {
    this.#strike(port, (flow) => flow.swallow(toward))
  }

  /** Silently forgets any connection that carries nothing for `ms`, as a firewall does. */
  dropIdle(ms: number, port?: Port): void {
    this.#strikeUntilHealed(port, (flow) => flow.whenIdle(ms, () => flow.vanish()))
  }

  heal(port?: Port): void {
    for (const relay of this.#at(port)) relay.fault = undefined
    this.#strike(port, (flow) => {
      flow.hold(false)
      flow.whenIdle(0, () => {})
    })
  }

  close(): void {
    for (const { server } of this.#at(undefined)) server.close()
    this.cut()
  }

  #strike(port: Port | undefined, fault: (flow: Flow) => void): void {
    for (const { flows } of this.#at(port)) flows.forEach(fault)
  }

  #strikeUntilHealed(port: Port | undefined, fault: (flow: Flow) => void): void {
    for (const relay of this.#at(port)) relay.fault = fault
    this.#strike(port, fault)
  }

  #at(port: Port | undefined): Relay[] {
    return (port ? [port] : BOTH).map((name) => this.#relays[name])
  }
}

import { Bell } from '../../../shared/base/async/bell.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { PROBE_MS, type Session, type Sessions } from '../../transports/brine/sessions.ts'
import type { PeerMessages, Seat } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'

/** What a probe is allowed for its way to another master and back. */
const RELAY_MS = 500

/** Which minions' daemons are connected, to this master or to any other. */
export class ConnectionRegistry {
  /** A daemon has signed in, here or elsewhere. */
  onArrival: (id: string) => void = () => {}
  /** Their master has gone. Unless it `stopped`, they find out only by their heartbeats. */
  onStranded: (seats: readonly Seat[], stopped: boolean) => void = () => {}
  /** Rises whenever a daemon may have come or gone. */
  changes = 0
  /** By master, then by minion. */
  readonly #elsewhere = new Map<string, Map<string, Seat>>()
  /** Masters that have yet to say who is connected to them. */
  readonly #unheard = new Set<string>()
  readonly #probes = new Map<number, (answered: boolean) => void>()
  #tickets = 0

  constructor(
    private readonly sessions: Sessions,
    private readonly peers: Peers,
  ) {
    sessions.onDaemonOpened = (session) => {
      this.changes++
      peers.tell('arrived', seatOf(session))
      this.onArrival(session.id)
    }
    sessions.onDaemonClosed = (id) => {
      this.changes++
      peers.tell('left', { id })
    }
    peers.on('arrived', (seat, peer) => this.#seat(seat, peer))
    peers.on('left', ({ id }, peer) => {
      this.changes++
      this.#elsewhere.get(peer)?.delete(id)
    })
    peers.on('met', (_nothing, peer) => {
      this.#unheard.add(peer)
      this.#tellSeats(true)
    })
    peers.on('seats', (news, peer) => this.#replaceSeats(news, peer))
    peers.on('gone', ({ stopped }, peer) => this.#unseatAll(peer, stopped))
    peers.on('probe', (probe, peer) => void (probe.to === peers.self && this.#answerProbe(probe, peer)))
    peers.on('probed', ({ to, ticket, answered }) => void (to === peers.self && this.#probes.get(ticket)?.(answered)))
  }

  /** Until this is so, a minion that does not seem connected may yet be. */
  get areKnown(): boolean {
    return this.#unheard.size === 0 && this.peers.areAllKnown
  }

  isConnected(id: string): boolean {
    if (this.sessions.daemonOf(id) !== undefined) return true
    for (const seats of this.#elsewhere.values()) if (seats.has(id)) return true
    return false
  }

  /** Asks a minion's daemon for a heartbeat, wherever it is, and tells whether one came. `except` is an instance to pass over. */
  async probe(id: string, { timeoutMs = PROBE_MS, except }: { timeoutMs?: number; except?: string }): Promise<boolean> {
    const here = this.sessions.daemonOf(id)
    const probes = here === undefined || here.instance === except ? [] : [this.sessions.probe(here, timeoutMs)]
    for (const [peer, seats] of this.#elsewhere) {
      const seat = seats.get(id)
      if (seat !== undefined && seat.instance !== except) probes.push(this.#probeThrough(peer, id, timeoutMs))
    }
    for (const probe of probes) if (await probe) return true
    return false
  }

  async #probeThrough(to: string, id: string, timeoutMs: number): Promise<boolean> {
    const ticket = ++this.#tickets
    const bell = new Bell()
    let answer = false
    this.#probes.set(ticket, (answered) => {
      answer = answered
      bell.ring()
    })
    this.peers.tell('probe', { to, ticket, id, timeoutMs })
    await bell.wait(timeoutMs + RELAY_MS)
    this.#probes.delete(ticket)
    return answer
  }

  async #answerProbe({ ticket, id, timeoutMs }: PeerMessages['probe'], to: string): Promise<void> {
    const session = this.sessions.daemonOf(id)
    const answered = session !== undefined && (await this.sessions.probe(session, timeoutMs))
    this.peers.tell('probed', { to, ticket, answered })
  }

  #tellSeats(asking: boolean): void {
    this.peers.tell('seats', { seats: this.sessions.daemons().map(seatOf), asking })
  }

  #replaceSeats({ seats, asking }: PeerMessages['seats'], peer: string): void {
    this.changes++
    this.#elsewhere.delete(peer)
    for (const seat of seats) this.#seat(seat, peer)
    this.#unheard.delete(peer)
    if (asking) this.#tellSeats(false)
  }

  #seat(seat: Seat, peer: string): void {
    this.changes++
    remember(this.#elsewhere, peer, () => new Map()).set(seat.id, seat)
    this.onArrival(seat.id)
    const here = this.sessions.daemonOf(seat.id)
    if (here !== undefined) void this.#yieldTo(seat, here)
  }

  /**
   * A key has one daemon in the whole cluster. Two masters hold one when it has moved, or when clones signed in at the
   * same moment. The later clone then signs in again, and is refused.
   */
  async #yieldTo(seat: Seat, here: Session): Promise<void> {
    const isLaterClone =
      here.instance !== seat.instance && (here.since - seat.since || here.instance.localeCompare(seat.instance)) > 0
    if (isLaterClone || !(await this.sessions.probe(here))) this.sessions.displace(here)
  }

  #unseatAll(peer: string, stopped: boolean): void {
    this.changes++
    const seats = [...(this.#elsewhere.get(peer)?.values() ?? [])]
    this.#elsewhere.delete(peer)
    this.#unheard.delete(peer)
    this.onStranded(
      seats.filter(({ id }) => !this.isConnected(id)),
      stopped,
    )
  }
}

function seatOf({ id, instance, heartbeatMs, since }: Session): Seat {
  return { id, instance, heartbeatMs, since }
}

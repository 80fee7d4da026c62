import { createHash, randomInt } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { FairQueue } from '../../../shared/base/async/fair-queue.ts'
import { MAX_TIMER_MS } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError, describeError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { MAX_REQUEST_BYTES } from '../../../shared/protocol/limits.ts'
import type { JobOrder } from '../../../shared/protocol/messages.ts'
import { isMinionId, MINION_ID_RULE } from '../../../shared/protocol/names.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Connection, MinionTransport, TransportEvents } from '../../core/minion-transport.ts'
import type { MinionServices } from '../services.ts'
import { type SaltJob, toPublication } from './conversions.ts'
import type { ProtocolVersion, Sessions } from './sessions.ts'
import type { Threads } from './threads.ts'
import { Cipher } from './wire/cipher.ts'
import { pack, unpack } from './wire/msgpack.ts'
import type { SigningAlgorithm } from './wire/rsa.ts'
import type { Peer, PeerHandler } from './wire/zmtp.ts'

/** Marks the master's own questions, whose answers stay out of the history. A real job's id starts with a year. */
const QUESTION_PREFIX = '0000'
const PING: Call = { fun: 'test.ping', positional: [], named: new Dict() }
/** A probe may make its minion sign in, so their pace is that of sign-ins when the master takes over a fleet. */
const PROBE_PACE = { count: 25, everyMs: 50 }
const PROBE_RETRY_MS = { first: 10_000, most: 120_000 }
/** How often a minion that has answered its probe is checked on, while its overdue jobs have yet to expire. */
const EXPIRY_CHECK_MS = 250
/** A late answer to one of these many probes still counts. */
const PROBES_REMEMBERED = 4
/** With this many sign-ins waiting for each thread, the master prompts hardly any more. */
const CONGESTED_BACKLOG = 6
/** Nor while so many recent probes may yet lead to a sign-in, since slow minions can all come at once. */
const AWAITED_PROBES = { most: 200, forMs: 5000 }
/** Enough to keep the thread busy, and few enough that a ping waits for a tenth of a second. */
const SIGNATURES_AT_ONCE = 64
/**
 * Salt's protocol does not tell one process from another. With one name for all, a minion that lists several masters of a
 * cluster stays connected to each, and is not taken for its own clone.
 */
const INSTANCE = 'salt'

type Expiry = Pick<MinionServices['jobs'], 'mustExpireFirst'>

interface Notifications {
  /** The minion can be sent jobs, and the store may have some for it: this one, if it is given. */
  owed: [id: string, job?: JobOrder]
}

interface Subscriber {
  readonly peer: Peer
  /** Whom it claims to be. */
  readonly id: string
  readonly connection: Connection
  /** The frames before a publication: a topic under `zmq_filtering`, and otherwise none. */
  readonly envelope: readonly Buffer[]
  version: ProtocolVersion
  /** The key of the last probe that the minion answered. */
  provedKey: string | undefined
  /** Unanswered, oldest first. */
  probes: { readonly jid: string; readonly key: string }[]
  retryMs: number
  timer: NodeJS.Timeout | undefined
}

export interface PublisherSetup {
  readonly sessions: Sessions
  readonly threads: Threads
  readonly signing: SigningAlgorithm | undefined
  readonly log: Logger
}

/**
 * Sends jobs to Salt minions, each on its own connection and under its own key, and knows which of them are there.
 *
 * A subscriber's id is only a claim, and a minion acknowledges no publication. So each connection is first sent a
 * probe: a ping with a random job id. Its authenticated return proves that the minion is at the other end, is running
 * jobs, holds the present key and takes the present serials. A minion with a stale key signs in to read the probe, so
 * a change of keys never puts a real job at risk.
 */
export class Publisher implements MinionTransport {
  readonly events = new EventEmitter<TransportEvents>()
  readonly notifications = new EventEmitter<Notifications>()
  readonly #subscribers = new Map<string, Set<Subscriber>>()
  /** Where jobs go: the newest proved connection of each id. With one, even cloned hosts run a job only once. */
  readonly #current = new Map<string, Subscriber>()
  readonly #dueForProbe = new Set<Subscriber>()
  /** When each was sent its probe, oldest first. */
  readonly #awaited = new Map<Subscriber, number>()
  readonly #signing = new FairQueue(SIGNATURES_AT_ONCE)
  readonly #questions = new Map<string, (result: Uint8Array | undefined) => void>()
  #pacer: NodeJS.Timeout | undefined
  #serial = 0

  constructor(private readonly setup: PublisherSetup) {}

  accept(peer: Peer): PeerHandler {
    const id = peer.identity
    if (!isMinionId(id)) throw new BrineError('invalid', `a subscriber must give a minion's id, and ${MINION_ID_RULE}`)
    const ownTopic = createHash('sha1').update(id).digest('hex')
    let subscriber: Subscriber | undefined
    return {
      message: ([frame]) => {
        if (frame?.[0] !== 1) return
        const topic = frame.toString('latin1', 1)
        if (topic === 'syndic') throw new BrineError('unsupported', `${id} is a syndic, and syndics are not supported`)
        if (topic === '' || topic === ownTopic) subscriber ??= this.#add(peer, topic)
      },
      closed: () => {
        if (subscriber !== undefined) this.#remove(subscriber)
      },
    }
  }

  connectionOf(id: string): Connection | undefined {
    return this.#current.get(id)?.connection
  }

  connections(): Connection[] {
    return Array.from(this.#current.values(), ({ connection }) => connection)
  }

  deliver(id: string, job?: JobOrder): void {
    if (this.#current.has(id)) this.notifications.emit('owed', id, job)
  }

  async probe(id: string, timeoutMs: number): Promise<boolean> {
    return (await this.ask(id, PING.fun, [], timeoutMs)) !== undefined
  }

  /** The minion was slow to answer here. It gets jobs here again once it does. */
  displace(connection: Connection): void {
    if (this.connectionOf(connection.id) === connection) this.cutOff(connection.id)
  }

  /** The probe that follows makes a minion whose key is gone offer it again, as under Salt. */
  cutOff(id: string): void {
    for (const subscriber of this.#subscribers.get(id) ?? []) {
      subscriber.provedKey = undefined
      subscriber.probes = []
      this.#queueProbe(subscriber)
    }
    if (this.#current.delete(id)) this.events.emit('disconnected', id)
  }

  /** Whether the minion could read a job that was sent now. If not, `owed` is emitted once it can. */
  isReady(id: string): boolean {
    return this.#readyRoute(id) !== undefined
  }

  /**
   * False if the job was certainly not sent. After true it may have run, and must never be sent again. Throws, with
   * nothing sent, if a Salt minion cannot be given its arguments.
   */
  async publish(id: string, job: SaltJob): Promise<boolean> {
    const route = this.#readyRoute(id)
    return route !== undefined && this.#send(route.subscriber, job, route.cipher)
  }

  /** Runs a function such as `saltutil.find_job` outside the history. Undefined if there is no answer in time. */
  async ask(id: string, fun: string, positional: readonly Value[], timeoutMs: number): Promise<Value | undefined> {
    const jid = questionJid()
    let timer: NodeJS.Timeout | undefined
    const answer = new Promise<Uint8Array | undefined>((resolve) => {
      this.#questions.set(`${id}/${jid}`, resolve)
      timer = setTimeout(resolve, Math.min(timeoutMs, MAX_TIMER_MS), undefined).unref()
    })
    const isSent = await this.publish(id, { jid, fun, positional, named: new Dict() }).catch(() => false)
    const packed = isSent ? await answer : undefined
    clearTimeout(timer)
    this.#questions.delete(`${id}/${jid}`)
    return packed === undefined || packed.length > MAX_REQUEST_BYTES ? undefined : unlessRefused(() => unpack(packed))
  }

  /** True if a return answers one of the master's own questions, even a forgotten one. `result` is packed. */
  takeAnswer(id: string, jid: string, result: Uint8Array, jobs: Expiry): boolean {
    if (!jid.startsWith(QUESTION_PREFIX)) return false
    this.#questions.get(`${id}/${jid}`)?.(result)
    for (const subscriber of this.#subscribers.get(id) ?? []) {
      const probe = subscriber.probes.find((sent) => sent.jid === jid)
      if (probe !== undefined) this.#prove(subscriber, probe.key, jobs)
    }
    return true
  }

  /** Anyone can send a minion's sign-in, so this leaves alone a connection that is proved. */
  signedIn(id: string, version: ProtocolVersion): void {
    for (const subscriber of this.#subscribers.get(id) ?? []) {
      this.#awaited.delete(subscriber)
      if (subscriber.provedKey === undefined) subscriber.version = version
      this.#probeIfKeyChanged(subscriber)
    }
  }

  #readyRoute(id: string): { subscriber: Subscriber; cipher: Cipher } | undefined {
    const subscriber = this.#current.get(id)
    if (subscriber === undefined) return undefined
    const cipher = this.#cipherOf(subscriber)
    if (cipher !== undefined && cipher.key === subscriber.provedKey) return { subscriber, cipher }
    this.#probeIfKeyChanged(subscriber)
    return undefined
  }

  #add(peer: Peer, topic: string): Subscriber {
    const subscriber: Subscriber = {
      peer,
      id: peer.identity,
      connection: { id: peer.identity, instance: INSTANCE, heartbeatMs: 0, since: Date.now() },
      envelope: topic === '' ? [] : [Buffer.from(topic)],
      version: 3,
      provedKey: undefined,
      probes: [],
      retryMs: PROBE_RETRY_MS.first,
      timer: undefined,
    }
    remember(this.#subscribers, subscriber.id, () => new Set()).add(subscriber)
    this.#queueProbe(subscriber)
    return subscriber
  }

  #remove(subscriber: Subscriber): void {
    const { id } = subscriber
    clearTimeout(subscriber.timer)
    this.#dueForProbe.delete(subscriber)
    this.#awaited.delete(subscriber)
    const others = this.#subscribers.get(id) ?? new Set()
    others.delete(subscriber)
    if (others.size === 0) this.#subscribers.delete(id)
    if (this.#current.get(id) !== subscriber) return
    this.#current.delete(id)
    this.events.emit('disconnected', id)
    // An older connection may be what a reboot left behind, so it must answer again.
    for (const other of others) this.#queueProbe(other)
  }

  #prove(subscriber: Subscriber, key: string, jobs: Expiry): void {
    const { id, peer } = subscriber
    this.#awaited.delete(subscriber)
    if (key !== this.#cipherOf(subscriber)?.key) {
      this.#probeIfKeyChanged(subscriber)
      return
    }
    // Once it counted as connected, it would be sent jobs whose time ran out while it was away.
    if (!this.#current.has(id) && jobs.mustExpireFirst(id)) {
      clearTimeout(subscriber.timer)
      subscriber.timer = setTimeout(() => this.#prove(subscriber, key, jobs), EXPIRY_CHECK_MS).unref()
      return
    }
    subscriber.provedKey = key
    subscriber.probes = []
    subscriber.retryMs = PROBE_RETRY_MS.first
    this.#dueForProbe.delete(subscriber)
    this.#probeAfter(subscriber, (this.setup.sessions.of(id)?.period.end ?? 0) - Date.now() + 1)
    const current = this.#current.get(id)
    if (current !== undefined && current.peer.serial > peer.serial) return
    this.#current.set(id, subscriber)
    if (current !== subscriber) {
      this.setup.log.child({ minion: id }).info(`Salt minion ${id} connected from ${peer.address}`)
      this.events.emit('connected', subscriber.connection)
    }
    this.notifications.emit('owed', id)
  }

  #cipherOf({ id, version }: Subscriber): Cipher | undefined {
    const session = this.setup.sessions.of(id)
    return session && this.setup.sessions.publishCipher(session, version)
  }

  #probeIfKeyChanged(subscriber: Subscriber): void {
    const lastKey = subscriber.probes.at(-1)?.key ?? subscriber.provedKey
    if (lastKey !== this.#cipherOf(subscriber)?.key) this.#queueProbe(subscriber)
  }

  #probeAfter(subscriber: Subscriber, delayMs: number): void {
    clearTimeout(subscriber.timer)
    subscriber.timer = setTimeout(() => this.#queueProbe(subscriber), Math.min(delayMs, MAX_TIMER_MS)).unref()
  }

  #queueProbe(subscriber: Subscriber): void {
    this.#dueForProbe.add(subscriber)
    this.#pacer ??= setTimeout(() => this.#sendProbes(), PROBE_PACE.everyMs).unref()
  }

  #sendProbes(): void {
    // Some go out whatever the load, so that a flood of sign-ins cannot keep every minion waiting.
    let allowance = this.#isCongested() ? 1 : PROBE_PACE.count
    for (const subscriber of this.#dueForProbe) {
      if (allowance-- === 0) break
      this.#dueForProbe.delete(subscriber)
      this.#probe(subscriber).catch((error: unknown) => {
        if (subscriber.peer.open) this.setup.log.error(`cannot probe ${subscriber.id}: ${describeError(error)}`)
      })
    }
    if (this.#dueForProbe.size > 0) this.#pacer?.refresh()
    else this.#pacer = undefined
  }

  #isCongested(): boolean {
    for (const [subscriber, sentAt] of this.#awaited) {
      if (performance.now() - sentAt < AWAITED_PROBES.forMs) break
      this.#awaited.delete(subscriber)
    }
    return this.#awaited.size >= AWAITED_PROBES.most || this.setup.threads.signIn.backlog > CONGESTED_BACKLOG
  }

  async #probe(subscriber: Subscriber): Promise<void> {
    const jid = questionJid()
    const cipher = this.#cipherOf(subscriber)
    if (cipher === undefined) {
      clearTimeout(subscriber.timer)
    } else {
      subscriber.probes = [...subscriber.probes, { jid, key: cipher.key }].slice(-PROBES_REMEMBERED)
      if (!this.#awaited.has(subscriber)) this.#awaited.set(subscriber, performance.now())
      this.#probeAfter(subscriber, subscriber.retryMs)
      subscriber.retryMs = Math.min(2 * subscriber.retryMs, PROBE_RETRY_MS.most)
    }
    // A minion with no accepted key is sent one that it cannot read, which makes it offer its key until that is accepted.
    await this.#send(subscriber, { ...PING, jid }, cipher ?? new Cipher())
  }

  /** Each minion's copy takes an RSA signature, so jobs take turns: one for a whole fleet takes seconds. */
  #send(subscriber: Subscriber, job: SaltJob, cipher: Cipher): Promise<boolean> {
    const group = job.jid.startsWith(QUESTION_PREFIX) ? job.fun : job.jid
    return this.#signing.run(group, () => this.#sealAndSend(subscriber, job, cipher))
  }

  async #sealAndSend({ id, peer, envelope }: Subscriber, job: SaltJob, cipher: Cipher): Promise<boolean> {
    const { threads, signing } = this.setup
    // A minion drops a serial that does not rise. The time in microseconds rises across restarts too.
    this.#serial = Math.max(this.#serial + 1, Date.now() * 1000)
    const load = cipher.seal(toPublication(job, id, this.#serial))
    // The thread answers in order, which keeps the serials in order.
    const sig = signing === undefined ? undefined : await threads.jobs.run('sign', { data: load, algorithm: signing })
    return peer.send([...envelope, pack(Dict.of({ enc: 'aes', load, sig, sig_algo: signing }))])
  }
}

function questionJid(): string {
  const eightDigits = (): string => String(randomInt(1e8)).padStart(8, '0')
  return QUESTION_PREFIX + eightDigits() + eightDigits()
}

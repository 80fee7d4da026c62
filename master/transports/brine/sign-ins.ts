import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Answer, SignIn } from '../../../shared/protocol/messages.ts'
import { transcript } from '../../../shared/protocol/transcript.ts'
import { type KeyPair, sameBytes, unseal } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { ConnectionRegistry } from '../../core/fleet/connections.ts'
import type { JobService } from '../../core/jobs/job-service.ts'
import type { JoinTokens } from '../../core/keys/join-tokens.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { Peers } from '../../core/peers.ts'
import { Busy } from './dispatcher.ts'
import type { Drain } from './drain.ts'
import type { Sessions } from './sessions.ts'

const CHALLENGE_LIFETIME_MS = 120_000
const TIME_BYTES = 6
const CLONES_REMEMBERED = 100

export interface SignInSetup {
  readonly keys: KeyPair
  readonly epoch: number
  generation(): string
  readonly jobs: Pick<JobService, 'mustExpireFirst'>
  readonly settings: Uint8Array
  readonly ring: KeyRing
  readonly joinTokens: JoinTokens
  readonly sessions: Sessions
  readonly connections: ConnectionRegistry
  readonly drain: Drain
  readonly peers: Peers
  readonly options: MasterOptions
  readonly log: Logger
}

/** Turns a connection, which anyone can open, into a session for the holder of an accepted key. */
export class SignIns {
  /** Of sign-ins that were granted. */
  count = 0
  readonly #challengeSecret = randomBytes(32)
  /** Where each minion that waits for acceptance is connected. */
  readonly #waiting: LRUCache<string, string>
  readonly #clones: LRUCache<string, true>
  #allowance: number
  #allowanceAt = performance.now()

  constructor(private readonly setup: SignInSetup) {
    this.#waiting = new LRUCache({ max: setup.options.max_pending_keys })
    this.#clones = new LRUCache({ max: CLONES_REMEMBERED, ttl: Math.ceil(setup.options.health_window * 1000) })
    this.#allowance = setup.options.max_sign_ins_per_second
    setup.ring.events.on('changed', (id) => this.#keyChanged(id))
  }

  /** Ids for which a second daemon was turned away lately. */
  get clones(): string[] {
    return [...this.#clones.keys()]
  }

  /** As far as can be told without asking the store. */
  get isOpen(): boolean {
    return !this.setup.drain.active && this.setup.peers.areAllKnown
  }

  /** Carries its own time and signature, so a peer that has proved nothing takes up no memory. */
  challenge(routingId: string, issuedAt = Math.floor(performance.now())): Uint8Array {
    const time = Buffer.alloc(TIME_BYTES)
    time.writeUIntBE(issuedAt, 0, TIME_BYTES)
    return Buffer.concat([time, createHmac('sha256', this.#challengeSecret).update(time).update(routingId).digest()])
  }

  async signIn(claim: SignIn, routingId: string): Promise<Answer<'signIn'>> {
    const { ring, sessions, epoch, generation, settings, log } = this.setup
    this.#throttle()
    this.#verify(claim, routingId)
    await this.#checkOpen()
    const key = { id: claim.id, algorithm: 'x25519', publicKey: claim.publicKey } as const
    const state = await this.setup.joinTokens.admit(key, await ring.offer(key), claim.joinToken)
    if (state === 'pending' && claim.role === 'daemon') this.#waiting.set(claim.id, routingId)
    if (state === 'pending' && ring.isAccepted(claim.id)) return { outcome: state, standby: true }
    if (state !== 'accepted') return { outcome: state }
    if (claim.role === 'daemon' && this.setup.jobs.mustExpireFirst(claim.id)) throw new Busy(250)
    if (await this.#isClone(claim)) return { outcome: 'duplicate' }
    // The key may have been deleted while we waited.
    if (!ring.accepts(key)) throw new Busy(0)

    const { token, topic, busKey } = sessions.open(claim, routingId)
    this.count++
    if (claim.role === 'daemon') log.child({ minion: claim.id }).info(`minion ${claim.id} signed in`)
    return { outcome: 'accepted', token, topic, busKey, epoch, generation: generation(), settings }
  }

  /** Tells a waiting minion that its key was decided on, so that it need not sit out its delay. */
  #keyChanged(id: string): void {
    const routingId = this.#waiting.get(id)
    this.#waiting.delete(id)
    if (routingId !== undefined) void this.setup.sessions.nudge(routingId)
  }

  /** A master that is behind the others could admit a deleted key, or a clone. The minion tries its next master. */
  async #checkOpen(): Promise<void> {
    const { drain, peers } = this.setup
    if (drain.active) throw new BrineError('unavailable', 'this master is being drained, and takes no new sessions')
    // Anyone can get this far, so the answer does not say where the store is.
    await peers.sync().catch(() => {
      throw new BrineError('unavailable', "this master cannot reach its cluster's store, and takes no new sessions")
    })
  }

  #throttle(): void {
    const rate = this.setup.options.max_sign_ins_per_second
    const now = performance.now()
    this.#allowance = Math.min(rate, this.#allowance + ((now - this.#allowanceAt) * rate) / 1000)
    this.#allowanceAt = now
    if (this.#allowance < 1) throw new Busy(500)
    this.#allowance--
  }

  #verify(claim: SignIn, routingId: string): void {
    if (!this.#isFresh(claim.challenge, routingId))
      throw new BrineError('denied', 'the sign-in challenge is not valid, or too old')
    const opened = this.#open(claim)
    if (opened === undefined || !sameBytes(opened, transcript(claim, this.setup.keys.publicKey, routingId))) {
      throw new BrineError('denied', 'the sign-in proof is not valid')
    }
  }

  #isFresh(challenge: Uint8Array, routingId: string): boolean {
    if (challenge.length < TIME_BYTES) return false
    const issuedAt = Buffer.from(challenge).readUIntBE(0, TIME_BYTES)
    const expected = this.challenge(routingId, issuedAt)
    return (
      expected.length === challenge.length &&
      timingSafeEqual(expected, challenge) &&
      performance.now() - issuedAt < CHALLENGE_LIFETIME_MS
    )
  }

  #open({ proof, publicKey }: SignIn): Uint8Array | undefined {
    try {
      return unseal(proof, this.setup.keys.sharedKey(publicKey))
    } catch {
      // A low-order key, which proves nothing.
      return undefined
    }
  }

  /** A restarted daemon looks just like a second one, until the first is asked whether it is still there. */
  async #isClone({ id, role, instance }: SignIn): Promise<boolean> {
    const { connections, log } = this.setup
    if (role !== 'daemon' || !(await connections.probe(id, { except: instance }))) return false
    if (!this.#clones.has(id))
      log
        .child({ minion: id })
        .warning(`refused a second running minion with the id and key of ${id}; was its machine cloned?`)
    this.#clones.set(id, true)
    return true
  }
}

import { remember } from '../../shared/base/collections/remember.ts'
import { type Percentiles, Recent, RecentDurations } from '../core/recent.ts'

export interface LaneLimits {
  /** Requests being worked on at once. */
  readonly concurrency: number
  /** Requests begun in one turn of the event loop, which bounds how long the other lanes wait for this one. */
  readonly perTurn: number
  /** Requests waiting. */
  readonly capacity: number
  /** How long a request may wait for others to share its turn. */
  gatherMs?(): number
}

/** For the kinds of request that every transport has. */
export const COMMON_LANES = {
  job: { concurrency: 1024, perTurn: 512 },
  return: { concurrency: 256, perTurn: 64 },
  event: { concurrency: 256, perTurn: 128 },
  // Its requests wait for other minions and for runners, and must not hold up anything else.
  peer: { concurrency: 1024, perTurn: 32 },
  file: { concurrency: 128, perTurn: 32 },
  // Wide, so that answers from the cache do not queue behind slow renders; the pool of workers bounds those.
  pillar: { concurrency: 1024, perTurn: 16 },
} satisfies Record<string, Omit<LaneLimits, 'capacity'>>

export interface LaneStats {
  readonly waiting: number
  readonly running: number
  readonly served: number
  readonly busy: number
  /** How long the request that has waited longest, and still does, has. */
  readonly oldestMs: number
  /** Of recent requests. */
  readonly waitMs: Percentiles
  readonly recent: Readonly<Tally>
}

interface Tally {
  served: number
  busy: number
  /** Through the master's fault, and not the sender's. */
  failed: number
}

const emptyTally = (): Tally => ({ served: 0, busy: 0, failed: 0 })

interface Entry {
  readonly bytes: number
  readonly queuedAt: number
  readonly work: () => Promise<void>
}

/** Waiting and running. No minion needs as many, so one that floods a lane fills only its own share. */
const MAX_PER_PEER = 32
const MAX_WAITING_BYTES = 128 * 2 ** 20
const RETRY_RANGE_MS = { least: 100, most: 5000 }

/** A bounded queue for one kind of request, which serves peers in turn. */
export class Lane {
  /** In the order of their turns. */
  readonly #queues = new Map<string, Entry[]>()
  readonly #heldByPeer = new Map<string, number>()
  readonly #waits: RecentDurations
  readonly #recent: Recent<Tally>
  #served = 0
  #waiting = 0
  #waitingBytes = 0
  #running = 0
  #busy = 0
  #lastWaitMs = 0
  #scheduled = false

  constructor(
    private readonly limits: LaneLimits,
    windowMs = Number.POSITIVE_INFINITY,
  ) {
    this.#waits = new RecentDurations(windowMs)
    this.#recent = new Recent(windowMs, emptyTally)
  }

  /** False if there is no room. `work` must not reject. */
  offer(peer: string, bytes: number, work: () => Promise<void>): boolean {
    const held = this.#heldByPeer.get(peer) ?? 0
    if (
      held >= MAX_PER_PEER ||
      this.#waiting >= this.limits.capacity ||
      this.#waitingBytes + bytes > MAX_WAITING_BYTES
    ) {
      this.#busy++
      this.#recent.current().busy++
      return false
    }
    this.#heldByPeer.set(peer, held + 1)
    remember(this.#queues, peer, () => []).push({ bytes, work, queuedAt: performance.now() })
    this.#waiting++
    this.#waitingBytes += bytes
    this.#schedule(this.limits.gatherMs?.() ?? 0)
    return true
  }

  /** About as long as the queue takes to go round. */
  get retryMs(): number {
    return Math.round(Math.min(Math.max(this.#lastWaitMs, RETRY_RANGE_MS.least), RETRY_RANGE_MS.most))
  }

  noteFailure(): void {
    this.#recent.current().failed++
  }

  stats(): LaneStats {
    const now = performance.now()
    const firsts = Array.from(this.#queues.values(), ([first]) => first?.queuedAt ?? now)
    const total = (count: keyof Tally): number => this.#recent.all().reduce((sum, tally) => sum + tally[count], 0)
    return {
      waiting: this.#waiting,
      running: this.#running,
      served: this.#served,
      busy: this.#busy,
      oldestMs: now - firsts.reduce((earliest, time) => Math.min(earliest, time), now),
      waitMs: this.#waits.percentiles(),
      recent: { served: total('served'), busy: total('busy'), failed: total('failed') },
    }
  }

  #schedule(delayMs: number): void {
    if (this.#scheduled || this.#waiting === 0 || this.#running >= this.limits.concurrency) return
    this.#scheduled = true
    const turn = (): void => {
      this.#scheduled = false
      this.#takeTurn()
      this.#schedule(0)
    }
    if (delayMs >= 1) setTimeout(turn, delayMs)
    else setImmediate(turn)
  }

  #takeTurn(): void {
    let allowance = Math.min(this.limits.perTurn, this.limits.concurrency - this.#running)
    // A peer with more to do goes to the back, where this same iteration meets it again.
    for (const [peer, queue] of this.#queues) {
      if (allowance-- === 0) return
      const entry = queue.shift()
      this.#queues.delete(peer)
      if (queue.length > 0) this.#queues.set(peer, queue)
      if (entry !== undefined) void this.#run(peer, entry)
    }
  }

  async #run(peer: string, { bytes, queuedAt, work }: Entry): Promise<void> {
    this.#waiting--
    this.#waitingBytes -= bytes
    this.#running++
    this.#lastWaitMs = performance.now() - queuedAt
    this.#waits.record(this.#lastWaitMs)
    this.#served++
    this.#recent.current().served++
    await work()
    this.#running--
    const held = (this.#heldByPeer.get(peer) ?? 1) - 1
    if (held === 0) this.#heldByPeer.delete(peer)
    else this.#heldByPeer.set(peer, held)
    this.#schedule(0)
  }
}

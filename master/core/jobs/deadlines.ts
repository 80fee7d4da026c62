import { clock, SETTLE_MS } from '../clock.ts'
import type { DeliveryKey, Store } from '../store.ts'

/** A master that finds a job overdue by this much is likelier to have a wrong clock than to have been down so long. */
const IMPLAUSIBLY_LATE_MS = 30 * 86_400_000

export type Overdue = DeliveryKey & { readonly lenient: boolean }

const nameOf = ({ jid, minion }: DeliveryKey): string => jid + minion

/** Finds the queued deliveries that have expired, allowing for a clock that is wrong now, or was when the job was sent. */
export class Deadlines {
  /** Overdue by so much, on a clock that was set so recently, that the clock may be wrong. */
  #inDoubt: readonly Overdue[] = []
  /** What was queued at the start or at the clock's last step, and the monotonic time at which each expires. */
  #countdowns = new Map<string, number>()
  #firstCountdownEnd = Number.POSITIVE_INFINITY
  #stepsSeen: number | undefined

  constructor(private readonly store: Pick<Store, 'overdue' | 'job' | 'jobs'>) {}

  /** Leaves out those that are in doubt. */
  async overdue(): Promise<Overdue[]> {
    if (clock.steps() !== this.#stepsSeen) await this.#startCountdowns()
    const now = clock.now()
    const overdue = await this.store.overdue(now)
    const mayBeWrong = overdue.length > 0 && clock.steadyMs() < SETTLE_MS
    this.#inDoubt = mayBeWrong ? await this.store.overdue(now - IMPLAUSIBLY_LATE_MS) : []
    const due = new Map(overdue.map((delivery) => [nameOf(delivery), delivery]))
    for (const delivery of this.#inDoubt) due.delete(nameOf(delivery))
    for (const delivery of await this.#countedDown()) due.set(nameOf(delivery), delivery)
    return [...due.values()]
  }

  /** As of the last call of `overdue`. */
  inDoubtFor(minion: string): DeliveryKey[] {
    return this.#inDoubt.filter((delivery) => delivery.minion === minion)
  }

  /** A job that was sent while the clock was ahead must not wait until that time comes again. */
  async #startCountdowns(): Promise<void> {
    const steps = clock.steps()
    const [newest] = await this.store.jobs({ limit: 1 })
    if (newest !== undefined) clock.noteStoredTime(newest.createdAt)
    const ends = new Map<string, number>()
    const countdowns = new Map<string, number>()
    for (const delivery of await this.#queued()) {
      if (!ends.has(delivery.jid)) {
        const { createdAt = 0, expiresAt = 0 } = (await this.store.job(delivery.jid)) ?? {}
        ends.set(delivery.jid, performance.now() + expiresAt - createdAt)
      }
      countdowns.set(nameOf(delivery), ends.get(delivery.jid) ?? 0)
    }
    this.#keep(countdowns)
    this.#stepsSeen = steps
  }

  async #countedDown(): Promise<Overdue[]> {
    const now = performance.now()
    if (now < this.#firstCountdownEnd) return []
    const queued = (await this.#queued()).filter((delivery) => this.#countdowns.has(nameOf(delivery)))
    const endOf = (delivery: DeliveryKey): number => this.#countdowns.get(nameOf(delivery)) ?? 0
    this.#keep(new Map(queued.map((delivery) => [nameOf(delivery), endOf(delivery)])))
    return queued.filter((delivery) => endOf(delivery) <= now)
  }

  #keep(countdowns: Map<string, number>): void {
    this.#countdowns = countdowns
    this.#firstCountdownEnd = [...countdowns.values()].reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY)
  }

  /** All but those that a rollout holds. */
  #queued(): Promise<Overdue[]> {
    return this.store.overdue(Number.MAX_SAFE_INTEGER)
  }
}

/** The system's clock may differ this much from the time that has passed, and not count as having been set. */
const STEP_MS = 2000
/** How long a new reading must last before it is believed. */
export const SETTLE_MS = 10 * 60_000

interface Sources {
  wall(): number
  monotonic(): number
}

/** Milliseconds since 1970 less the monotonic time, and the monotonic time from which that has held. */
interface Setting {
  readonly offset: number
  readonly since: number
}

/**
 * The time by which a master dates jobs and lets them expire. It is the system's, except that a step is followed only
 * once it has lasted, so a clock that is briefly wrong leaves no trace in the store.
 */
export class SteadyClock {
  #believed: Setting
  #former: Setting | undefined
  #doubted: Setting | undefined
  #steps = 0
  #storedTime = 0

  constructor(private readonly sources: Sources = { wall: () => Date.now(), monotonic: () => performance.now() }) {
    const since = sources.monotonic()
    this.#believed = { offset: sources.wall() - since, since }
  }

  now(): number {
    const [wall, monotonic] = [this.sources.wall(), this.sources.monotonic()]
    const seen = { offset: wall - monotonic, since: monotonic }
    if (agree(seen, this.#believed)) {
      this.#believed = { offset: seen.offset, since: this.#believed.since }
      this.#doubted = undefined
      return wall
    }
    if (this.#doubted === undefined || !agree(seen, this.#doubted)) this.#doubted = seen
    if (!this.#isCredible(this.#doubted, monotonic)) return Math.round(this.#believed.offset + monotonic)
    this.#steps++
    this.#former = this.#believed
    this.#believed = seen
    this.#doubted = undefined
    return wall
  }

  /** How long it has run since it began or last followed a step. Until then, it may have been wrong from the start. */
  steadyMs(): number {
    this.now()
    return this.sources.monotonic() - this.#believed.since
  }

  /** How many steps it has followed. */
  steps(): number {
    this.now()
    return this.#steps
  }

  /** Tells it of a time in the store. A clock that is well before that has probably yet to be set. */
  noteStoredTime(time: number): void {
    this.#storedTime = time
  }

  #isCredible(step: Setting, monotonic: number): boolean {
    if (monotonic - step.since >= SETTLE_MS) return true
    if (monotonic - this.#believed.since >= SETTLE_MS) return false
    if (this.#believed.offset + monotonic < this.#storedTime - SETTLE_MS) return true
    // Neither setting has lasted long. Follow a step back, which does less harm if wrong, or a return to the former setting.
    return step.offset < this.#believed.offset || (this.#former !== undefined && agree(step, this.#former))
  }
}

function agree(one: Setting, other: Setting): boolean {
  return Math.abs(one.offset - other.offset) <= STEP_MS
}

/** Like the system's clock, there is one for the whole process. */
export const clock = new SteadyClock()

/** Whether something was dated by a clock that has since been put back. A token of that kind would outlast its lifetime. */
export function isFromTheFuture(time: number): boolean {
  return time > Date.now() + SETTLE_MS
}

/** What may wait in one queue, beside the limit on their number. */
export const MAX_WAITING_BYTES = 64 * 2 ** 20

/** Runs tasks in order, so many at a time, with a bound on those that wait. A task must not reject. */
export class BoundedQueue {
  readonly #waiting: { readonly task: () => Promise<void>; readonly bytes: number }[] = []
  #bytes = 0
  #running = 0

  constructor(
    private readonly width: number,
    private readonly capacity: number,
  ) {}

  /** False if there is no room. */
  add(task: () => Promise<void>, bytes: number): boolean {
    if (this.#waiting.length >= this.capacity || this.#bytes > MAX_WAITING_BYTES) return false
    this.#waiting.push({ task, bytes })
    this.#bytes += bytes
    if (this.#running < this.width) void this.#work()
    return true
  }

  async #work(): Promise<void> {
    this.#running++
    for (let next = this.#waiting.shift(); next !== undefined; next = this.#waiting.shift()) {
      this.#bytes -= next.bytes
      await next.task()
    }
    this.#running--
  }
}

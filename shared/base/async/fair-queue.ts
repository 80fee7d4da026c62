import { remember } from '../collections/remember.ts'

/** Lets only so much work run at once. The rest waits by group, and groups take turns, so a small one never waits out a large one. */
export class FairQueue {
  /** In the order of their turns. */
  readonly #waiting = new Map<string, (() => void)[]>()
  #running = 0

  constructor(private readonly limit: number) {}

  async run<T>(group: string, work: () => Promise<T>): Promise<T> {
    if (this.#running < this.limit) this.#running++
    else await new Promise<void>((begin) => remember(this.#waiting, group, () => []).push(begin))
    try {
      return await work()
    } finally {
      this.#handOver()
    }
  }

  #handOver(): void {
    const [first] = this.#waiting
    if (first === undefined) {
      this.#running--
      return
    }
    const [group, queue] = first
    this.#waiting.delete(group)
    if (queue.length > 1) this.#waiting.set(group, queue)
    queue.shift()?.()
  }
}

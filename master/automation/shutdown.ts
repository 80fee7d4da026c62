/** Lets a process that is asked to stop first finish the work that could not be taken up again. */
export class Shutdown {
  readonly #underWay = new Set<Promise<unknown>>()
  #hasBegun = false

  /** Once the process is stopping, `work` does not start, and this never resolves. */
  async holdFor<T>(work: () => Promise<T>): Promise<T> {
    if (this.#hasBegun) await new Promise(() => {})
    const running = work()
    this.#underWay.add(running)
    return running.finally(() => this.#underWay.delete(running))
  }

  /** Resolves when no such work is under way. */
  async begin(): Promise<void> {
    this.#hasBegun = true
    await Promise.allSettled(this.#underWay)
  }
}

/** Waits that double up to a ceiling. With jitter each lies in the upper half of its step, so that peers drift apart. */
export class Backoff {
  #step: number

  constructor(
    private readonly firstMs: number,
    private readonly ceilingMs: number,
    private readonly jitter = true,
  ) {
    this.#step = firstMs
  }

  next(): number {
    const step = this.#step
    this.#step = Math.min(step * 2, Math.max(this.ceilingMs, this.firstMs))
    return this.jitter ? step * (0.5 + Math.random() / 2) : step
  }

  reset(): void {
    this.#step = this.firstMs
  }
}

const MAX_WAITING_BYTES = 32 * 2 ** 20
const BATCH_BYTES = 256 * 2 ** 10

/** Peer messages that Redis has not yet taken. In a long outage the oldest are dropped, which the others see by the numbering. */
export class SendBuffer {
  #items: Uint8Array[] = []
  #bytes = 0
  /** The number of the first item that is waiting. */
  #offset = 0

  /** How many items there have ever been. */
  get total(): number {
    return this.#offset + this.#items.length
  }

  get isEmpty(): boolean {
    return this.#items.length === 0
  }

  add(item: Uint8Array): void {
    this.#items.push(item)
    this.#bytes += item.length
    if (this.#bytes > MAX_WAITING_BYTES) this.dropBefore(this.#offset + this.#countWithin(MAX_WAITING_BYTES / 4))
  }

  /** The oldest few, which stay until they are dropped. */
  batch(): { offset: number; items: Uint8Array[] } {
    return { offset: this.#offset, items: this.#items.slice(0, this.#countWithin(BATCH_BYTES)) }
  }

  dropBefore(number: number): void {
    for (const item of this.#items.splice(0, Math.max(0, number - this.#offset))) {
      this.#bytes -= item.length
      this.#offset++
    }
  }

  /** At least one, if there is any. */
  #countWithin(limit: number): number {
    let bytes = 0
    const last = this.#items.findIndex((item) => {
      bytes += item.length
      return bytes >= limit
    })
    return last < 0 ? this.#items.length : last + 1
  }
}

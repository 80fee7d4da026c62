/** A longer label is cut. */
export const MAX_LABEL_LENGTH = 2000
const [COUNT, LENGTH] = [0, 1]
const HEADER_BYTES = 8

/**
 * Which render a thread has under way, in memory that its parent can read even when it hangs or has died. A message for
 * each would cost as much as a small render does.
 */
export class CurrentRender {
  readonly #header: Int32Array
  readonly #label: Buffer

  constructor(readonly memory = new SharedArrayBuffer(HEADER_BYTES + 2 * MAX_LABEL_LENGTH)) {
    this.#header = new Int32Array(memory, 0, 2)
    this.#label = Buffer.from(memory, HEADER_BYTES)
  }

  /** Undefined between renders. */
  get label(): string | undefined {
    return this.#label.toString('utf16le', 0, Atomics.load(this.#header, LENGTH)) || undefined
  }

  set label(label: string | undefined) {
    Atomics.store(this.#header, LENGTH, label === undefined ? 0 : this.#label.write(label, 'utf16le'))
    Atomics.add(this.#header, COUNT, 1)
  }

  /** Rises whenever a render begins or ends. */
  get changes(): number {
    return Atomics.load(this.#header, COUNT)
  }
}

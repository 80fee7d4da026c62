import { Notifier } from '../../../shared/base/async/wait.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import type { Peers } from '../peers.ts'
import type { Store } from '../store.ts'
import { type NewEvent, packEvent } from './stored-event.ts'

/** Events that nobody waits for are left out while this many are on their way to the store. */
const MAX_UNAWAITED = 10_000

/** Puts events in the store, and wakes those who follow its log, on any master. */
export class EventLog {
  /** Rises whenever the log may have grown. */
  additions = 0
  readonly grown = new Notifier()
  /** It learns none, so it masks only by key and by form, at a cost that no sender can raise. */
  readonly #secrets: Secrets
  #isTellingPeers = false
  #unawaited = 0

  constructor(
    private readonly store: Pick<Store, 'addEvent'>,
    private readonly peers: Peers,
    secretKeys: readonly string[],
  ) {
    this.#secrets = new Secrets(secretKeys)
    peers.on('logged', () => this.#wake())
    peers.on('missed', () => this.#wake())
  }

  /** Resolves once the event is durable. */
  async fire(event: NewEvent): Promise<void> {
    await this.store.addEvent({ body: this.pack(event), once: event.id })
    this.noteAddition()
  }

  /** For an event that only describes a moment, such as a sign-in. It is left out if the store cannot take it now. */
  mention(event: NewEvent): void {
    if (this.#unawaited >= MAX_UNAWAITED) return
    this.#unawaited++
    this.fire(event)
      .catch(() => {})
      .finally(() => this.#unawaited--)
  }

  /** For a write that logs an event along with something else. `noteAddition` must follow it. */
  pack(event: NewEvent): Uint8Array {
    return packEvent(event, this.#secrets)
  }

  noteAddition(): void {
    this.#wake()
    if (this.#isTellingPeers) return
    // One message serves all the writes of a batch.
    this.#isTellingPeers = true
    setImmediate(() => {
      this.#isTellingPeers = false
      this.peers.send('logged', {})
    })
  }

  #wake(): void {
    this.additions++
    this.grown.notify()
  }
}

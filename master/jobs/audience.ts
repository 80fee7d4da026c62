import { EventEmitter } from 'node:events'
import type { JobProgress } from '../../shared/protocol/messages.ts'
import type { DeliveryKey } from '../store/store.ts'

type Watcher = (minion: string, progress: JobProgress) => void

/** Who is watching which job. Progress is passed on, and never stored. */
export class Audience {
  readonly #watchers = new EventEmitter().setMaxListeners(0)

  isWatching(jid: string): boolean {
    return this.#watchers.listenerCount(jid) > 0
  }

  /** Gives the function that stops watching. */
  watch(jid: string, watcher: Watcher): () => void {
    this.#watchers.on(jid, watcher)
    return () => this.#watchers.off(jid, watcher)
  }

  /** False if nobody heard. */
  tell({ jid, minion }: DeliveryKey, progress: JobProgress): boolean {
    return this.#watchers.emit(jid, minion, progress)
  }
}

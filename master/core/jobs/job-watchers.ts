import { EventEmitter } from 'node:events'
import type { JobProgress } from '../../../shared/protocol/messages.ts'
import type { Peers } from '../peers.ts'
import type { DeliveryKey } from '../store.ts'

type Watcher = (minion: string, progress: JobProgress) => void

/** Who is watching which job, through any master. Progress is passed on, and never stored. */
export class JobWatchers {
  readonly #watchers = new EventEmitter().setMaxListeners(0)
  /** The jobs that are being watched through each other master. */
  readonly #elsewhere = new Map<string, ReadonlySet<string>>()

  constructor(private readonly peers: Peers) {
    peers.on('met', () => this.#sendWatched())
    peers.on('connections', ({ asking }) => {
      if (asking) this.#sendWatched()
    })
    peers.on('watching', ({ jids }, peer) => {
      this.#elsewhere.set(peer, new Set(jids))
    })
    peers.on('gone', (_how, peer) => {
      this.#elsewhere.delete(peer)
    })
    peers.on('progress', ({ jid, minion, progress }) => {
      this.#watchers.emit(jid, minion, progress)
    })
  }

  isWatching(jid: string): boolean {
    return this.#watchers.listenerCount(jid) > 0 || this.#isWatchedElsewhere(jid)
  }

  /** Gives the function that stops watching. */
  watch(jid: string, watcher: Watcher): () => void {
    this.#watchers.on(jid, watcher)
    this.#sendWatched()
    return () => {
      this.#watchers.off(jid, watcher)
      this.#sendWatched()
    }
  }

  /** False if nobody is watching. */
  pass({ jid, minion }: DeliveryKey, progress: JobProgress): boolean {
    const isRelayed = this.#isWatchedElsewhere(jid)
    if (isRelayed) this.peers.send('progress', { jid, minion, progress })
    const isWatchedHere = this.#watchers.emit(jid, minion, progress)
    return isWatchedHere || isRelayed
  }

  #isWatchedElsewhere(jid: string): boolean {
    for (const jids of this.#elsewhere.values()) if (jids.has(jid)) return true
    return false
  }

  #sendWatched(): void {
    this.peers.send('watching', { jids: this.#watchers.eventNames().map(String) })
  }
}

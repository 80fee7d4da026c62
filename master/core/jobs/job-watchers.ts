import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import type { JobProgress } from '../../../shared/protocol/messages.ts'
import type { Peers } from '../peers.ts'
import type { DeliveryKey } from '../store.ts'

const MAX_JOBS_TIMED = 10_000

type Watcher = (minion: string, progress: JobProgress) => void

/** Who is watching which job, through any master. Progress is passed on, and never stored. */
export class JobWatchers {
  readonly #watchers = new EventEmitter().setMaxListeners(0)
  /** The jobs that are being watched through each other master. */
  readonly #elsewhere = new Map<string, ReadonlySet<string>>()
  /** By job and minion, when it was claimed, on the clock of `performance`. It is not stored, so a restart forgets it. */
  readonly #starts = new LRUCache<string, Map<string, number>>({ max: MAX_JOBS_TIMED })

  constructor(private readonly peers: Peers) {
    peers.on('met', () => this.#sendWatched())
    peers.on('connections', ({ asking }) => {
      if (asking) this.#sendWatched()
    })
    peers.on('watching', ({ jids }, peer) => {
      this.#elsewhere.set(peer, new Set(jids))
      for (const jid of jids) this.#sendRunning(jid)
    })
    peers.on('running', ({ jid, forMs }) => {
      if (this.#watchers.listenerCount(jid) === 0) return
      for (const [minion, ms] of forMs) this.noteStart({ jid, minion }, ms)
    })
    peers.on('gone', (_how, peer) => {
      this.#elsewhere.delete(peer)
    })
    peers.on('progress', ({ jid, minion, progress }) => {
      this.#watchers.emit(jid, minion, progress)
    })
  }

  /** The first word of a start is kept. */
  noteStart({ jid, minion }: DeliveryKey, agoMs = 0): void {
    const starts = this.#starts.get(jid) ?? new Map<string, number>()
    if (!starts.has(minion)) this.#starts.set(jid, starts.set(minion, performance.now() - agoMs))
  }

  noteEnd({ jid, minion }: DeliveryKey): void {
    const starts = this.#starts.get(jid)
    starts?.delete(minion)
    if (starts?.size === 0) this.#starts.delete(jid)
  }

  startOf({ jid, minion }: DeliveryKey): number | undefined {
    return this.#starts.get(jid)?.get(minion)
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

  #sendRunning(jid: string): void {
    const now = performance.now()
    const forMs = Array.from(this.#starts.get(jid) ?? [], ([minion, at]) => [minion, now - at] as const)
    if (forMs.length > 0) this.peers.send('running', { jid, forMs })
  }

  #sendWatched(): void {
    this.peers.send('watching', { jids: this.#watchers.eventNames().map(String) })
  }
}

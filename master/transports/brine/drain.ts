import { pause } from '../../../shared/base/async/wait.ts'
import type { Peers } from '../../core/peers.ts'
import type { Session, Sessions } from './sessions.ts'

/** Longer than a failover of Redis takes, which is no reason for a fleet to move. */
const CUT_OFF_MS = 15_000

/** Asks this master's minions to move to another. Each leaves only once another has taken it, so none is stranded. */
export class Drain {
  #draining: { readonly stop: AbortController; readonly asked: WeakSet<Session>; isDone: boolean } | undefined

  constructor(
    private readonly sessions: Sessions,
    private readonly peers: Peers,
  ) {}

  /** While it is, sign-ins are refused. */
  get active(): boolean {
    return this.#draining !== undefined
  }

  /** Asks the minions one by one, spread evenly over `overMs`. Changes nothing if a drain has begun. */
  begin(overMs: number): void {
    if (this.#draining !== undefined) return
    const draining = { stop: new AbortController(), asked: new WeakSet<Session>(), isDone: false }
    this.#draining = draining
    void this.#askInTurn(overMs, draining.asked, draining.stop.signal).then(() => {
      draining.isDone = true
    })
  }

  end(): void {
    this.#draining?.stop.abort()
    this.#draining = undefined
  }

  /** Also when this master cannot reach the store, since another may. */
  wantsGone(session: Session): boolean {
    if (session.role !== 'daemon') return false
    const draining = this.#draining
    return (
      this.peers.outOfTouchMs > CUT_OFF_MS ||
      (draining !== undefined && (draining.isDone || draining.asked.has(session)))
    )
  }

  async #askInTurn(overMs: number, asked: WeakSet<Session>, signal: AbortSignal): Promise<void> {
    const startedAt = performance.now()
    const daemons = this.sessions.connections()
    for (const [index, session] of daemons.entries()) {
      const waitMs = startedAt + (index * overMs) / daemons.length - performance.now()
      if (waitMs > 0) await pause(waitMs, signal)
      if (signal.aborted) return
      asked.add(session)
      void this.sessions.nudge(session.routingId)
    }
  }
}

import { remember } from '../../../shared/base/collections/remember.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import type { Session, Sessions } from './sessions.ts'

/** ZeroMQ holds a reply two or three times over until its minion has read it. */
const MAX_UNREAD_BYTES = 32 * 2 ** 20
/** After this, a reply counts as read, so that slow links do not hold up the rest. */
const READ_WITHIN_MS = 2000

/** Lets only so many large replies be on their way, so that memory does not grow with the number of minions that ask at once. */
export class LargeReplies {
  /** By minion, in the order of their turns, so that no minion waits for all the replies of one that has stopped reading. */
  readonly #waiting = new Map<string, (() => void)[]>()
  #unreadBytes = 0

  constructor(private readonly sessions: Pick<Sessions, 'nudge'>) {}

  /** Resolves when the answer may be sent, which must be done at once. */
  async turnOf(session: Session, answer: unknown): Promise<void> {
    const bytes = bytesIn(answer)
    if (bytes <= CHUNK_BYTES) return
    await new Promise<void>((proceed) => {
      remember(this.#waiting, session.id, () => []).push(() => {
        this.#unreadBytes += bytes
        proceed()
      })
      this.#admit()
    })
    setImmediate(() => void this.#countUntilRead(session, bytes))
  }

  /** A nudge arrives behind the reply, and is answered with a heartbeat. */
  async #countUntilRead(session: Session, bytes: number): Promise<void> {
    const isThere = await this.sessions.nudge(session.routingId).catch(() => false)
    if (isThere) await session.activity.wait(READ_WITHIN_MS)
    this.#unreadBytes -= bytes
    this.#admit()
  }

  #admit(): void {
    // A minion with more replies goes to the back, where this same iteration meets it again.
    for (const [id, replies] of this.#waiting) {
      if (this.#unreadBytes >= MAX_UNREAD_BYTES) return
      this.#waiting.delete(id)
      replies.shift()?.()
      if (replies.length > 0) this.#waiting.set(id, replies)
    }
  }
}

function bytesIn(value: unknown): number {
  if (value instanceof Uint8Array) return value.length
  if (typeof value !== 'object' || value === null) return 0
  return Object.values(value).reduce<number>((bytes, inner) => bytes + bytesIn(inner), 0)
}

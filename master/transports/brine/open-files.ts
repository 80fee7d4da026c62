import { closeSync, ftruncateSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import type { Answer, SignIn } from '../../../shared/protocol/messages.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Routes } from './dispatcher.ts'
import type { Sessions } from './sessions.ts'

/** A shortage is over when nothing has been refused for this long. A refused minion asks again sooner. */
const SHORTAGE_MS = 30_000
const RECOUNT_MS = 1000

export interface OpenFileStats {
  readonly used: number
  readonly limit: number
  /** Whether a minion was refused, or no descriptor was left, a moment ago. */
  readonly short: boolean
}

/**
 * Keeps minions from taking the last of the master's file descriptors. ZeroMQ accepts connections until none is left,
 * and says nothing; then no operator gets in and no file can be read. A minion whose sign-in fails hangs up.
 */
export class OpenFiles {
  #limit = readLimit()
  #used = 0
  #countedAt = Number.NEGATIVE_INFINITY
  /** What the master had open before any minion came. */
  #own = 0
  #signingIn = 0
  /** The descriptors that the connections of another transport hold. */
  #taken = 0
  #shortAt: number | undefined
  /** Set once a minion has been refused in this shortage: how much more is kept back, for those that keep asking. */
  #forRefused: number | undefined
  /** Held open, since it is written when nothing can be opened. */
  #noticeFile: number | undefined

  constructor(
    private readonly sessions: Pick<Sessions, 'counts' | 'connectionOf' | 'connections' | 'close' | 'nudge'>,
    private readonly log: Logger,
  ) {}

  /** Call it before minions can connect. */
  countOwn(): void {
    this.#own = readdirSync('/proc/self/fd').length
  }

  /** Commands read this file, which is empty unless the master is short of descriptors. */
  openNotice(path: string): void {
    this.#noticeFile = openSync(path, 'w', 0o600)
  }

  close(): void {
    this.#endShortage()
    if (this.#noticeFile !== undefined) closeSync(this.#noticeFile)
    this.#noticeFile = undefined
  }

  /** The same routes, with sign-ins only while there is room. */
  guard(routes: Routes): Routes {
    const { lane, answer } = routes.signIn
    return {
      ...routes,
      signIn: { lane, answer: (claim, sender) => this.#admit(claim, async () => answer(claim, sender)) },
    }
  }

  /** Lets a sign-in go ahead if there is room for its connections: two for a daemon, and one for `brine-call`. */
  async #admit(claim: SignIn, signIn: () => Promise<Answer<'signIn'>>): Promise<Answer<'signIn'>> {
    const { connected, sessions } = this.sessions.counts
    const isNewDaemon = claim.role === 'daemon' && this.sessions.connectionOf(claim.id) === undefined
    // A session that is renewed, or a call, may use half of what is kept back.
    const keptBack = isNewDaemon ? this.#reserve + (this.#forRefused ?? 0) : this.#reserve / 2
    const hasRoom = (): boolean =>
      this.#own + this.#taken + sessions + connected + 2 * (this.#signingIn + 1) <= this.#limit - keptBack
    if (!hasRoom()) this.#recount()
    if (!hasRoom()) throw this.#refusal()
    this.#signingIn++
    const answer = await signIn().finally(() => this.#signingIn--)
    if (answer.outcome !== 'pending') return answer
    // A daemon waits for its key on an open connection, and has no session to count.
    this.#recount()
    if (++this.#used > this.#limit - this.#reserve) throw this.#refusal()
    return answer
  }

  /** Counts a connection of another transport. False, and it must be closed, unless `spare` more would be left. */
  take(spare: number): boolean {
    const { connected, sessions } = this.sessions.counts
    const hasRoom = (): boolean => this.#own + this.#taken + sessions + connected + spare < this.#limit - this.#reserve
    if (!hasRoom()) this.#recount()
    if (!hasRoom()) {
      this.#noteShortage()
      return false
    }
    this.#taken++
    return true
  }

  release(): void {
    this.#taken--
  }

  /** Notices when something else has taken the last descriptor, and when a shortage is over. */
  check(): void {
    try {
      closeSync(openSync('/dev/null', 'r'))
    } catch (error) {
      if (!isSystemError(error, 'EMFILE')) throw error
      this.#noteShortage()
    }
    if (this.#forRefused !== undefined) this.#makeRoomForRefused(this.#forRefused)
    if (this.#shortAt !== undefined && performance.now() - this.#shortAt > SHORTAGE_MS) this.#endShortage()
  }

  stats(): OpenFileStats {
    this.#recount()
    return { used: this.#used, limit: this.#limit, short: this.#shortAt !== undefined }
  }

  /** Each refused minion holds a descriptor while it asks again. If they come to take the reserve, others give way. */
  #makeRoomForRefused(kept: number): void {
    const step = Math.ceil(this.#reserve / 4)
    if (!this.#recount() || this.#limit - this.#used >= step || kept >= this.#limit / 3) return
    this.#forRefused = kept + 2 * step
    for (const session of this.sessions.connections().slice(-step)) {
      this.sessions.close(session, 'the master is out of file descriptors')
      void this.sessions.nudge(session.routingId)
    }
  }

  /** For operators, render threads, child processes and the files that are being served. */
  get #reserve(): number {
    return Math.min(Math.max(40, Math.floor(this.#limit / 10)), 1024)
  }

  get #notice(): string {
    return `the master is at its limit of ${this.#limit} open files, and takes no more minions. Raise it (LimitNOFILE in its systemd unit, or ulimit -n) to three for each minion`
  }

  /** Also rereads the limit, which `prlimit` can raise at any time. False if the last count is recent enough. */
  #recount(): boolean {
    if (performance.now() - this.#countedAt < RECOUNT_MS) return false
    this.#countedAt = performance.now()
    try {
      this.#limit = readLimit()
      this.#used = readdirSync('/proc/self/fd').length
    } catch (error) {
      if (!isSystemError(error, 'EMFILE')) throw error
      this.#used = this.#limit
    }
    return true
  }

  #refusal(): BrineError {
    this.#forRefused ??= 0
    this.#noteShortage()
    return new BrineError('unavailable', this.#notice)
  }

  #noteShortage(): void {
    const isNew = this.#shortAt === undefined
    this.#shortAt = performance.now()
    if (!isNew) return
    this.log.error(this.#notice)
    if (this.#noticeFile !== undefined) writeSync(this.#noticeFile, this.#notice, 0)
  }

  #endShortage(): void {
    this.#shortAt = undefined
    this.#forRefused = undefined
    if (this.#noticeFile !== undefined) ftruncateSync(this.#noticeFile)
  }
}

function readLimit(): number {
  const limit = /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1]
  return limit === undefined ? Number.MAX_SAFE_INTEGER : Number(limit)
}

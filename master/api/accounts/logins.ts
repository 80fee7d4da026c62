import { createHmac, randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Accounts, User } from './accounts.ts'
import { isPassword, NO_PASSWORD, type PasswordHash } from './passwords.ts'

export const FAILURE_WINDOW_MS = 60_000
/** A name alone, or an address alone, may fail this many times as often as the two together. */
const WIDER = 5
const MAX_WAITING = 64
const MAX_TRACKED = 100_000

export type LoginResult = User | 'wrong' | 'limited'

/** Checks passwords one at a time, so that guesses sent all at once are counted as strictly as guesses in a row. */
export class Logins {
  readonly #failures = new LRUCache<string, number[]>({ max: MAX_TRACKED })
  /** Foreman sends its password with every request, and should not pay for the slow hash each time. */
  readonly #proved = new LRUCache<string, true>({ max: 1000, ttl: 5 * 60_000 })
  readonly #proofKey = randomBytes(32)
  #line: Promise<unknown> = Promise.resolve()
  #waiting = 0

  constructor(
    private readonly accounts: Accounts,
    private readonly failuresAllowed: number,
  ) {}

  async check(name: string, password: string, address: string): Promise<LoginResult> {
    const limits = new Map([
      [`both ${address} ${name}`, this.failuresAllowed],
      [`name ${name}`, WIDER * this.failuresAllowed],
      [`address ${address}`, WIDER * this.failuresAllowed],
    ])
    if (this.#waiting >= MAX_WAITING || this.#isPast(limits)) return 'limited'
    this.#waiting++
    const turn = this.#line.then(() => this.#attempt(name, password, limits)).finally(() => this.#waiting--)
    this.#line = turn.catch(() => {})
    return turn
  }

  async #attempt(name: string, password: string, limits: ReadonlyMap<string, number>): Promise<LoginResult> {
    if (this.#isPast(limits)) return 'limited'
    const user = await this.accounts.user(name)
    // Hashed for an unknown name too, or the time taken would tell which names exist.
    if ((await this.#matches(password, user?.password ?? NO_PASSWORD)) && user !== undefined) return user
    for (const key of limits.keys()) this.#failures.set(key, [...this.#recent(key), performance.now()])
    return 'wrong'
  }

  async #matches(password: string, stored: PasswordHash): Promise<boolean> {
    const proof = createHmac('sha256', this.#proofKey).update(stored.hash).update(password).digest('base64')
    if (!this.#proved.has(proof) && !(await isPassword(password, stored))) return false
    this.#proved.set(proof, true)
    return true
  }

  #isPast(limits: ReadonlyMap<string, number>): boolean {
    return [...limits].some(([key, most]) => this.#recent(key).length >= most)
  }

  #recent(key: string): number[] {
    return (this.#failures.get(key) ?? []).filter((at) => performance.now() - at < FAILURE_WINDOW_MS)
  }
}

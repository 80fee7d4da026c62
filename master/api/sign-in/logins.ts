import { LRUCache } from 'lru-cache'

export const FAILURE_WINDOW_MS = 60_000
/** The limit for a name alone, or an address alone, is this many times that for the two together. */
const WIDER = 5
const MAX_WAITING = 64
const MAX_TRACKED = 100_000

type LoginResult<User> = User | 'wrong' | 'limited'

type Tallies = Readonly<Record<'both' | 'name' | 'address', string>>

export interface ClientAddress {
  readonly address: string
  /** Whether that is only what a proxy said. One that passes on a client's own header lets it say anything. */
  readonly forwarded: boolean
}

/**
 * Checks one back end's passwords one at a time, so that guesses sent all at once are counted as strictly as guesses
 * in a row. Only failures from a caller's own address can bar them, so a stranger elsewhere cannot lock
 * a user out.
 */
export class Logins<User extends object> {
  readonly #failures = new LRUCache<string, number[]>({ max: MAX_TRACKED })
  /** The addresses that each name has logged in from. */
  readonly #familiar = new LRUCache<string, true>({ max: 10_000 })
  #queue: Promise<unknown> = Promise.resolve()
  #waiting = 0
  #lastFault: unknown

  /** With `countsFaults`, a check that throws counts as a wrong password. */
  constructor(
    private readonly authenticate: (name: string, password: string) => Promise<User | undefined>,
    private readonly failuresAllowed: number,
    private readonly countsFaults = false,
  ) {}

  async check(name: string, password: string, { address, forwarded }: ClientAddress): Promise<LoginResult<User>> {
    // Most back ends ignore a name's case.
    const folded = name.toLowerCase()
    const tallies = { both: `both ${address} ${folded}`, name: `name ${folded}`, address: `address ${address}` }
    if (this.#waiting >= MAX_WAITING || this.#isBarred(tallies, forwarded)) return 'limited'
    this.#waiting++
    const earlierFault = this.#lastFault
    const turn = this.#queue
      .then(() => {
        // Those who waited behind a check that failed share its fault, or each would wait out a back end that hangs.
        if (this.#lastFault !== earlierFault) throw this.#lastFault
        return this.#attempt(name, password, tallies, forwarded)
      })
      .finally(() => this.#waiting--)
    this.#queue = turn.catch(() => {})
    return turn
  }

  async #attempt(name: string, password: string, tallies: Tallies, forwarded: boolean): Promise<LoginResult<User>> {
    if (this.#isBarred(tallies, forwarded)) return 'limited'
    const user = await this.authenticate(name, password).catch((error: unknown) => {
      this.#lastFault = error
      if (this.countsFaults) this.#countFailure(tallies)
      throw error
    })
    if (user !== undefined) {
      this.#familiar.set(tallies.both, true)
      return user
    }
    this.#countFailure(tallies)
    return 'wrong'
  }

  #countFailure(tallies: Tallies): void {
    for (const key of Object.values(tallies)) this.#failures.set(key, [...this.#recent(key), performance.now()])
  }

  /**
   * While a name is guessed at from many addresses, each gets one try: enough for whoever knows the password. A forwarded
   * address may be made up, so it gets that try only if the name has logged in from it before.
   */
  #isBarred({ both, name, address }: Tallies, forwarded: boolean): boolean {
    const wider = WIDER * this.failuresAllowed
    const isGuessedAt = this.#recent(name).length >= wider
    if (isGuessedAt && forwarded && !this.#familiar.has(both)) return true
    const tries = isGuessedAt ? 1 : this.failuresAllowed
    return this.#recent(both).length >= tries || this.#recent(address).length >= wider
  }

  #recent(key: string): number[] {
    return (this.#failures.get(key) ?? []).filter((at) => performance.now() - at < FAILURE_WINDOW_MS)
  }
}

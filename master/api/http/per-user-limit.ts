import { HTTPException } from 'hono/http-exception'

/** How many of something each user may have at once, so that one cannot crowd out the others. */
export class PerUserLimit {
  readonly #taken = new Map<string, number>()

  /** `things` completes "has 32 … already". */
  constructor(
    private readonly most: number,
    private readonly things: string,
  ) {}

  /** Gives the function that hands it back. */
  take(user: string): () => void {
    const count = (): number => this.#taken.get(user) ?? 0
    if (count() >= this.most)
      throw new HTTPException(429, { message: `${user} has ${this.most} ${this.things} already` })
    this.#taken.set(user, count() + 1)
    return () => void this.#taken.set(user, count() - 1)
  }
}

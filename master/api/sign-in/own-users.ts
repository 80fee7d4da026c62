import { createHmac, randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { ApiUsers, User } from '../../control/users/api-users.ts'
import { isPassword, NO_PASSWORD, type PasswordHash } from '../../control/users/passwords.ts'

/** Checks the passwords of the users that Brine keeps itself. */
export class OwnUsers {
  /** Foreman sends its password with every request, and should not pay for the slow hash each time. */
  readonly #proved = new LRUCache<string, true>({ max: 1000, ttl: 5 * 60_000 })
  readonly #proofKey = randomBytes(32)

  constructor(private readonly users: Pick<ApiUsers, 'user'>) {}

  async authenticate(name: string, password: string): Promise<User | undefined> {
    const user = await this.users.user(name)
    // Hashed for an unknown name too, or the time taken would tell which names exist.
    return (await this.#matches(password, user?.password ?? NO_PASSWORD)) ? user : undefined
  }

  async #matches(password: string, stored: PasswordHash): Promise<boolean> {
    const proof = createHmac('sha256', this.#proofKey).update(stored.hash).update(password).digest('base64')
    if (!this.#proved.has(proof) && !(await isPassword(password, stored))) return false
    this.#proved.set(proof, true)
    return true
  }
}

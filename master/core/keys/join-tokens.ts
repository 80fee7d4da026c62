import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { JOIN_TOKEN } from '../../../shared/protocol/names.ts'
import { isFromTheFuture } from '../clock.ts'
import type { KeyState, MinionKey, Store, StoredRecord } from '../store.ts'
import { matches } from './ids.ts'
import type { KeyRing } from './key-ring.ts'

const COLLECTION = 'join-tokens'
const PAGE = 1000

/** What a token allows. */
export interface JoinTerms {
  /** Wildcards, between commas. */
  readonly ids: string
  readonly uses: number
  readonly expiresAt: number
}

export interface JoinTokenInfo extends JoinTerms {
  readonly name: string
}

interface Stored extends JoinTerms {
  readonly version: 1
  readonly hash: Uint8Array
  readonly createdAt?: number
}

/** Tokens that get a new minion's key accepted. The store has only their hashes, and forgets them as they expire. */
export class JoinTokens {
  /** Minions that share a token take turns, rather than all lose the same race again and again. */
  #spending: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly store: Store,
    private readonly ring: KeyRing,
  ) {}

  async create({ ids, uses, expiresAt }: JoinTerms): Promise<string> {
    for (;;) {
      const [name, secret] = [randomBytes(4).toString('hex'), randomBytes(16).toString('hex')]
      const stored: Stored = { version: 1, hash: hashOf(secret), ids, uses, expiresAt, createdAt: Date.now() }
      if (await this.store.putRecord(COLLECTION, name, pack(stored), { expiresAt, expected: null }))
        return `${name}.${secret}`
    }
  }

  async list(after?: string): Promise<JoinTokenInfo[]> {
    const page = (await this.store.records(COLLECTION, { after, limit: PAGE })).map((record) => {
      const { ids, uses, expiresAt } = read(record)
      return { name: record.key, ids, uses, expiresAt }
    })
    return page.length < PAGE ? page : [...page, ...(await this.list(page.at(-1)?.name))]
  }

  /** False if there is no such token. */
  async revoke(name: string): Promise<boolean> {
    if ((await this.store.record(COLLECTION, name)) === undefined) return false
    return this.store.deleteRecord(COLLECTION, name)
  }

  /** Gives the state of an offered key, after its token has had its say. A token counts only for a pending key. */
  async admit(key: MinionKey, state: KeyState, joinToken: string | undefined): Promise<KeyState> {
    if (state !== 'pending' || joinToken === undefined) return state
    const spent = this.#spending.then(() => this.#spend(joinToken, key.id))
    this.#spending = spent.catch(() => {})
    await spent
    // The move fails if an operator has decided on the key meanwhile, and that decision stands.
    const moved = await this.ring.move({ ...key, state }, 'accepted')
    return moved ? 'accepted' : this.ring.offer(key)
  }

  async #spend(token: string, id: string): Promise<void> {
    const [, name, secret = ''] = JOIN_TOKEN.exec(token) ?? []
    for (;;) {
      const record = name === undefined ? undefined : await this.store.record(COLLECTION, name)
      const stored = record && read(record)
      if (
        !record ||
        !stored ||
        stored.uses === 0 ||
        isFromTheFuture(stored.createdAt ?? 0) ||
        !timingSafeEqual(stored.hash, hashOf(secret))
      )
        throw refusal('the token is mistyped, expired, used up or revoked', id)
      if (!matches(id, stored.ids)) throw refusal(`the token is for '${stored.ids}', and this minion is '${id}'`, id)
      // The nonce tells this write from the same one on another master, which must not pass for its repetition.
      const rest = pack({ ...stored, uses: stored.uses - 1, nonce: randomBytes(8) })
      const terms = { expiresAt: stored.expiresAt, expected: record.value }
      if (await this.store.putRecord(COLLECTION, record.key, rest, terms)) return
    }
  }
}

function refusal(cause: string, id: string): BrineError {
  return new BrineError(
    'denied',
    `${cause}. On the master, get another with brine-key --join, or run: brine-key -a ${id}`,
  )
}

const hashOf = (secret: string): Buffer => createHash('sha256').update(secret).digest()
const read = ({ value }: StoredRecord): Stored => unpack(value) as Stored

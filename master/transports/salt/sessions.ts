import type { KeyObject } from 'node:crypto'
import { createHash, createHmac, hkdfSync, timingSafeEqual } from 'node:crypto'
import type { SaltOptions } from './options.ts'
import type { SaltKeys } from './services.ts'
import { Cipher, KEY_BYTES } from './wire/cipher.ts'
import { readPublicKey, verifyX931 } from './wire/rsa.ts'

export type ProtocolVersion = 2 | 3

/** A minion's token is its signature of this. */
const TOKEN_TEXT = Buffer.from('salt')

/** The symmetric keys of one accepted minion, for one period. */
export class Session {
  /** That of the last request with the minion's token. */
  version: ProtocolVersion | undefined
  #publicKey: KeyObject | undefined
  #provedToken: Buffer | undefined

  constructor(
    readonly id: string,
    readonly pem: string,
    readonly period: { readonly start: number; readonly end: number },
    readonly requests: Cipher,
    readonly publications: Cipher,
  ) {}

  get publicKey(): KeyObject {
    this.#publicKey ??= readPublicKey(this.pem)
    return this.#publicKey
  }

  /** The token is the same in every request, so RSA checks it only once. */
  isProvedBy(token: Buffer): boolean {
    if (this.#provedToken?.length === token.length && timingSafeEqual(this.#provedToken, token)) return true
    if (!verifyX931(this.publicKey, TOKEN_TEXT, token)) return false
    this.#provedToken = token
    return true
  }
}

/**
 * Derives every symmetric key from the master's private key, the minion's id and public key, and the time. Nothing is
 * stored, so a restarted master and all masters of a cluster know a minion's keys without its signing in again.
 *
 * What Salt shares with the whole fleet is here each minion's own, so that none can read or forge another's jobs, and
 * deleting one changes nothing for the rest. Only minions of protocol 2 share a key: their requests do not say whose they are.
 */
export class Sessions {
  readonly #secret: Buffer
  readonly #lifetimeMs: number
  readonly #sessions = new Map<string, Session>()
  #shared: { readonly label: string; readonly cipher: Cipher } | undefined

  constructor(
    private readonly keys: Pick<SaltKeys, 'accepted' | 'generation'>,
    options: Pick<SaltOptions, 'keys' | 'keyLifetimeSeconds'>,
  ) {
    const privateKey = options.keys.privateKey.export({ type: 'pkcs8', format: 'der' })
    this.#secret = createHmac('sha256', 'brine: keys of Salt minions').update(privateKey).digest()
    this.#lifetimeMs = options.keyLifetimeSeconds * 1000
  }

  /** Undefined unless the id has an accepted key at this moment. */
  of(id: string): Session | undefined {
    const pem = this.keys.accepted(id)
    if (pem === undefined) {
      this.#sessions.delete(id)
      return undefined
    }
    const now = Date.now()
    const known = this.#sessions.get(id)
    if (known?.pem === pem && now >= known.period.start && now < known.period.end) return known
    const digest = createHash('sha256').update(`${id}\0${pem}`).digest()
    // Each minion's periods start at a time of its own, so that the fleet does not sign in all at once.
    const start = now - ((now + digest.readUIntBE(0, 6)) % this.#lifetimeMs)
    const derive = (purpose: string): Cipher => this.#derive(`${purpose}/${digest.toString('hex')}/${start}`)
    const period = { start, end: start + this.#lifetimeMs }
    const session = new Session(id, pem, period, derive('requests'), derive('publications'))
    if (known?.pem === pem) session.version = known.version
    this.#sessions.set(id, session)
    return session
  }

  isAccepted({ id, pem }: Session): boolean {
    return this.keys.accepted(id) === pem
  }

  /** The one key of protocol 2, for requests and publications alike. */
  shared(): Cipher {
    const label = `shared/${this.keys.generation()}/${Math.floor(Date.now() / this.#lifetimeMs)}`
    if (this.#shared?.label !== label) this.#shared = { label, cipher: this.#derive(label) }
    return this.#shared.cipher
  }

  publishCipher(session: Session, version: ProtocolVersion): Cipher {
    return version === 2 ? this.shared() : session.publications
  }

  #derive(label: string): Cipher {
    return new Cipher(Buffer.from(hkdfSync('sha256', this.#secret, '', label, KEY_BYTES)).toString('base64'))
  }
}

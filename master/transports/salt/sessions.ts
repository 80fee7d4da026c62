import type { KeyObject } from 'node:crypto'
import { createHash, createHmac, hkdfSync, timingSafeEqual } from 'node:crypto'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { MinionKey } from '../../core/store.ts'
import { Cipher, KEY_BYTES } from './wire/cipher.ts'
import { asBuffer } from './wire/msgpack.ts'
import { readPublicKey, verifyX931 } from './wire/rsa.ts'

export type ProtocolVersion = 2 | 3

/** A minion's token is its signature of this. */
const TOKEN_TEXT = Buffer.from('salt')

/** The symmetric keys of one accepted minion, for one period. */
export class Session {
  /** That of the last request with the minion's token. */
  version: ProtocolVersion | undefined
  #provedToken: Buffer | undefined

  constructor(
    readonly id: string,
    readonly pem: string,
    readonly period: { readonly start: number; readonly end: number },
    readonly requests: Cipher,
    readonly publications: Cipher,
  ) {}

  /** The token is the same in every request, so RSA checks it only once. */
  isProvedBy(token: Buffer): boolean {
    if (this.#provedToken?.length === token.length && timingSafeEqual(this.#provedToken, token)) return true
    if (!verifyX931(readPublicKey(this.pem), TOKEN_TEXT, token)) return false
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
  readonly #pems = new WeakMap<MinionKey, string>()
  #fleet: { readonly changes: number; readonly digest: string } | undefined
  readonly #sessions = new Map<string, Session>()
  #shared: { readonly label: string; readonly cipher: Cipher } | undefined

  constructor(
    private readonly ring: KeyRing,
    privateKey: KeyObject,
    private readonly lifetimeMs: number,
  ) {
    const der = privateKey.export({ type: 'pkcs8', format: 'der' })
    this.#secret = createHmac('sha256', 'brine: keys of Salt minions').update(der).digest()
    ring.events.on('revoked', (id) => this.#sessions.delete(id))
  }

  /** Undefined unless the id has an accepted key at this moment. */
  of(id: string): Session | undefined {
    const pem = this.#acceptedPem(id)
    if (pem === undefined) return undefined
    const now = Date.now()
    const known = this.#sessions.get(id)
    if (known?.pem === pem && now >= known.period.start && now < known.period.end) return known
    const digest = createHash('sha256').update(`${id}\0${pem}`).digest()
    // Each minion's periods start at a time of its own, so that the fleet does not sign in all at once.
    const start = now - ((now + digest.readUIntBE(0, 6)) % this.lifetimeMs)
    const derive = (purpose: string): Cipher => this.#derive(`${purpose}/${digest.toString('hex')}/${start}`)
    const period = { start, end: start + this.lifetimeMs }
    const session = new Session(id, pem, period, derive('requests'), derive('publications'))
    if (known?.pem === pem) session.version = known.version
    this.#sessions.set(id, session)
    return session
  }

  isAccepted({ id, pem }: Session): boolean {
    return this.#acceptedPem(id) === pem
  }

  /** The one key of protocol 2, for requests and publications alike. */
  shared(): Cipher {
    const label = `shared/${this.#fleetDigest()}/${Math.floor(Date.now() / this.lifetimeMs)}`
    if (this.#shared?.label !== label) this.#shared = { label, cipher: this.#derive(label) }
    return this.#shared.cipher
  }

  publishCipher(session: Session, version: ProtocolVersion): Cipher {
    return version === 2 ? this.shared() : session.publications
  }

  /** An id whose key is a Brine minion's has none here. */
  #acceptedPem(id: string): string | undefined {
    const key = this.ring.acceptedKey(id)
    if (key?.algorithm !== 'rsa') return undefined
    const pem = this.#pems.get(key) ?? asBuffer(key.publicKey).toString()
    this.#pems.set(key, pem)
    return pem
  }

  /** Of all accepted Salt minions, so that the shared key changes when one is deleted, alike on every master. */
  #fleetDigest(): string {
    const { changes } = this.ring
    if (this.#fleet?.changes === changes) return this.#fleet.digest
    const hash = createHash('sha256')
    for (const id of this.ring.acceptedIds().sort()) {
      const pem = this.#acceptedPem(id)
      if (pem !== undefined) hash.update(`${id}\0${pem}\0`)
    }
    this.#fleet = { changes, digest: hash.digest('hex') }
    return this.#fleet.digest
  }

  #derive(label: string): Cipher {
    return new Cipher(Buffer.from(hkdfSync('sha256', this.#secret, '', label, KEY_BYTES)).toString('base64'))
  }
}

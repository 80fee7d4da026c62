import { createPrivateKey, generateKeyPair, type KeyObject } from 'node:crypto'
import { promisify } from 'node:util'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { Store } from '../../core/store.ts'
import { cleanPem } from './wire/rsa.ts'

const COLLECTION = 'salt'
const RECORD = 'master-keys'
const VERSION = 1
/** Salt's default `keysize`. */
const MODULUS_BITS = 2048

type Records = Pick<Store, 'record' | 'putRecord'>

/** The master's keys for Salt minions, in PEM. They are a record of the store, so backups and clusters carry them. */
export interface SaltKeyPair {
  readonly privateKey: string
  /** As `cleanPem` gives it. */
  readonly publicKey: string
  /** The private key of `master_sign_pubkey`. */
  readonly signingKey?: string
  /** That key's signature of the public key, in base64. */
  readonly signature?: string
}

export interface SaltMasterKeys {
  readonly privateKey: KeyObject
  /** The text of master.pub. Minions compare the text, so it is not made anew from the private key. */
  readonly publicKey: string
  /** For `master_sign_pubkey`: the key that vouches for the public key, or its ready signature in base64. */
  readonly endorsement?: KeyObject | string
}

export interface StoredKeyPair {
  readonly pair: SaltKeyPair
  /** The record itself, for a write that must not overwrite another's. */
  readonly value: Uint8Array
}

/** The master's options, by Salt's names. */
export interface SigningOptions {
  readonly master_sign_pubkey?: boolean
  readonly master_use_pubkey_signature?: boolean
}

/** Makes the key pair if the store has none. Of several masters that do so at once, all use the first that is stored. */
export async function loadSaltKeys(store: Records, options: SigningOptions = {}): Promise<SaltMasterKeys> {
  let stored = await readKeyPair(store)
  while (stored === undefined) {
    await writeKeyPair(store, await generate(), undefined)
    stored = await readKeyPair(store)
  }
  const { pair } = stored
  return {
    privateKey: createPrivateKey(pair.privateKey),
    publicKey: pair.publicKey,
    endorsement: options.master_sign_pubkey ? endorsementOf(pair, options) : undefined,
  }
}

export async function readKeyPair(store: Pick<Store, 'record'>): Promise<StoredKeyPair | undefined> {
  const record = await store.record(COLLECTION, RECORD)
  if (record === undefined) return undefined
  const { version, pair } = unpack(record.value) as { version: number; pair: SaltKeyPair }
  if (version !== VERSION)
    throw new BrineError('unsupported', "the store's key pair for Salt minions was written by a newer version of Brine")
  return { pair, value: record.value }
}

/** False, and nothing changes, unless the store still has `previous`. */
export function writeKeyPair(store: Records, pair: SaltKeyPair, previous: StoredKeyPair | undefined): Promise<boolean> {
  return store.putRecord(COLLECTION, RECORD, pack({ version: VERSION, pair }), { expected: previous?.value ?? null })
}

async function generate(): Promise<SaltKeyPair> {
  const { privateKey, publicKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: MODULUS_BITS,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  })
  return { privateKey, publicKey: cleanPem(publicKey) }
}

/** A new signing key would be of no use, since minions trust only the one whose public half they were given. */
function endorsementOf({ signingKey, signature }: SaltKeyPair, options: SigningOptions): SaltMasterKeys['endorsement'] {
  const preferSignature = options.master_use_pubkey_signature || signingKey === undefined
  if (preferSignature && signature !== undefined) return signature
  if (signingKey !== undefined) return createPrivateKey(signingKey)
  throw new BrineError(
    'invalid',
    "master_sign_pubkey needs Salt's master_sign.pem or master_pubkey_signature. Take them over with brine-key --import-salt",
  )
}

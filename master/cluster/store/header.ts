import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { KeyPair } from '../../../shared/system/crypto/keys.ts'
import type { Identity } from '../../core/store.ts'
import type { RedisConnection } from '../redis/connection.ts'
import { CLUSTER_KEY, STORE_FORMAT } from '../redis/keys.ts'
import { clusterVault } from '../redis/seal.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { hex } from './codec.ts'
import { FENCE } from './lua/common.ts'
import { Script } from './script.ts'

const SEAL_PURPOSE = 'master key'
const REPLACE = new Script(`${FENCE} return redis.call('HSET', '${CLUSTER_KEY}', unpack(ARGV, 2))`)

export const RECOVER_STEP = 'brine-run cluster.recover backup=FILE, or replica=HOST:PORT'

/** Whose store this is. Only one that is `serving` takes masters: the others are being filled, or have a successor. */
export interface Header extends Identity {
  readonly publicKey: Uint8Array
  readonly state: 'serving' | 'loading' | 'retired'
}

export function headerOf({ secretKey, epoch }: Identity, state: Header['state']): Header {
  return { secretKey, epoch, publicKey: new KeyPair(secretKey).publicKey, state }
}

/** Every script compares this with the store's own, which fences off a master that opened it before the header changed. */
export function stampOf(header: Header | undefined): string {
  return header === undefined ? '' : [STORE_FORMAT, hex(header.publicKey), header.epoch, header.state].join(' ')
}

/** Undefined for an empty store. `subject` names the store in errors. */
export async function readHeader(
  redis: Redis,
  settings: ClusterSettings,
  subject = showStore(settings),
): Promise<Header | undefined> {
  const [format, sealed, epoch, state] = await redis.hmgetBuffer(CLUSTER_KEY, 'format', 'secret_key', 'epoch', 'state')
  if (!format) return undefined
  if (String(format) !== String(STORE_FORMAT)) {
    throw new BrineError(
      'unsupported',
      `${subject} has format ${format}, from a later release of Brine; this one reads up to ${STORE_FORMAT}`,
    )
  }
  try {
    const secretKey = new Uint8Array(clusterVault(settings, SEAL_PURPOSE).unlock(sealed ?? new Uint8Array()))
    return headerOf({ secretKey, epoch: Number(String(epoch)) }, String(state) as Header['state'])
  } catch {
    throw new BrineError(
      'denied',
      `option 'cluster_secret' is not the secret of the cluster in ${subject}. Copy it from one of that cluster's masters`,
    )
  }
}

/** Rejects with the reply FENCED, and changes nothing, unless the header is still `before`. */
export async function replaceHeader(
  redis: Redis,
  settings: ClusterSettings,
  before: Header | undefined,
  { secretKey, publicKey, epoch, state }: Header,
): Promise<void> {
  const sealed = Buffer.from(clusterVault(settings, SEAL_PURPOSE).lock(secretKey))
  const fields = { format: STORE_FORMAT, public_key: hex(publicKey), secret_key: sealed, epoch, state }
  await REPLACE.run(redis, [stampOf(before), ...Object.entries(fields).flat()])
}

/** Gives the header of a store that is in service, and that this secret opens. Changes nothing. */
export async function checkMembership(settings: ClusterSettings, connection: RedisConnection): Promise<Header> {
  return requireServing(await connection.run((redis) => readHeader(redis, settings)), showStore(settings))
}

export function requireServing(found: Header | undefined, subject: string): Header {
  const header = requireWhole(found, subject)
  if (header.state === 'serving') return header
  throw new BrineError(
    'denied',
    `${subject} was retired by store.migrate or cluster.recover. Set this machine's options to the store that took its place`,
  )
}

export function requireWhole(header: Header | undefined, subject: string): Header {
  if (header === undefined) {
    throw new BrineError(
      'unavailable',
      `${subject} holds no cluster. If it has lost its data, build the store again: ${RECOVER_STEP}`,
    )
  }
  if (header.state === 'loading') {
    throw new BrineError(
      'unavailable',
      `${subject} is being filled by store.migrate or cluster.recover. If that was interrupted, run it again`,
    )
  }
  return header
}

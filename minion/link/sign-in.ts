import { Subscriber } from 'zeromq'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import {
  type Answer,
  type Granted,
  type Refusal,
  type SessionRole,
  WELCOME_PREFIX,
} from '../../shared/protocol/messages.ts'
import { transcript } from '../../shared/protocol/transcript.ts'
import { fingerprint, KEY_BYTES, sameBytes, seal } from '../../shared/system/crypto/keys.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import type { Endpoints } from './address.ts'
import { Connection, watchSocket } from './connection.ts'
import type { Credentials } from './credentials.ts'
import { LinkError } from './link-error.ts'
import { unlessBusy } from './retry.ts'

export interface SignInSetup {
  readonly id: string
  readonly role: SessionRole
  readonly instance: string
  readonly credentials: Credentials
  readonly options: MinionOptions
  readonly log: Logger
  readonly joinToken?: string
}

export interface Session extends Granted {
  readonly connection: Connection
}

const REFUSALS: Readonly<Record<Refusal, (id: string) => string>> = {
  pending: (id) => `the master has not accepted this minion's key yet. There, run: brine-key -a ${id}`,
  rejected: () => "the master has rejected this minion's key",
  denied: (id) =>
    `the master knows a different key for '${id}'. If this machine replaces that one, there run: brine-key -d ${id}`,
  duplicate: (id) => `another running minion has the id '${id}' and the same key. Was this machine cloned?`,
}
const STANDBY =
  "the master has not accepted this minion's key yet: this host's Salt minion has the id until migrate.minions hands it over"

/** Dials a master and signs in. A daemon waits there until its key is accepted; any other refusal is an error. */
export async function signIn(setup: SignInSetup, endpoints: Endpoints, signal: AbortSignal): Promise<Session> {
  const masterKey = await trustedKey(setup, endpoints)
  const connection = new Connection(endpoints, masterKey)
  try {
    const granted = await waitForAcceptance(setup, connection, masterKey, signal)
    connection.token = granted.token
    await checkEpoch(setup.credentials, masterKey, granted.epoch)
    return { ...granted, connection }
  } catch (error) {
    await connection.leave()
    if (connection.handshakeFailed) await checkKeyUnchanged(setup, endpoints, masterKey)
    throw error
  }
}

async function trustedKey({ credentials, options }: SignInSetup, endpoints: Endpoints): Promise<Uint8Array> {
  const key = credentials.pinned()?.key ?? (await announcedKey(endpoints, options.auth_timeout * 1000))
  if (options.master_finger && options.master_finger.toLowerCase() !== fingerprint(key)) {
    throw new BrineError(
      'denied',
      `the master's key has the fingerprint ${fingerprint(key)}, which is not 'master_finger'`,
    )
  }
  return key
}

async function checkKeyUnchanged(
  { credentials, options }: SignInSetup,
  endpoints: Endpoints,
  trusted: Uint8Array,
): Promise<void> {
  const announced = await announcedKey(endpoints, options.auth_timeout * 1000)
  if (sameBytes(announced, trusted)) return
  throw new BrineError(
    'denied',
    `the master at ${endpoints.name} has a different key (${fingerprint(announced)}) from the pinned one. If it was rebuilt, remove ${credentials.pinLocation}`,
  )
}

async function waitForAcceptance(
  setup: SignInSetup,
  connection: Connection,
  masterKey: Uint8Array,
  signal: AbortSignal,
): Promise<Granted> {
  const { id, role, credentials, options, log } = setup
  const firstMs = options.acceptance_wait_time * 1000
  const backoff = new Backoff(firstMs, options.acceptance_wait_time_max * 1000 || 6 * firstMs)
  for (let attempt = 0; ; attempt++) {
    const answer = await unlessBusy(() => prove(setup, connection, masterKey, signal), signal)
    if (credentials.pinned() === undefined) await credentials.pin({ key: masterKey, epoch: 0 })
    if (answer.outcome === 'accepted') return answer
    const reason = answer.standby ? STANDBY : REFUSALS[answer.outcome](id)
    if (answer.outcome !== 'pending' || role !== 'daemon') throw new BrineError('denied', reason)
    if (attempt === 0) log.warning(`${reason} (fingerprint ${fingerprint(credentials.keys.publicKey)})`)
    await connection.rest(backoff.next(), signal)
  }
}

async function prove(
  setup: SignInSetup,
  connection: Connection,
  masterKey: Uint8Array,
  signal: AbortSignal,
): Promise<Answer<'signIn'>> {
  const { id, role, instance, credentials, options } = setup
  const timeoutMs = options.auth_timeout * 1000
  const { challenge } = await connection.request('challenge', {}, timeoutMs, signal)
  const claim = {
    id,
    role,
    instance,
    challenge,
    publicKey: credentials.keys.publicKey,
    heartbeatMs: options.heartbeat_interval * 1000,
  }
  const proof = seal(transcript(claim, masterKey, connection.routingId), credentials.keys.sharedKey(masterKey))
  return connection.request('signIn', { ...claim, proof, joinToken: setup.joinToken }, timeoutMs, signal)
}

async function checkEpoch(credentials: Credentials, key: Uint8Array, epoch: number): Promise<void> {
  const highest = credentials.pinned()?.epoch ?? 0
  if (epoch < highest) {
    throw new BrineError(
      'denied',
      `this master was replaced by one restored from a backup (its epoch is ${epoch}, below ${highest})`,
    )
  }
  if (epoch > highest) await credentials.pin({ key, epoch })
}

/** The public key that the bus announces. Nothing vouches for it: the caller pins it or checks its fingerprint. */
export async function announcedKey(endpoints: Endpoints, timeoutMs: number): Promise<Uint8Array> {
  const socket = new Subscriber({
    ipv6: endpoints.ipv6,
    reconnectInterval: -1,
    linger: 0,
    receiveTimeout: Math.ceil(timeoutMs),
    maxMessageSize: 1024,
  })
  const close = (): void => socket.close()
  watchSocket(socket, close).catch(close)
  socket.subscribe(WELCOME_PREFIX)
  socket.connect(endpoints.bus)
  const [welcome] = await socket.receive().catch(() => [])
  close()
  const key = Buffer.from(welcome?.toString('latin1', WELCOME_PREFIX.length) ?? '', 'hex')
  if (key.length === KEY_BYTES) return key
  throw new LinkError(
    'closed',
    `the master's bus at ${endpoints.bus} cannot be reached. Is brine-master running there?`,
  )
}

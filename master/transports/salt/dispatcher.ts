import * as z from 'zod'
import { BrineError, describeError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isMinionId } from '../../../shared/protocol/names.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { COMMON_LANES, Lane, type LaneLimits, type LaneStats } from '../lane.ts'
import { type Command, type LaneName, Prepared } from './command.ts'
import type { Publisher } from './publisher.ts'
import type { ProtocolVersion, Session, Sessions } from './sessions.ts'
import type { SignIn } from './sign-in.ts'
import type { TaskThread } from './threads.ts'
import type { Sender } from './trees.ts'
import { type Cipher, NONCE_LENGTH } from './wire/cipher.ts'
import { ALGORITHMS, BYTES, NONCE, readFields, VALUE } from './wire/fields.ts'
import { asBuffer, pack, unpack, unpackRequest } from './wire/msgpack.ts'
import type { Peer, PeerHandler } from './wire/zmtp.ts'

const LANES = {
  // Narrow, so that a sign-in waits here and not in a thread's queue: here it is dropped if its minion gives up.
  signIn: { concurrency: 32, perTurn: 16 },
  ...COMMON_LANES,
  // A request's command is inside its ciphertext, so a large one waits here for its turn to be opened.
  large: { concurrency: 256, perTurn: 4 },
} satisfies Record<LaneName | 'large', Omit<LaneLimits, 'capacity'>>

/**
 * A minion gives up a sign-in after 5 s, unless it is told to wait longer. In a long queue, the one at the front is always
 * about to, and every answer would come too late. So one of this age is set aside until it is clear that it still waits.
 */
const SIGN_IN_ABOUT_TO_EXPIRE_MS = { from: 3500, to: 6000 }

/**
 * A minion waits a minute for a file, but only 5 s for its return to be taken. So while reports pile up, file requests wait
 * up to this long, and runs end no faster than their reports can be stored.
 */
const YIELD_TO_RETURNS_MS = 1000

const LARGE_BYTES = 4096
/** A larger request is decrypted and taken apart off the main thread. */
const HUGE_BYTES = 64 * 1024
const MAX_SIGN_IN_BYTES = 64 * 1024
const MAX_ENVELOPE_VALUES = 1024

const ENVELOPE = z.object({
  enc: z.enum(['clear', 'aes']),
  version: z.int().default(1),
  id: z.string().optional(),
  load: VALUE,
  ...ALGORITHMS,
})
const HEADER = z.object({
  cmd: z.string().max(64),
  nonce: NONCE,
  id: z.string().optional(),
  tok: BYTES.optional(),
  ts: z.number().optional(),
})

/** Salt's answer to whatever it cannot authenticate. It makes a minion sign in, and ask once more. */
const BAD_LOAD = pack('bad load')
const DELIMITER = Buffer.alloc(0)

/** A connection, which has at most one request under way. */
interface Client {
  readonly peer: Peer
  waiting: boolean
  sender: Sender | undefined
}

interface Opened {
  readonly envelope: z.output<typeof ENVELOPE>
  readonly name: string
  readonly nonce: string
  readonly load: Dict
  readonly cipher: Cipher
  /** Undefined only in protocol 2, for a request that names no minion. */
  readonly session: Session | undefined
}

export interface DispatcherSetup {
  readonly sessions: Sessions
  readonly signIn: SignIn
  readonly publisher: Pick<Publisher, 'signedIn'>
  readonly commands: ReadonlyMap<string, Command>
  readonly thread: TaskThread
  readonly options: Pick<
    MasterOptions,
    'lane_capacity' | 'health_window' | 'minimum_auth_version' | 'request_server_ttl'
  >
  readonly log: Logger
}

/** The one path of every request from a Salt minion: authenticate, queue in a lane, answer. */
export class Dispatcher {
  readonly #lanes: Readonly<Record<keyof typeof LANES, Lane>>
  #signIns = 0

  constructor(private readonly setup: DispatcherSetup) {
    const { lane_capacity: capacity, health_window } = setup.options
    const lanes = Object.entries(LANES).map(([name, limits]) => [
      name,
      new Lane({ ...limits, capacity }, health_window * 1000),
    ])
    this.#lanes = Object.fromEntries(lanes)
  }

  accept(peer: Peer): PeerHandler {
    if (peer.identity.startsWith('salt-req/syndic/'))
      throw new BrineError('unsupported', 'it is a syndic, and syndics are not supported')
    const client: Client = { peer, waiting: false, sender: undefined }
    return {
      message: ([, body]) => {
        if (body === undefined || client.waiting) throw new BrineError('invalid', 'it does not behave as a REQ socket')
        client.waiting = true
        if (body.length <= LARGE_BYTES) void this.#receive(client, body)
        else this.#enqueue('large', client, body.length, () => this.#receive(client, body))
      },
    }
  }

  stats(): { signIns: number; lanes: Record<string, LaneStats> } {
    const lanes = Object.entries(this.#lanes).map(([name, lane]) => [`salt-${name}`, lane.stats()])
    return { signIns: this.#signIns, lanes: Object.fromEntries(lanes) }
  }

  async #receive(client: Client, body: Buffer): Promise<void> {
    try {
      const message = unpack(body, MAX_ENVELOPE_VALUES)
      const envelope = readFields(ENVELOPE, message, 'request')
      const version = this.#versionOf(envelope.version)
      if (envelope.enc === 'clear') {
        this.#queueSignIn(client, envelope.load, version, body.length)
        return
      }
      const { load } = envelope
      if (typeof load !== 'string' && !(load instanceof Uint8Array))
        throw new BrineError('invalid', "malformed request: bad or missing 'load'")
      const opened = await this.#open(envelope, asBuffer(load), version)
      if (opened === undefined) this.#send(client, BAD_LOAD)
      else this.#queueCommand(client, opened, body.length)
    } catch (error) {
      this.#logFailure(`a request from ${client.peer.address}`, error)
      this.#send(client, BAD_LOAD)
    }
  }

  #versionOf(version: number): ProtocolVersion {
    const least = this.setup.options.minimum_auth_version
    if (version >= least) return version === 2 ? 2 : 3
    const remedy = version === 2 ? "Upgrade the minion, or set 'minimum_auth_version: 2'" : 'Upgrade the minion'
    throw new BrineError('unsupported', `it speaks version ${version} of Salt's protocol, not ${least}. ${remedy}`)
  }

  #queueSignIn(client: Client, load: Value, version: ProtocolVersion, bytes: number): void {
    if (!(load instanceof Dict) || load.get('cmd') !== '_auth')
      throw new BrineError('unsupported', "Salt's port takes no commands from operators or syndics")
    if (bytes > MAX_SIGN_IN_BYTES) throw new BrineError('limit', 'the sign-in is too large')
    const { peer } = client
    const receivedAt = performance.now()
    const enqueue = (): void => this.#enqueue('signIn', client, bytes, work)
    const work = async (): Promise<void> => {
      if (!peer.open) return
      const ageMs = performance.now() - receivedAt
      const { from, to } = SIGN_IN_ABOUT_TO_EXPIRE_MS
      if (ageMs > from && ageMs < to) {
        setTimeout(enqueue, to - ageMs).unref()
        return
      }
      try {
        const { reply, id } = await this.setup.signIn.answer(load, version)
        this.#send(client, reply)
        if (id === undefined) return
        this.#signIns++
        this.setup.publisher.signedIn(id, version)
      } catch (error) {
        if (peer.open) this.#logFailure(`a sign-in from ${peer.address}`, error)
        // Where the fault is the master's, silence makes the minion try again.
        if (hasCode(error, 'invalid')) this.#send(client, BAD_LOAD)
      }
    }
    enqueue()
  }

  /** Undefined if it is not under a key that is valid now, which is no fault: keys change. */
  async #open(envelope: Opened['envelope'], sealed: Buffer, version: ProtocolVersion): Promise<Opened | undefined> {
    const { sessions, options } = this.setup
    const sessionOf = (id = ''): Session | undefined => (isMinionId(id) ? sessions.of(id) : undefined)
    const cipher = version === 2 ? sessions.shared() : sessionOf(envelope.id)?.requests
    const load = cipher && (await this.#decrypt(cipher, sealed))
    if (cipher === undefined || !(load instanceof Dict)) return undefined
    const { cmd: name, nonce, id, tok, ts = 0 } = readFields(HEADER, load, 'request')
    if (version === 2 && id === undefined) return { envelope, name, nonce, load, cipher, session: undefined }

    const session = sessionOf(id)
    // Protocol 2 sends no token with a return or for pillar, so its minions can pose as each other, but not as newer ones.
    if (version === 2 && tok === undefined && session !== undefined && session.version !== 3)
      return { envelope, name, nonce, load, cipher, session }
    if (version === 3 && id !== envelope.id) throw new BrineError('denied', `${envelope.id} gave another minion's id`)
    if (tok === undefined || !session?.isProvedBy(tok)) throw new BrineError('denied', "its token is not the minion's")
    const ttl = options.request_server_ttl
    if (version === 3 && ttl > 0 && Date.now() / 1000 - ts > ttl)
      throw new BrineError('denied', `it is older than 'request_server_ttl'. Check the clock of ${id}`)
    session.version = version
    return { envelope, name, nonce, load, cipher, session }
  }

  async #decrypt(cipher: Cipher, sealed: Buffer): Promise<Value | undefined> {
    if (sealed.length > HUGE_BYTES) {
      const repacked = await this.setup.thread.run('open', { key: cipher.key, sealed })
      return repacked && unpack(repacked)
    }
    const packed = cipher.decrypt(sealed)
    return packed && unpackRequest(packed)
  }

  #queueCommand(client: Client, opened: Opened, bytes: number): void {
    const { envelope, name, load, nonce, session, cipher } = opened
    const { peer } = client
    const command = this.setup.commands.get(name)
    try {
      if (command === undefined) throw new BrineError('unsupported', 'the master has no such command')
      const sender = this.#senderOf(client, opened, command)
      const answer = command.prepare(load, name)
      const lane = typeof command.lane === 'string' ? command.lane : command.lane(bytes)
      this.#enqueue(lane, client, bytes, async () => {
        if (lane === 'file' && this.setup.thread.isCongested) await this.setup.thread.relief(YIELD_TO_RETURNS_MS)
        if (!peer.open && !command.writes) return
        try {
          this.#checkAccepted(session)
          const recipient = { publicKey: session?.pem ?? '', encryption: envelope.enc_algo, signing: envelope.sig_algo }
          const value = await answer({ sender, nonce, recipient })
          // A key that was deleted while its pillar rendered must not be sent it.
          this.#checkAccepted(session)
          this.#send(client, replyWith(value, cipher, nonce))
        } catch (error) {
          if (!isSendersFault(error)) this.#lanes[lane].noteFailure()
          this.#fail(client, opened, command, error)
        }
      })
    } catch (error) {
      this.#fail(client, opened, command, error)
    }
  }

  #senderOf(client: Client, { session }: Opened, command: Command): Sender {
    // Protocol 2 names no minion when it asks for files, which are the same for all.
    if (session === undefined && command.lane !== 'file') throw new BrineError('denied', 'it names no minion')
    const id = session?.id ?? ''
    if (client.sender?.id !== id) client.sender = { id }
    return client.sender
  }

  #checkAccepted(session: Session | undefined): void {
    if (session !== undefined && !this.setup.sessions.isAccepted(session))
      throw new BrineError('denied', 'its key has been withdrawn')
  }

  /**
   * Salt's protocol has no reply for an error, and a minion would take an empty one for an empty file or list. But it
   * raises an error for a reply with the wrong nonce, and shows that nonce, so the reason travels there.
   */
  #fail(client: Client, { name, session, cipher }: Opened, command: Command | undefined, error: unknown): void {
    this.#logFailure(`${JSON.stringify(name)} from ${session?.id ?? client.peer.address}`, error)
    // Told of a failure, a minion uses up its tries at once. Left to time out, it spreads them over half a minute or more.
    if (!isSendersFault(error) && (command?.writes || command?.confidential)) return
    const reason = `[${error instanceof BrineError ? error.code : 'failed'}: see master's log]`
    this.#send(client, command?.confidential ? BAD_LOAD : pack(cipher.seal(null, reason.padEnd(NONCE_LENGTH))))
  }

  #logFailure(what: string, error: unknown): void {
    const level = error instanceof BrineError ? 'warning' : 'error'
    this.setup.log[level](`refused ${what} on Salt's port: ${describeError(error)}`)
  }

  /** A minion cannot be told that the master is busy. With no room, its connection is closed, and it times out and tries again. */
  #enqueue(name: keyof typeof LANES, { peer, sender }: Client, bytes: number, work: () => Promise<void>): void {
    const share = sender?.id ? `minion/${sender.id}` : `connection/${peer.serial}`
    if (!this.#lanes[name].offer(share, bytes, work)) peer.close()
  }

  #send(client: Client, reply: Uint8Array): void {
    client.waiting = false
    client.peer.send([DELIMITER, reply])
  }
}

function replyWith(answer: Value | Prepared, cipher: Cipher, nonce: string): Uint8Array {
  if (!(answer instanceof Prepared)) return pack(cipher.seal(answer, nonce))
  return answer.form === 'reply' ? answer.bytes : pack(cipher.encrypt(answer.bytes, nonce))
}

function isSendersFault(error: unknown): boolean {
  return hasCode(error, 'invalid', 'unsupported', 'limit', 'denied', 'not_found')
}

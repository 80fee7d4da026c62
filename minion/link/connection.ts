import { randomBytes } from 'node:crypto'
import { curveKeyPair, Dealer, type Socket } from 'zeromq'
import { MAX_TIMER_MS, Notifier } from '../../shared/base/async/wait.ts'
import { BrineError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import { MAX_REQUEST_BYTES } from '../../shared/protocol/limits.ts'
import {
  type Answer,
  type Body,
  type Header,
  type Nudge,
  PROTOCOL_VERSION,
  type Reply,
  type RequestType,
} from '../../shared/protocol/messages.ts'
import { z85 } from '../../shared/system/crypto/keys.ts'
import type { Endpoints } from './address.ts'
import { LinkError, shouldEvict } from './link-error.ts'

interface Pending {
  readonly type: string
  readonly deadline: NodeJS.Timeout
  succeed(body: unknown): void
  fail(error: Error): void
}

const SIGN_OUT_TIMEOUT_MS = 1000

const ENDINGS: Readonly<Record<SocketStage, string>> = {
  dialling: 'cannot be reached. Is brine-master running there?',
  handshake: 'ended the encrypted handshake',
  open: 'closed the connection',
}

/** One encrypted connection to a master, carrying many requests at once. Once closed it stays closed. */
export class Connection {
  /** Secret, and never reused, so that a reply cannot reach another peer. */
  readonly routingId = randomBytes(18).toString('base64url')
  /** The session's token, once signed in. */
  token: string | undefined
  closedBy: LinkError | undefined
  /** Whether the master hung up during the CURVE handshake, which is how it answers a wrong key. */
  handshakeFailed = false

  readonly #socket: Dealer
  readonly #pending = new Map<number, Pending>()
  readonly #wakeUp = new Notifier()
  #nudged = false
  #lastId = 0
  #retired = false

  constructor(
    readonly endpoints: Endpoints,
    masterKey: Uint8Array,
  ) {
    // The CURVE key is thrown away with the connection. The minion's own key is proved inside it.
    const { publicKey, secretKey } = curveKeyPair()
    this.#socket = new Dealer({
      routingId: this.routingId,
      curveServerKey: z85(masterKey),
      curvePublicKey: publicKey,
      curveSecretKey: secretKey,
      ipv6: endpoints.ipv6,
      reconnectInterval: -1,
      linger: 0,
      // A send then never waits, so it is never in another's way; the high-water mark bounds the queue.
      sendTimeout: 0,
    })
    watchSocket(this.#socket, (stage) => {
      this.handshakeFailed = stage === 'handshake'
      this.#closeBecause(ENDINGS[stage])
    }).catch((error: unknown) => this.#closeBecause(`cannot be watched: ${messageOf(error)}`))
    this.#socket.connect(endpoints.request)
    this.#receive().catch((error: unknown) => this.#closeBecause(`sent what cannot be read: ${messageOf(error)}`))
  }

  /** Makes one attempt. `timeoutMs` is of silence: it starts again each time that the master says "still working". */
  async request<T extends RequestType>(
    type: T,
    body: Body<T>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Answer<T>> {
    const id = ++this.#lastId
    const cancel = (): void =>
      this.#pending.get(id)?.fail(new LinkError('cancelled', `the ${type} request was cancelled`))
    try {
      const answer = this.#send({ version: PROTOCOL_VERSION, id, type, timeoutMs, token: this.token }, pack(body))
      if (signal?.aborted) cancel()
      signal?.addEventListener('abort', cancel)
      return (await answer) as Answer<T>
    } catch (error) {
      if (shouldEvict(error)) this.close(error)
      throw error
    } finally {
      signal?.removeEventListener('abort', cancel)
      clearTimeout(this.#pending.get(id)?.deadline)
      this.#pending.delete(id)
      if (this.#retired && this.#pending.size === 0) this.close()
    }
  }

  /** Waits until it is time to speak again: after `ms`, or sooner if the master nudges us or the connection closes. */
  async rest(ms: number, signal: AbortSignal): Promise<void> {
    if (!this.#nudged && this.closedBy === undefined) await this.#wakeUp.wait(ms, signal)
    this.#nudged = false
  }

  /** Signing out is a courtesy: without it the master counts us as connected for three more heartbeats. */
  async leave(): Promise<void> {
    if (this.token !== undefined) await this.request('signOut', {}, SIGN_OUT_TIMEOUT_MS).catch(() => {})
    this.close()
  }

  /** Closes as soon as the requests under way have their answers. */
  retire(): void {
    this.#retired = true
    if (this.#pending.size === 0) this.close()
  }

  close(reason = new LinkError('closed', 'the connection to the master was closed')): void {
    if (this.closedBy !== undefined) return
    this.closedBy = reason
    this.#socket.close()
    for (const pending of this.#pending.values()) pending.fail(reason)
    this.#wakeUp.notify()
  }

  #send(header: Header, body: Buffer): Promise<unknown> {
    const { id, type, timeoutMs } = header
    if (this.closedBy !== undefined) throw this.closedBy
    if (body.length > MAX_REQUEST_BYTES) {
      throw new BrineError(
        'limit',
        `the ${type} request takes ${body.length} bytes, and the limit is ${MAX_REQUEST_BYTES}`,
      )
    }
    return new Promise((succeed, fail) => {
      const silence = `the master at ${this.endpoints.name} did not answer within ${timeoutMs / 1000} s`
      const deadline = setTimeout(() => fail(new LinkError('deadline', silence)), Math.min(timeoutMs, MAX_TIMER_MS))
      this.#pending.set(id, { type, deadline, succeed, fail })
      // A send fails when the connection has ended, which its watcher tells of better, or is stuck, which the deadline does.
      this.#socket.send([pack(header), body]).catch(() => {})
    })
  }

  async #receive(): Promise<void> {
    for await (const [frame] of this.#socket) if (frame !== undefined) this.#take(unpack(frame) as Reply | Nudge)
  }

  #take(reply: Reply | Nudge): void {
    if (reply.status === 'nudge') {
      this.#nudged = true
      this.#wakeUp.notify()
      return
    }
    // On a slow link a heartbeat waits behind pieces of files and reports, and their answers show that the link lives.
    for (const { type, deadline } of this.#pending.values()) if (type === 'heartbeat') deadline.refresh()
    const pending = this.#pending.get(reply.id)
    if (reply.status === 'ok') pending?.succeed(reply.body)
    else if (reply.status === 'working') pending?.deadline.refresh()
    else if (reply.status === 'error') pending?.fail(new BrineError(reply.code, reply.message))
    else if (reply.status === 'busy') pending?.fail(new LinkError('busy', 'the master is busy', reply.retryMs))
    else pending?.fail(new LinkError('noSession', `the master at ${this.endpoints.name} no longer knows this session`))
  }

  #closeBecause(what: string): void {
    this.close(new LinkError('closed', `the master at ${this.endpoints.name} ${what}`))
  }
}

/** How far a connection had come when it ended. */
type SocketStage = 'dialling' | 'handshake' | 'open'

/**
 * Calls `onEnd` when a socket's one connection fails or ends, which ZeroMQ would otherwise hide by dialling again.
 * The socket must have `reconnectInterval: -1`, and not be connected yet.
 */
export async function watchSocket(socket: Socket, onEnd: (stage: SocketStage) => void): Promise<void> {
  let stage: SocketStage = 'dialling'
  for await (const { type } of socket.events) {
    if (type === 'connect') stage = 'handshake'
    else if (type === 'handshake') stage = 'open'
    else if (type === 'close' || type === 'disconnect') onEnd(stage)
  }
}

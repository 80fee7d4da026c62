import { randomInt } from 'node:crypto'
import { lookup } from 'node:dns/promises'
import { setImmediate } from 'node:timers/promises'
import { Router, type Socket, XPublisher } from 'zeromq'
import { type KeyPair, z85 } from '../../shared/crypto/keys.ts'
import { BrineError, isSystemError, messageOf } from '../../shared/errors/brine-error.ts'
import { pack } from '../../shared/protocol/frames.ts'
import { MAX_HANDSHAKE_BYTES, MAX_REQUEST_BYTES } from '../../shared/protocol/limits.ts'
import { type Nudge, type Reply, WELCOME_PREFIX } from '../../shared/protocol/messages.ts'
import type { MasterOptions } from '../config/master-config.ts'

/** Messages queued for one peer, in either direction. A minion has far fewer requests under way. */
const PEER_QUEUE = 256
const BUS_TURN_MS = 10
const TOPIC_BYTES = 4
const TOPICS = 2 ** (8 * TOPIC_BYTES)

function socketOptions(options: MasterOptions) {
  return {
    backlog: options.zmq_backlog,
    linger: 0,
    // A send then never waits, so it is never in another's way; the high-water mark bounds each peer's queue.
    sendTimeout: 0,
    sendHighWaterMark: PEER_QUEUE,
    receiveHighWaterMark: PEER_QUEUE,
    // Frees the descriptor of a peer that vanished without a word. Presence does not depend on it.
    tcpKeepalive: 1,
    tcpKeepaliveIdle: 120,
    tcpKeepaliveInterval: 15,
  }
}

/** The encrypted socket that minions make requests on. A routing id says where to reply, and never who is asking. */
export class RequestSocket {
  readonly #socket: Router

  constructor(
    keys: KeyPair,
    private readonly options: MasterOptions,
  ) {
    this.#socket = new Router({
      ...socketOptions(options),
      curveServer: true,
      curveSecretKey: z85(keys.secretKey),
      mandatory: true,
      handover: false,
      // CURVE adds 33 bytes to a frame.
      maxMessageSize: MAX_REQUEST_BYTES + 64,
    })
  }

  bind(): Promise<void> {
    return bind(this.#socket, this.options.interface, this.options.ret_port, 'ret_port')
  }

  async serve(onRequest: (routingId: string, frames: Buffer[]) => void): Promise<void> {
    for await (const [routingId, ...frames] of this.#socket)
      if (routingId !== undefined) onRequest(routingId.toString('latin1'), frames)
  }

  /** False if the peer has gone, or has stopped reading. */
  async send(routingId: string, message: Reply | Nudge): Promise<boolean> {
    if (this.#socket.closed) return false
    try {
      await this.#socket.send([Buffer.from(routingId, 'latin1'), pack(message)])
      return true
    } catch (error) {
      if (isSystemError(error, 'EHOSTUNREACH', 'EAGAIN')) return false
      throw error
    }
  }

  close(): void {
    this.#socket.close()
  }
}

/** The publish bus. Anyone may subscribe, so all that goes out is sealed, under a topic that names nobody. */
export class BusSocket {
  readonly #socket: XPublisher
  /** Starts anywhere, so that a subscriber left over from the master's last run is not sent another's messages. */
  #lastTopic = randomInt(TOPICS)

  constructor(
    keys: KeyPair,
    private readonly options: MasterOptions,
  ) {
    this.#socket = new XPublisher({ ...socketOptions(options), maxMessageSize: MAX_HANDSHAKE_BYTES })
    this.#socket.welcomeMessage = WELCOME_PREFIX + Buffer.from(keys.publicKey).toString('hex')
  }

  bind(): Promise<void> {
    return bind(this.#socket, this.options.interface, this.options.publish_port, 'publish_port')
  }

  /**
   * Topics are short and consecutive, so that each adds one node to ZeroMQ's trie of subscriptions. It walks the whole
   * trie, on this thread, for every subscriber that leaves: with long random topics, thousands leaving stall the master.
   */
  newTopic(): Buffer {
    this.#lastTopic = (this.#lastTopic + 1) % TOPICS
    const topic = Buffer.alloc(TOPIC_BYTES)
    topic.writeUIntBE(this.#lastTopic, 0, TOPIC_BYTES)
    return topic
  }

  /** Tells when a topic gains its first subscriber, and when it loses its last. */
  async serve(onChange: (topic: Buffer, subscribed: boolean) => void): Promise<void> {
    let restedAt = performance.now()
    for await (const [notice] of this.#socket) {
      if (notice !== undefined) onChange(notice.subarray(1), notice[0] === 1)
      if (performance.now() - restedAt < BUS_TURN_MS) continue
      // The binding would read 512 notices before letting anything else run, and any read may have to walk the trie.
      await setImmediate()
      restedAt = performance.now()
    }
  }

  /** Nothing says whether it arrived. */
  async publish(topic: Uint8Array, sealed: Uint8Array): Promise<void> {
    if (!this.#socket.closed) await this.#socket.send([Buffer.from(topic), Buffer.from(sealed)])
  }

  close(): void {
    this.#socket.close()
  }
}

async function bind(socket: Socket, host: string, port: number, option: string): Promise<void> {
  try {
    const { address, family } = await lookup(host.replace(/^\[(.*)\]$/, '$1'))
    socket.ipv6 = family === 6
    await socket.bind(`tcp://${family === 6 ? `[${address}]` : address}:${port}`)
  } catch (error) {
    const cause = isSystemError(error, 'EADDRINUSE')
      ? `the port is in use. Stop what holds it, or change '${option}'`
      : messageOf(error)
    throw new BrineError('failed', `cannot listen on ${host}:${port}: ${cause}`)
  }
}

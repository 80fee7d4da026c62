import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { createServer, type Socket } from 'node:net'
import { BrineError, isSystemError, messageOf } from '../../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../../shared/system/log/logger.ts'

/*
 * The listening side of ZeroMQ's wire protocol, in its version 2.0 (https://rfc.zeromq.org/spec/15/), to which libzmq
 * falls back when it is greeted so. Only in that version does a subscriber send its identity, and a Salt minion's is its
 * id. So a job can go to its minion alone, and the master knows when that minion leaves. libzmq's PUB offers neither.
 */

export const SOCKET_TYPES = { pub: 1, sub: 2, req: 3, router: 6 } as const
export const GREETING_BYTES = 12

const FLAG = { more: 1, long: 2 } as const
const MAX_FRAMES = 2
const MAX_IDENTITY_BYTES = 255
const GREETING_TIMEOUT_MS = 30_000
const KEEPALIVE_IDLE_MS = 60_000
/** Of all peers' unfinished messages together. */
const MAX_BUFFERED_BYTES = 256 * 2 ** 20
/** A peer that has this much waiting for it has stopped reading. */
const MAX_UNSENT_BYTES = 16 * 2 ** 20

export function greeting(type: number, identity = ''): Buffer {
  return Buffer.concat([Buffer.of(0xff, 0, 0, 0, 0, 0, 0, 0, 1, 0x7f, 1, type), encodeMessage([Buffer.from(identity)])])
}

export function encodeMessage(frames: readonly Uint8Array[]): Buffer {
  const parts = frames.flatMap((frame, index) => {
    const more = index < frames.length - 1 ? FLAG.more : 0
    if (frame.length < 256) return [Buffer.of(more, frame.length), frame]
    const head = Buffer.alloc(9)
    head[0] = more | FLAG.long
    head.writeUIntBE(frame.length, 3, 6)
    return [head, frame]
  })
  return Buffer.concat(parts)
}

/** Cuts a stream into messages, after its greeting. The first is the peer's identity. */
export class MessageReader {
  /** The peer's socket type, once it has greeted. */
  peerType: number | undefined
  #chunks: Buffer[] = []
  #length = 0
  #needed = 1
  #frames: Buffer[] = []
  #framesLength = 0
  #identified = false

  constructor(private readonly maxMessageBytes: number) {}

  get buffered(): number {
    return this.#length + this.#framesLength
  }

  read(chunk: Buffer): Buffer[][] {
    this.#chunks.push(chunk)
    this.#length += chunk.length
    if (this.#length < this.#needed) return []
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks)
    const messages: Buffer[][] = []
    for (;;) {
      this.#needed = this.peerType === undefined ? greetingLength(rest) : this.#frameLength(rest)
      if (rest.length < this.#needed) break
      if (this.peerType === undefined) this.peerType = rest.readUInt8(GREETING_BYTES - 1)
      else this.#addFrame(rest.subarray(0, this.#needed), messages)
      rest = rest.subarray(this.#needed)
    }
    this.#chunks = rest.length === 0 ? [] : [rest]
    this.#length = rest.length
    return messages
  }

  /** With its header; or, while that is incomplete, the length of the header. */
  #frameLength(bytes: Buffer): number {
    const header = headerLength(bytes)
    if (bytes.length < header) return header
    const size = header === 2 ? bytes.readUInt8(1) : Number(bytes.readBigUInt64BE(1))
    const limit = this.#identified ? this.maxMessageBytes : MAX_IDENTITY_BYTES
    if (this.#framesLength + size > limit)
      throw new BrineError('limit', `it sent a message of more than ${limit} bytes`)
    if (this.#frames.length === MAX_FRAMES) throw new BrineError('invalid', 'it sent a message of too many frames')
    return header + size
  }

  #addFrame(frame: Buffer, messages: Buffer[][]): void {
    const body = frame.subarray(headerLength(frame))
    this.#frames.push(body)
    this.#framesLength += body.length
    if (frame.readUInt8(0) & FLAG.more) return
    messages.push(this.#frames.splice(0))
    this.#framesLength = 0
    this.#identified = true
  }
}

function headerLength(bytes: Buffer): number {
  return (bytes[0] ?? 0) & FLAG.long ? 9 : 2
}

function greetingLength(bytes: Buffer): number {
  if (bytes[0] === 0xff) return GREETING_BYTES
  throw new BrineError(
    'unsupported',
    "it does not speak ZeroMQ. Salt's TCP and WebSocket transports are not supported: give a minion 'transport: zeromq'",
  )
}

/** One connection, whose peer has greeted. */
export class Peer {
  static #count = 0
  readonly serial = ++Peer.#count
  readonly address: string

  /** @param identity What the peer calls itself, which proves nothing. */
  constructor(
    private readonly socket: Socket,
    readonly identity: string,
  ) {
    this.address = socket.remoteAddress ?? ''
  }

  get open(): boolean {
    return this.socket.writable
  }

  /** False if none of it was sent. True does not say that it arrived. */
  send(frames: readonly Uint8Array[]): boolean {
    if (this.socket.writableLength > MAX_UNSENT_BYTES) this.close()
    if (!this.open) return false
    this.socket.write(encodeMessage(frames))
    return true
  }

  close(): void {
    this.socket.destroy()
  }
}

export interface PeerHandler {
  /** If this throws, the connection is closed. */
  message(frames: Buffer[]): void
  closed?(): void
}

/** The master's count of its file descriptors. */
export interface Descriptors {
  /** False, and none is taken, unless `spare` more would be left beyond the master's own reserve. */
  take(spare: number): boolean
  release(): void
}

export interface ListenerSetup {
  readonly type: 'pub' | 'router'
  readonly maxMessageBytes: number
  readonly descriptors: Descriptors
  readonly log: Logger
  /** If this throws, the connection is closed. */
  accept(peer: Peer): PeerHandler
}

export class Listener {
  readonly #server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEPALIVE_IDLE_MS })
  /** With the bytes of each one's unfinished message. */
  readonly #sockets = new Map<Socket, number>()
  #buffered = 0

  constructor(private readonly setup: ListenerSetup) {
    this.#server.on('connection', (socket) => this.#serve(socket))
  }

  async bind(host: string, port: number, backlog: number, option: string): Promise<void> {
    try {
      const { address } = await lookup(host.replace(/^\[(.*)\]$/, '$1'))
      await once(this.#server.listen({ host: address, port, backlog }), 'listening')
    } catch (error) {
      const cause = isSystemError(error, 'EADDRINUSE')
        ? `the port is in use. Stop what holds it, such as salt-master, or change '${option}'`
        : messageOf(error)
      throw new BrineError('failed', `cannot listen on ${host}:${port}: ${cause}`)
    }
    this.#server.on('error', (error) => this.setup.log.error(`cannot accept a Salt minion: ${error.message}`))
  }

  async close(): Promise<void> {
    const closing = [...this.#sockets.keys()].map((socket) => once(socket.destroy(), 'close'))
    await Promise.all([...closing, new Promise((resolve) => this.#server.close(resolve))])
  }

  #serve(socket: Socket): void {
    const { type, maxMessageBytes, descriptors, log, accept } = this.setup
    // A subscriber is let in only while each still has room for the connection of a job.
    if (!descriptors.take(type === 'pub' ? this.#sockets.size : 0)) {
      socket.destroy()
      return
    }
    const expected = type === 'pub' ? SOCKET_TYPES.sub : SOCKET_TYPES.req
    const reader = new MessageReader(maxMessageBytes)
    const deadline = setTimeout(() => socket.destroy(), GREETING_TIMEOUT_MS)
    let handler: PeerHandler | undefined

    const receive = (frames: Buffer[]): void => {
      if (handler !== undefined) {
        handler.message(frames)
      } else if (reader.peerType === expected) {
        clearTimeout(deadline)
        handler = accept(new Peer(socket, String(frames[0])))
      } else {
        throw new BrineError(
          'invalid',
          "it has the wrong kind of socket. Are 'master_port' and 'publish_port' swapped?",
        )
      }
    }

    this.#sockets.set(socket, 0)
    socket.on('data', (chunk: Buffer) => {
      try {
        for (const frames of reader.read(chunk)) receive(frames)
        this.#account(socket, reader.buffered)
      } catch (error) {
        log.warning(`closed the connection from ${socket.remoteAddress} to Salt's port: ${messageOf(error)}`)
        socket.destroy()
      }
    })
    socket.on('error', (error) => log.debug(`a Salt minion's connection failed: ${error.message}`))
    socket.on('close', () => {
      clearTimeout(deadline)
      descriptors.release()
      this.#forget(socket)
      handler?.closed?.()
    })
    socket.write(greeting(SOCKET_TYPES[type]))
  }

  /** Past the limit, the connection that holds the most is closed, so that small requests still get through. */
  #account(socket: Socket, bytes: number): void {
    this.#buffered += bytes - (this.#sockets.get(socket) ?? 0)
    this.#sockets.set(socket, bytes)
    if (this.#buffered <= MAX_BUFFERED_BYTES) return
    const [largest] = [...this.#sockets].reduce((most, entry) => (entry[1] > most[1] ? entry : most))
    this.setup.log.warning(`closed the connection from ${largest.remoteAddress}: too much is being uploaded at once`)
    this.#forget(largest.destroy())
  }

  #forget(socket: Socket): void {
    this.#buffered -= this.#sockets.get(socket) ?? 0
    this.#sockets.delete(socket)
  }
}

import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { connect, type Socket } from 'node:net'
import { addAbortSignal } from 'node:stream'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterPaths } from '../../core/config.ts'
import { readMessages, socketAddress, writeMessage } from '../protocol/framing.ts'
import {
  OPERATOR_PROTOCOL_VERSION,
  type OperatorReply,
  type OperatorRequest,
  type OperatorRequestType,
  type Principal,
  type Question,
  type Response,
  WORKING_INTERVAL_MS,
} from '../protocol/messages.ts'
import { socketFiles } from '../protocol/socket-files.ts'

const SILENCE_MS = 15 * WORKING_INTERVAL_MS
const UNREAD_TRIES = 30
const UNREAD_PAUSE_MS = 100

/** No master answered, or it went away in the middle. */
export class MasterGone extends BrineError {
  constructor(
    message: string,
    /** Only if it is `absent` has the request certainly not reached it. */
    readonly how: 'absent' | 'stopped' | 'frozen',
  ) {
    super('unavailable', message)
  }
}

/** The master hung up before it had read the request, as it does while it has no descriptor for the connection. */
class Unread extends MasterGone {
  constructor() {
    super('the master hung up without reading the request', 'stopped')
  }
}

/** A command's client for the operator socket of the master on this machine. */
export class MasterClient {
  /** How long to wait, for a job's results, on a master that is away or has no store. */
  readonly patienceMs: number = 30_000

  constructor(
    protected readonly paths: MasterPaths,
    readonly onBehalfOf?: Principal,
  ) {}

  async ask<T extends OperatorRequestType>(type: T, body: Question<T>): Promise<Response<T>> {
    for await (const response of this.stream(type, body)) return response
    throw new BrineError('failed', `the master gave no answer to '${type}'`)
  }

  /** What the master has to say if it is short of file descriptors. Only its own user can read that. */
  shortage(): string | undefined {
    const path = this.paths.shortageNotice
    return (existsSync(path) && readFileSync(path, 'utf8')) || undefined
  }

  /** Ends quietly when `signal` aborts, even while nothing is arriving. */
  async *stream<T extends OperatorRequestType>(
    type: T,
    body: Question<T>,
    signal?: AbortSignal,
  ): AsyncGenerator<Response<T>> {
    for (let tries = 1; ; tries++) {
      try {
        return yield* this.#exchange(type, body, signal)
      } catch (error) {
        if (!(error instanceof MasterGone) || error.how === 'absent') throw error
        if (!(error instanceof Unread) || tries === UNREAD_TRIES) {
          const shortage = this.shortage()
          throw shortage === undefined ? error : new MasterGone(`${error.message}: ${shortage}`, error.how)
        }
      }
      await pause(UNREAD_PAUSE_MS, signal)
    }
  }

  async *#exchange<T extends OperatorRequestType>(
    type: T,
    body: Question<T>,
    signal?: AbortSignal,
  ): AsyncGenerator<Response<T>> {
    const { socket, token } = await this.connect()
    // Silence counts only while this process is listening, and not while it is stopped or blocked on its own output.
    let silentBeats = 0
    let bytesSeen = 0
    const listening = setInterval(() => {
      silentBeats = socket.bytesRead === bytesSeen && socket.readableLength === 0 ? silentBeats + 1 : 0
      bytesSeen = socket.bytesRead
      if (silentBeats * WORKING_INTERVAL_MS >= SILENCE_MS)
        socket.destroy(new MasterGone(`the master has not answered for ${SILENCE_MS / 1000} s`, 'frozen'))
    }, WORKING_INTERVAL_MS).unref()
    if (signal !== undefined)
      addAbortSignal(
        signal,
        socket.on('error', () => {}),
      )
    try {
      const request = { version: OPERATOR_PROTOCOL_VERSION, token, onBehalfOf: this.onBehalfOf, type, body }
      void writeMessage(socket, request satisfies OperatorRequest)
      for await (const reply of readMessages(socket) as AsyncIterable<OperatorReply>) {
        if (reply.kind === 'end') return
        if (reply.kind === 'error') {
          const shortage = reply.message.includes('EMFILE') ? this.shortage() : undefined
          throw new BrineError(reply.code, shortage ?? reply.message)
        }
        if (reply.kind === 'response') yield reply.body as Response<T>
      }
    } catch (error) {
      if (signal?.aborted) return
      if (!isSystemError(error, 'ECONNRESET', 'EPIPE')) throw error
      if (socket.bytesRead === 0) throw new Unread()
    } finally {
      clearInterval(listening)
      socket.destroy()
    }
    throw new MasterGone('the master went away before it had answered', 'stopped')
  }

  /** Whether the master holds this client's own user to a list of permissions. */
  get isRestricted(): boolean {
    return existsSync(socketFiles(this.paths, process.geteuid?.()).token)
  }

  protected async connect(): Promise<{ socket: Socket; token: string }> {
    const files = socketFiles(this.paths, this.isRestricted ? process.geteuid?.() : undefined)
    try {
      const socket = await connectTo(files.socket)
      // Read after connecting: a master writes a new token before it listens.
      return { socket, token: readFileSync(files.token, 'utf8').trim() }
    } catch (error) {
      if (isSystemError(error, 'ENOENT')) throw notRunning(files.socket)
      if (!isSystemError(error, 'EACCES')) throw error
      throw new BrineError(
        'denied',
        `only the master's user may use ${files.socket}, and publisher_acl gives you no socket that you can reach`,
      )
    }
  }
}

export async function connectTo(path: string): Promise<Socket> {
  try {
    const address = socketAddress(path)
    const socket = connect(address.path)
    await once(socket, 'connect').finally(address.release)
    return socket
  } catch (error) {
    throw isSystemError(error, 'ENOENT', 'ECONNREFUSED', 'ECONNRESET') ? notRunning(path) : error
  }
}

function notRunning(socket: string): MasterGone {
  return new MasterGone(`the master is not running (nothing listens at ${socket})`, 'absent')
}

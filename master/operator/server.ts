import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { chmod, rm } from 'node:fs/promises'
import { createServer, type Socket } from 'node:net'
import { userInfo } from 'node:os'
import { dirname } from 'node:path'
import * as z from 'zod/mini'
import { BrineError, describeError, messageOf } from '../../shared/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/files/private-files.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { MasterPaths } from '../config/master-config.ts'
import { parseMessage } from '../transport/schemas.ts'
import { readMessages, socketAddress, writeMessage } from './framing.ts'
import {
  OPERATOR_PROTOCOL_VERSION,
  type OperatorReply,
  type OperatorRequestType,
  type Question,
  type Response,
  WORKING_INTERVAL_MS,
} from './messages.ts'

const MAX_REQUEST_BYTES = 32 * 2 ** 20
const REQUEST_TIMEOUT_MS = 10_000

const REQUEST = z.object({
  version: z.literal(OPERATOR_PROTOCOL_VERSION),
  token: z.string(),
  type: z.string(),
  body: z.unknown(),
})

export interface Caller {
  /** Known from the token, never from what the caller says. */
  readonly user: string
  /** Aborts when the caller hangs up. */
  readonly signal: AbortSignal
}

interface Handler<T extends OperatorRequestType> {
  readonly schema: z.ZodMiniType<Question<T>>
  answer(question: Question<T>, caller: Caller): Promise<Response<T>> | AsyncIterable<Response<T>>
}

export type Handlers = { readonly [T in OperatorRequestType]: Handler<T> }

/** The Unix socket that operators use. Node cannot see a peer's uid, so a caller proves itself with a file that only it can read. */
export class OperatorServer {
  readonly #server = createServer((socket) => void this.#serve(socket))
  readonly #sockets = new Set<Socket>()
  readonly #token = randomBytes(32).toString('base64url')
  readonly #user = userInfo().username

  constructor(
    private readonly paths: MasterPaths,
    private readonly handlers: Handlers,
    private readonly log: Logger,
  ) {}

  async listen(): Promise<void> {
    const { operatorSocket, operatorToken } = this.paths
    await makePrivateDirectory(dirname(operatorSocket))
    await chmod(dirname(operatorSocket), 0o700)
    // Left by a master that was killed; the lock on the store shows that none is running.
    await rm(operatorSocket, { force: true })
    await writePrivateFile(operatorToken, `${this.#token}\n`)
    const address = socketAddress(operatorSocket)
    this.#server.once('close', address.release).listen(address.path)
    await once(this.#server, 'listening')
    this.#server.on('error', (error) => this.log.error(`cannot accept an operator's connection: ${messageOf(error)}`))
  }

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy()
    await new Promise((resolve) => this.#server.close(resolve))
  }

  async #serve(socket: Socket): Promise<void> {
    const hungUp = new AbortController()
    const send = (reply: OperatorReply): Promise<void> => writeMessage(socket, reply)
    const working = setInterval(() => socket.writableLength === 0 && send({ kind: 'working' }), WORKING_INTERVAL_MS)
    this.#sockets.add(socket)
    socket.on('error', () => socket.destroy())
    socket.once('close', () => hungUp.abort())
    try {
      for await (const body of await this.#answer(socket, hungUp.signal)) await send({ kind: 'response', body })
      await send({ kind: 'end' })
    } catch (error) {
      if (!(error instanceof BrineError) && !socket.destroyed)
        this.log.error(`an operator's request failed: ${describeError(error)}`)
      await send({
        kind: 'error',
        code: error instanceof BrineError ? error.code : 'failed',
        message: messageOf(error),
      })
    } finally {
      clearInterval(working)
      this.#sockets.delete(socket)
      socket.destroy()
    }
  }

  async #answer(socket: Socket, signal: AbortSignal): Promise<AsyncIterable<unknown> | unknown[]> {
    const { token, type, body } = parseMessage(REQUEST, await firstMessage(socket), 'request')
    if (!timingSafeEqual(digest(token), digest(this.#token)))
      throw new BrineError('denied', "the operator's token is not valid")
    if (!Object.hasOwn(this.handlers, type))
      throw new BrineError('unsupported', 'the master has no such request; restart it if Brine was upgraded')
    const handler = this.handlers[type as OperatorRequestType] as Handler<OperatorRequestType>
    const answer = handler.answer(parseMessage(handler.schema, body, `${type} request`), { user: this.#user, signal })
    return answer instanceof Promise ? [await answer] : answer
  }
}

async function firstMessage(socket: Socket): Promise<unknown> {
  const deadline = setTimeout(() => socket.destroy(), REQUEST_TIMEOUT_MS)
  try {
    for await (const message of readMessages(socket, MAX_REQUEST_BYTES)) return message
    return undefined
  } finally {
    clearTimeout(deadline)
    // Goes on reading, only so as to notice when the caller hangs up.
    socket.resume()
  }
}

function digest(token: string): Buffer {
  return createHash('sha256').update(token).digest()
}

import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type Server, type Socket } from 'node:net'
import * as z from 'zod/mini'
import { currentUser } from '../../../shared/base/current-user.ts'
import { BrineError, describeError, hasCode, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { makePrivateDirectory, writePrivateFile } from '../../../shared/system/files/private-files.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import type { Fleet } from '../../core/fleet/resolve-target.ts'
import { parseMessage } from '../../core/schemas.ts'
import type { Acl } from '../access/acl.ts'
import { externalAuthOf } from '../access/external-auth.ts'
import { Guard, type Operator, operatorAt, type Permit } from '../access/guard.ts'
import { permittedAccounts, stillExists, type UnixAccount } from '../access/unix-accounts.ts'
import type { History } from '../access/view.ts'
import { readMessages, socketAddress, writeMessage } from '../protocol/framing.ts'
import {
  OPERATOR_PROTOCOL_VERSION,
  type OperatorReply,
  type OperatorRequestType,
  type Question,
  type Response,
  WORKING_INTERVAL_MS,
} from '../protocol/messages.ts'
import { socketFiles } from '../protocol/socket-files.ts'
import { allowAccessToSockets, chownSocketFiles, clearSockets } from './socket-permissions.ts'

const MAX_REQUEST_BYTES = 32 * 2 ** 20
const MAX_USER_REQUEST_BYTES = MAX_ARGUMENT_BYTES + 2 ** 20
const MAX_REQUESTS_PER_USER = 32
const REQUEST_TIMEOUT_MS = 10_000

const REQUEST = z.object({
  version: z.literal(OPERATOR_PROTOCOL_VERSION),
  token: z.string(),
  onBehalfOf: z.optional(z.object({ name: z.string(), delegated: z.boolean() })),
  type: z.string(),
  body: z.unknown(),
})

export interface Requester extends Pick<Operator, 'user'>, Pick<Permit<'submit'>, 'resolved'> {
  /** Aborts when the caller hangs up. */
  readonly signal: AbortSignal
}

interface Handler<T extends OperatorRequestType> {
  readonly schema: z.ZodMiniType<Question<T>>
  answer(question: Question<T>, caller: Requester): Promise<Response<T>> | AsyncIterable<Response<T>>
}

export type Handlers = { readonly [T in OperatorRequestType]: Handler<T> }

interface OperatorSocket extends Operator {
  readonly token: string
  /** Left out for the master's own user. */
  readonly account?: UnixAccount
  readonly connections: Set<Socket>
}

interface OperatorServerParts {
  readonly config: MasterConfig
  readonly log: Logger
  readonly fleet: Fleet
  readonly store: History
}

/**
 * The Unix sockets that operators use. Node cannot see a peer's uid, so a caller proves itself with a file that only
 * it can read. Each user has a socket of their own: nobody else can connect to it, and nobody can crowd another out.
 */
export class OperatorServer {
  readonly #operatorSockets = new Map<Server, OperatorSocket>()
  readonly #guard: Guard

  constructor(
    private readonly parts: OperatorServerParts,
    private readonly acl: Acl,
    private readonly handlers: Handlers,
  ) {
    this.#guard = new Guard(acl, externalAuthOf(parts.config.options), parts.fleet, parts.store)
  }

  async listen(): Promise<void> {
    const { config, log } = this.parts
    const accounts = await permittedAccounts(this.acl, log)
    await clearSockets(config.paths)
    await this.#open()
    if (accounts.length === 0) return
    await makePrivateDirectory(config.paths.userSockets)
    for (const account of accounts) await this.#open(account)
    await allowAccessToSockets(config.paths, config.options.root_dir ?? '/', log)
  }

  async close(): Promise<void> {
    for (const { connections } of this.#operatorSockets.values()) for (const socket of connections) socket.destroy()
    await Promise.all(
      Array.from(this.#operatorSockets.keys(), (server) => new Promise((resolve) => server.close(resolve))),
    )
  }

  async #open(account?: UnixAccount): Promise<void> {
    const { config, log } = this.parts
    const files = socketFiles(config.paths, account?.uid)
    const operatorSocket = {
      account,
      user: account?.name ?? currentUser(),
      restricted: account !== undefined,
      token: randomBytes(32).toString('base64url'),
      connections: new Set<Socket>(),
    }
    const server = createServer((socket) => void this.#serve(socket, operatorSocket))
    // Twice what is served, which leaves room to tell the caller why not.
    if (operatorSocket.restricted) server.maxConnections = 2 * MAX_REQUESTS_PER_USER
    this.#operatorSockets.set(server, operatorSocket)
    await writePrivateFile(files.token, `${operatorSocket.token}\n`)
    const address = socketAddress(files.socket)
    server.once('close', address.release).listen(address.path)
    await once(server, 'listening')
    server.on('error', (error) => log.error(`cannot accept an operator's connection: ${messageOf(error)}`))
    if (account !== undefined) await chownSocketFiles(files, account)
  }

  async #serve(socket: Socket, operatorSocket: OperatorSocket): Promise<void> {
    const hungUp = new AbortController()
    const send = (reply: OperatorReply): Promise<void> => writeMessage(socket, reply)
    const working = setInterval(() => {
      if (socket.writableLength === 0) void send({ kind: 'working' })
    }, WORKING_INTERVAL_MS)
    operatorSocket.connections.add(socket)
    socket.on('error', () => socket.destroy())
    socket.once('close', () => hungUp.abort())
    try {
      for await (const body of await this.#answer(socket, operatorSocket, hungUp.signal))
        await send({ kind: 'response', body })
      await send({ kind: 'end' })
    } catch (error) {
      const { log } = this.parts
      if (hasCode(error, 'denied')) log.warning(`refused ${operatorSocket.user}: ${error.message}`)
      if (!(error instanceof BrineError) && !socket.destroyed)
        log.error(`an operator's request failed: ${describeError(error)}`)
      await send({
        kind: 'error',
        code: error instanceof BrineError ? error.code : 'failed',
        message: messageOf(error),
      })
    } finally {
      clearInterval(working)
      operatorSocket.connections.delete(socket)
      socket.destroy()
    }
  }

  async #answer(
    socket: Socket,
    operatorSocket: OperatorSocket,
    signal: AbortSignal,
  ): Promise<AsyncIterable<unknown> | unknown[]> {
    const message = await firstMessage(socket, operatorSocket.restricted ? MAX_USER_REQUEST_BYTES : MAX_REQUEST_BYTES)
    const { token, onBehalfOf, type: name, body } = parseMessage(REQUEST, message, 'request')
    await admit(operatorSocket, token)
    if (!Object.hasOwn(this.handlers, name))
      throw new BrineError('unsupported', 'the master has no such request; restart it if Brine was upgraded')
    const type = name as OperatorRequestType
    const handler = this.handlers[type] as Handler<OperatorRequestType>
    const read = () => parseMessage(handler.schema, body, `${type} request`)
    const operator = operatorAt(operatorSocket, onBehalfOf)
    const { question, resolved, narrow } = await this.#guard.permit(operator, type, read)
    const answer = handler.answer(question, { user: operator.user, resolved, signal })
    const responses = answer instanceof Promise ? [await answer] : answer
    return narrow === undefined ? responses : narrowed(responses, narrow)
  }
}

async function* narrowed<T>(responses: AsyncIterable<T> | T[], narrow: (response: T) => Promise<T>): AsyncGenerator<T> {
  for await (const response of responses) yield narrow(response)
}

async function admit({ token, account, connections }: OperatorSocket, shown: string): Promise<void> {
  if (!timingSafeEqual(digest(shown), digest(token)))
    throw new BrineError('denied', "the operator's token is not valid")
  if (account === undefined) return
  if (connections.size > MAX_REQUESTS_PER_USER)
    throw new BrineError('unavailable', `${account.name} has ${MAX_REQUESTS_PER_USER} requests open already`)
  if (!(await stillExists(account)))
    throw new BrineError('denied', `the account ${account.name} has changed since the master started`)
}

async function firstMessage(socket: Socket, maxBytes: number): Promise<unknown> {
  const deadline = setTimeout(() => socket.destroy(), REQUEST_TIMEOUT_MS)
  try {
    for await (const message of readMessages(socket, maxBytes)) return message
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

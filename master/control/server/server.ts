import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type Server, type Socket } from 'node:net'
import type * as z from 'zod/mini'
import { currentUser } from '../../../shared/base/current-user.ts'
import { BrineError, hasCode, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../../../shared/system/files/private-files.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterConfig } from '../../core/config.ts'
import type { Fleet } from '../../core/fleet/resolve-target.ts'
import { parseMessage } from '../../core/schemas.ts'
import type { Acl } from '../access/acl.ts'
import { ExternalAuth, servesCommands } from '../access/external-auth.ts'
import { Guard, type Operator, operatorAt, type Permit } from '../access/guard.ts'
import { lostGroup } from '../access/permissions.ts'
import { AccountChecks, permittedAccounts, type UnixAccount } from '../access/unix-accounts.ts'
import type { History } from '../access/view.ts'
import { socketAddress } from '../protocol/framing.ts'
import type { OperatorRequest, OperatorRequestType, Question, Response } from '../protocol/messages.ts'
import { socketFiles } from '../protocol/socket-files.ts'
import { MAX_USER_REQUEST_BYTES, serveRequest } from './serve-request.ts'
import { allowAccessToSockets, chownSocketFiles, clearSockets } from './socket-permissions.ts'

const MAX_REQUEST_BYTES = 32 * 2 ** 20
const MAX_REQUESTS_PER_USER = 32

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
  readonly #accounts: AccountChecks

  constructor(
    private readonly parts: OperatorServerParts,
    private readonly acl: Acl,
    private readonly handlers: Handlers,
  ) {
    this.#guard = new Guard(acl, new ExternalAuth(parts.config.options), parts.fleet, parts.store)
    this.#accounts = new AccountChecks(acl.table.groups)
  }

  async listen(): Promise<void> {
    const { config, log } = this.parts
    const accounts = await permittedAccounts(this.acl, log)
    await clearSockets(config.paths)
    await this.#open()
    if (accounts.length === 0 && !servesCommands(config.options)) return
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
    const { connections, restricted } = operatorSocket
    const maxBytes = restricted ? MAX_USER_REQUEST_BYTES : MAX_REQUEST_BYTES
    connections.add(socket)
    await serveRequest(
      socket,
      maxBytes,
      (request, signal) => this.#answer(request, operatorSocket, signal),
      this.parts.log,
    )
    connections.delete(socket)
  }

  async *#answer(
    request: OperatorRequest,
    operatorSocket: OperatorSocket,
    signal: AbortSignal,
  ): AsyncGenerator<unknown> {
    const { user, restricted, account } = operatorSocket
    const groupsNow = async () => (account === undefined ? [] : this.#accounts.groupsOf(account))
    try {
      admit(operatorSocket, request.token)
      const groups = await groupsNow()
      if (!Object.hasOwn(this.handlers, request.type))
        throw new BrineError('unsupported', 'the master has no such request; restart it if Brine was upgraded')
      const type = request.type as OperatorRequestType
      const handler = this.handlers[type] as Handler<OperatorRequestType>
      const read = () => parseMessage(handler.schema, request.body, `${type} request`)
      const operator = operatorAt({ user, restricted, groups }, request.onBehalfOf)
      const { question, resolved, narrow } = await this.#guard.permit(operator, type, read)
      const answer = handler.answer(question, { user: operator.user, resolved, signal })
      for await (const response of answer instanceof Promise ? [await answer] : answer) {
        const lost = groups.length === 0 ? undefined : lostGroup(groups, await groupsNow())
        if (lost !== undefined) throw new BrineError('denied', `${user} is no longer in the group ${lost}`)
        yield narrow === undefined ? response : narrow(response)
      }
    } catch (error) {
      if (hasCode(error, 'denied')) this.parts.log.warning(`refused ${user}: ${error.message}`)
      throw error
    }
  }
}

function admit({ token, account, connections }: OperatorSocket, shown: string): void {
  if (!timingSafeEqual(digest(shown), digest(token)))
    throw new BrineError('denied', "the operator's token is not valid")
  if (account !== undefined && connections.size > MAX_REQUESTS_PER_USER)
    throw new BrineError('unavailable', `${account.name} has ${MAX_REQUESTS_PER_USER} requests open already`)
}

function digest(token: string): Buffer {
  return createHash('sha256').update(token).digest()
}

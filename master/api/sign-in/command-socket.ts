// Where commands sign in with `--auth`. Anyone on the host may connect, so this is kept out of the master's own process.

import { once } from 'node:events'
import { chmod, rm } from 'node:fs/promises'
import { createServer } from 'node:net'
import * as z from 'zod/mini'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { socketAddress } from '../../control/protocol/framing.ts'
import type { OperatorRequest, OperatorRequestType, Question, SignedIn } from '../../control/protocol/messages.ts'
import { MAX_USER_REQUEST_BYTES, serveRequest } from '../../control/server/serve-request.ts'
import { parseMessage } from '../../core/schemas.ts'
import type { Session, Sessions } from './sessions.ts'

const MAX_CONNECTIONS = 256
const RECHECK_MS = 2000
/** Node cannot see a peer's uid. */
const LOCAL = { address: "the master's host", forwarded: false }
const CREDENTIALS = z.object({ eauth: z.string(), username: z.string(), password: z.string() })

/** It speaks the operators' protocol with a login's token, and passes each request on as that user's. */
export async function serveCommands({ config, log }: RunnerCaller, sessions: Sessions): Promise<void> {
  async function* answer(request: OperatorRequest, signal: AbortSignal): AsyncGenerator<unknown> {
    if (request.onBehalfOf !== undefined) throw new BrineError('denied', "only the master's user may speak for another")
    if (request.type === 'signIn') {
      const { proof } = await sessions.byPassword(parseMessage(CREDENTIALS, request.body, 'sign-in'), LOCAL)
      const lifetimeMs = config.options.token_expire * 1000
      const { secret, token } = await proof.issueToken(lifetimeMs)
      return yield { token: secret, expiresAt: token.createdAt + lifetimeMs } satisfies SignedIn
    }
    const session = await sessions.byToken(request.token)
    if (request.type !== 'signOut') return yield* relay(request, session, signal)
    await session.proof.revoke()
    yield {}
  }

  const path = config.paths.signInSocket
  const server = createServer((socket) => void serveRequest(socket, MAX_USER_REQUEST_BYTES, answer, log))
  server.maxConnections = MAX_CONNECTIONS
  // An earlier process of this master may have left it.
  await rm(path, { force: true })
  await once(server.listen(socketAddress(path).path), 'listening')
  await chmod(path, 0o666)
  server.on('error', (error) => log.error(`cannot accept a command's connection: ${messageOf(error)}`))
}

/** The master checks the request's type and form. The login is checked before each later response, and while none comes. */
async function* relay({ type, body }: OperatorRequest, session: Session, hungUp: AbortSignal): AsyncGenerator<unknown> {
  const ended = new AbortController()
  const signal = AbortSignal.any([hungUp, ended.signal])
  const watching = watch(session, signal).finally(() => ended.abort())
  // Awaited below, once the responses have ended.
  watching.catch(() => {})
  try {
    let isFirst = true
    for await (const response of session.master.stream(
      type as OperatorRequestType,
      body as Question<OperatorRequestType>,
      signal,
    )) {
      // The first may tell of a job that has been sent, and must not be lost.
      if (!isFirst) await session.recheck()
      isFirst = false
      yield response
    }
  } finally {
    ended.abort()
  }
  await watching
}

async function watch({ recheck }: Session, signal: AbortSignal): Promise<void> {
  for (await pause(RECHECK_MS, signal); !signal.aborted; await pause(RECHECK_MS, signal)) await recheck()
}

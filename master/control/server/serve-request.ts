// One connection of the operators' protocol: a request, then its responses, then `end` or an error.

import type { Socket } from 'node:net'
import * as z from 'zod/mini'
import { BrineError, describeError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { parseMessage } from '../../core/schemas.ts'
import { readMessages, writeMessage } from '../protocol/framing.ts'
import {
  OPERATOR_PROTOCOL_VERSION,
  type OperatorReply,
  type OperatorRequest,
  WORKING_INTERVAL_MS,
} from '../protocol/messages.ts'

/** From anyone but the master's own user. */
export const MAX_USER_REQUEST_BYTES = MAX_ARGUMENT_BYTES + 2 ** 20
const REQUEST_TIMEOUT_MS = 10_000

const REQUEST = z.object({
  version: z.literal(OPERATOR_PROTOCOL_VERSION),
  token: z.string(),
  onBehalfOf: z.optional(z.object({ user: z.string(), groups: z.array(z.string()), delegated: z.boolean() })),
  type: z.string(),
  body: z.unknown(),
})

/** `signal` aborts when the caller hangs up. */
type Answer = (request: OperatorRequest, signal: AbortSignal) => AsyncIterable<unknown>

export async function serveRequest(socket: Socket, maxBytes: number, answer: Answer, log: Logger): Promise<void> {
  const hungUp = new AbortController()
  const send = (reply: OperatorReply): Promise<void> => writeMessage(socket, reply)
  const working = setInterval(() => {
    if (socket.writableLength === 0) void send({ kind: 'working' })
  }, WORKING_INTERVAL_MS)
  socket.on('error', () => socket.destroy())
  socket.once('close', () => hungUp.abort())
  try {
    const request = parseMessage(REQUEST, await firstMessage(socket, maxBytes), 'request')
    for await (const body of answer(request, hungUp.signal)) await send({ kind: 'response', body })
    await send({ kind: 'end' })
  } catch (error) {
    if (!(error instanceof BrineError) && !socket.destroyed)
      log.error(`an operator's request failed: ${describeError(error)}`)
    await send({ kind: 'error', code: error instanceof BrineError ? error.code : 'failed', message: messageOf(error) })
  } finally {
    clearInterval(working)
    socket.destroy()
  }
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

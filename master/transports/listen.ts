import { lookup } from 'node:dns/promises'
import type { Socket } from 'zeromq'
import { BrineError, isSystemError, messageOf } from '../../shared/base/errors/brine-error.ts'

/** Messages queued for one peer, in either direction. A minion has far fewer requests under way. */
const PEER_QUEUE = 256

export function socketOptions(backlog: number) {
  return {
    backlog,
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

export async function bind(socket: Socket, host: string, port: number, option: string): Promise<void> {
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

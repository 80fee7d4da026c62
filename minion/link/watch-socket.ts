import type { Socket } from 'zeromq'

/** How far a connection had come when it ended. */
export type SocketStage = 'dialling' | 'handshake' | 'open'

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

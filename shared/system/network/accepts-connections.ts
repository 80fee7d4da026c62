import { once } from 'node:events'
import { connect } from 'node:net'

/** Whether a TCP connection can be made in time. Nothing is sent over it. */
export async function acceptsConnections(host: string, port: number, timeoutMs: number): Promise<boolean> {
  const socket = connect({ host, port })
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(Math.ceil(timeoutMs)) })
    return true
  } catch {
    return false
  } finally {
    socket.destroy()
  }
}

import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'

/** Below the range that the kernel gives to outgoing connections, so that a stopped master's ports stay free for it. */
const RANGE = [10_000, 32_000] as const

/** A request port on loopback that is free, as is the bus port below it. */
export async function freePortPair(): Promise<number> {
  for (;;) {
    const port = 2 * randomInt(RANGE[0] / 2, RANGE[1] / 2)
    if ((await isFree(port)) && (await isFree(port - 1))) return port
  }
}

function isFree(port: number): Promise<boolean> {
  const server = createServer()
  return new Promise((resolve, reject) => {
    server.once('error', (error) => (isSystemError(error, 'EADDRINUSE') ? resolve(false) : reject(error)))
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)))
  })
}

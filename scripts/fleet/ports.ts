import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type ListenOptions, type Server } from 'node:net'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'

/** Below the range that the kernel gives to outgoing connections, so that a stopped master's ports stay free for it. */
const RANGE = [10_000, 32_000] as const

/** A request port on loopback that is free, as is the bus port below it. No other call gives it while this process lives. */
export async function freePortPair(): Promise<number> {
  for (;;) {
    const port = 2 * randomInt(RANGE[0] / 2, RANGE[1] / 2)
    if ((await reserve(port)) && (await isFree(port)) && (await isFree(port - 1))) return port
  }
}

/** A name among Linux's abstract sockets has one holder, and is freed when that ends. */
async function reserve(port: number): Promise<boolean> {
  return (await listenUnlessInUse({ path: `\0brine-port-${port}` }))?.unref() !== undefined
}

async function isFree(port: number): Promise<boolean> {
  const server = await listenUnlessInUse({ port, host: '127.0.0.1' })
  if (server !== undefined) await once(server.close(), 'close')
  return server !== undefined
}

async function listenUnlessInUse(where: ListenOptions): Promise<Server | undefined> {
  const server = createServer().listen(where)
  try {
    await once(server, 'listening')
    return server
  } catch (error) {
    if (isSystemError(error, 'EADDRINUSE')) return undefined
    throw error
  }
}

// The floor under sending a file: plain TCP, SHA-256 and a synced write, with a process for each receiver.
import { once } from 'node:events'
import { createReadStream } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { Child } from '../measure/child.ts'
import { millisecondsOf } from '../measure/statistics.ts'

export async function bareTransferMs(source: string, digest: string, copies: readonly string[]): Promise<number> {
  const server = createServer((socket) => createReadStream(source, { highWaterMark: 2 ** 19 }).pipe(socket))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  const receivers = copies.map((path) => ({ path, child: new Child(new URL('receiver.ts', import.meta.url)) }))
  try {
    await Promise.all(receivers.map(({ child }) => child.ask({})))
    return await millisecondsOf(async () => {
      const digests = await Promise.all(receivers.map(({ child, path }) => child.ask({ port, path })))
      if (digests.some((each) => each !== digest)) throw new Error('a plain copy differs')
    })
  } finally {
    await Promise.all(receivers.map(({ child }) => child.kill()))
    server.close()
  }
}

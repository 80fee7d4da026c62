import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { XPublisher } from 'zeromq'
import { messageOf } from '../../../../shared/base/errors/brine-error.ts'
import { unpack } from '../../../../shared/protocol/frames.ts'
import { MAX_HANDSHAKE_BYTES } from '../../../../shared/protocol/limits.ts'
import { bind, socketOptions } from '../../listen.ts'
import type { BusSetup, FromBusThread, ToBusThread } from '../bus.ts'

async function serveBus({ host, port, backlog, welcome }: BusSetup, master: MessagePort): Promise<void> {
  const tell = (message: FromBusThread): void => master.postMessage(message)
  const socket = new XPublisher({ ...socketOptions(backlog), maxMessageSize: MAX_HANDSHAKE_BYTES })
  socket.welcomeMessage = welcome
  try {
    await bind(socket, host, port, 'publish_port')
  } catch (error) {
    socket.close()
    return tell({ failure: messageOf(error) })
  }
  tell({})
  master.on('message', (batch: ToBusThread) => {
    if (batch === null) return socket.close()
    for (const frames of unpack(Buffer.from(batch)) as Buffer[][]) void socket.send(frames)
  })
  for await (const [notice] of socket) if (notice !== undefined) tell(new Uint8Array(notice))
  master.close()
}

if (parentPort !== null) void serveBus(workerData as BusSetup, parentPort)

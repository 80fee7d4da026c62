import { parentPort, workerData } from 'node:worker_threads'
import { XPublisher } from 'zeromq'
import { unpack } from '../../../../shared/protocol/frames.ts'
import { MAX_HANDSHAKE_BYTES } from '../../../../shared/protocol/limits.ts'
import { notifyParent, serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { bind, socketOptions } from '../../listen.ts'
import type { BusSetup, SubscriptionNotice, ToBusThread } from '../bus.ts'

const { host, port, backlog, welcome } = workerData as BusSetup
const socket = new XPublisher({ ...socketOptions(backlog), maxMessageSize: MAX_HANDSHAKE_BYTES })
socket.welcomeMessage = welcome

async function reportSubscriptions(): Promise<void> {
  for await (const [notice] of socket)
    if (notice !== undefined) notifyParent<SubscriptionNotice>(new Uint8Array(notice))
}

serveParent(async (request: ToBusThread) => {
  if (request === 'bind') {
    await bind(socket, host, port, 'publish_port')
    void reportSubscriptions()
  } else if (request === 'close') {
    socket.close()
    // With nothing left to wait for, the thread ends.
    parentPort?.close()
  } else {
    for (const frames of unpack(Buffer.from(request)) as Buffer[][]) void socket.send(frames)
  }
})

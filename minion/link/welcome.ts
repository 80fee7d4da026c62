import { Subscriber } from 'zeromq'
import { WELCOME_PREFIX } from '../../shared/protocol/messages.ts'
import { KEY_BYTES } from '../../shared/system/crypto/keys.ts'
import type { Endpoints } from './address.ts'
import { LinkError } from './link-error.ts'
import { watchSocket } from './watch-socket.ts'

/** The public key that the bus announces. Nothing vouches for it: the caller pins it or checks its fingerprint. */
export async function announcedKey(endpoints: Endpoints, timeoutMs: number): Promise<Uint8Array> {
  const socket = new Subscriber({
    ipv6: endpoints.ipv6,
    reconnectInterval: -1,
    linger: 0,
    receiveTimeout: Math.ceil(timeoutMs),
    maxMessageSize: 1024,
  })
  const close = (): void => socket.close()
  watchSocket(socket, close).catch(close)
  socket.subscribe(WELCOME_PREFIX)
  socket.connect(endpoints.bus)
  const [welcome] = await socket.receive().catch(() => [])
  close()
  const key = Buffer.from(welcome?.toString('latin1', WELCOME_PREFIX.length) ?? '', 'hex')
  if (key.length === KEY_BYTES) return key
  throw new LinkError(
    'closed',
    `the master's bus at ${endpoints.bus} cannot be reached. Is brine-master running there?`,
  )
}

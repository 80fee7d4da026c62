import { Router } from 'zeromq'
import { isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import { MAX_REQUEST_BYTES } from '../../../shared/protocol/limits.ts'
import type { Nudge, Reply } from '../../../shared/protocol/messages.ts'
import { type KeyPair, z85 } from '../../../shared/system/crypto/keys.ts'
import type { MasterOptions } from '../../core/config.ts'
import { bind, socketOptions } from '../listen.ts'

/** The encrypted socket that minions make requests on. A routing id says where to reply, and never who is asking. */
export class RequestSocket {
  readonly #socket: Router

  constructor(
    keys: KeyPair,
    private readonly options: MasterOptions,
  ) {
    this.#socket = new Router({
      ...socketOptions(options.zmq_backlog),
      curveServer: true,
      curveSecretKey: z85(keys.secretKey),
      mandatory: true,
      handover: false,
      // CURVE adds 33 bytes to a frame.
      maxMessageSize: MAX_REQUEST_BYTES + 64,
    })
  }

  bind(): Promise<void> {
    return bind(this.#socket, this.options.interface, this.options.ret_port, 'ret_port')
  }

  async serve(onRequest: (routingId: string, frames: Buffer[]) => void): Promise<void> {
    for await (const [routingId, ...frames] of this.#socket)
      if (routingId !== undefined) onRequest(routingId.toString('latin1'), frames)
  }

  /** False if the peer has gone, or has stopped reading. */
  async send(routingId: string, message: Reply | Nudge): Promise<boolean> {
    if (this.#socket.closed) return false
    try {
      await this.#socket.send([Buffer.from(routingId, 'latin1'), pack(message)])
      return true
    } catch (error) {
      if (isSystemError(error, 'EHOSTUNREACH', 'EAGAIN')) return false
      throw error
    }
  }

  close(): void {
    this.#socket.close()
  }
}

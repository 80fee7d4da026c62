import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Answer, Body, RequestType } from '../../shared/protocol/messages.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Channel, RequestOptions } from '../link/channel.ts'
import type { Link } from '../link/link.ts'
import type { FromDaemon, ToDaemon } from './job-messages.ts'

type Response = Extract<FromDaemon, { id: number }>

/** A job's way to the master: the daemon's link while that daemon lives, and one of its own from then on. */
export class BorrowedLink implements Channel {
  /** Each is called with undefined if the daemon goes away first. */
  readonly #waiting = new Map<number, (response?: Response) => void>()
  #lastId = 0
  #own: Promise<Link> | undefined

  constructor(
    private readonly config: MinionConfig,
    private readonly log: Logger,
  ) {
    process.on('message', (message: FromDaemon) => {
      if ('id' in message) this.#waiting.get(message.id)?.(message)
    })
    process.once('disconnect', () => {
      for (const settle of this.#waiting.values()) settle()
    })
  }

  async request<T extends RequestType>(type: T, body: Body<T>, options: RequestOptions = {}): Promise<Answer<T>> {
    const id = ++this.#lastId
    const response = await new Promise<Response | undefined>((settle) => {
      this.#waiting.set(id, settle)
      void tellDaemon({ kind: 'request', id, type, body, persist: options.persist }).then(
        (told) => told || settle(undefined),
      )
    })
    this.#waiting.delete(id)
    if (response?.kind === 'answer') return response.body as Answer<T>
    if (response?.kind === 'refusal') throw new BrineError(response.code, response.message)
    this.#own ??= this.#openOwn()
    return (await this.#own).request(type, body, options)
  }

  async close(): Promise<void> {
    await (await this.#own)?.close()
  }

  async #openOwn(): Promise<Link> {
    const { clientLink } = await import('../link/link.ts')
    return (await clientLink(this.config, this.log)).start()
  }
}

/** False if the daemon has gone. */
export function tellDaemon(message: ToDaemon): Promise<boolean> {
  return new Promise((resolve) => process.send?.(message, undefined, {}, (error) => resolve(error === null)))
}

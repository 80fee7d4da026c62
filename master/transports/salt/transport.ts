import { MAX_PAYLOAD_BYTES } from '../../../shared/protocol/limits.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { saltCommands } from './commands.ts'
import { Dispatcher, type SaltLaneStats } from './dispatcher.ts'
import type { SaltOptions } from './options.ts'
import { Publisher } from './publisher.ts'
import { RsaThread } from './rsa-thread.ts'
import type { SaltServices } from './services.ts'
import { Sessions } from './sessions.ts'
import { SignIn } from './sign-in.ts'
import { Listener } from './wire/zmtp.ts'

const MAX_SUBSCRIPTION_BYTES = 256
/** With this many sign-ins waiting, the master prompts hardly any more. They take well under the 5 s that a minion waits. */
const CONGESTED_SIGN_INS = 100

/** Serves stock Salt minions on Salt's two ports. */
export class SaltTransport {
  readonly minions: Pick<Publisher, 'deliver' | 'ask' | 'isConnected' | 'keyChanged'>
  readonly #dispatcher: Dispatcher
  readonly #requests: Listener
  readonly #publications: Listener
  readonly #threads: readonly { close(): Promise<void> }[]

  constructor(
    services: SaltServices,
    private readonly options: SaltOptions,
    log: Logger,
  ) {
    const sessions = new Sessions(services.keys, options)
    // Sign-ins, pillar and publications each have threads of their own, so that a storm of one delays neither other.
    const signIn = new SignIn(services.keys, sessions, options)
    const pillarRsa = new RsaThread(options.keys.privateKey)
    const publishRsa = new RsaThread(options.keys.privateKey)
    const publisher = new Publisher({
      sessions,
      presence: services.presence,
      rsa: publishRsa,
      signing: options.publishSigning,
      log,
      congested: () => this.stats().signIn.waiting > CONGESTED_SIGN_INS,
    })
    const commands = saltCommands(services, publisher, options.stateOptions)
    this.minions = publisher
    this.#threads = [signIn, pillarRsa, publishRsa]
    this.#dispatcher = new Dispatcher({ sessions, signIn, publisher, commands, rsa: pillarRsa, options, log })
    this.#requests = new Listener({
      type: 'router',
      maxMessageBytes: MAX_PAYLOAD_BYTES,
      log,
      accept: (peer) => this.#dispatcher.accept(peer),
    })
    this.#publications = new Listener({
      type: 'pub',
      maxMessageBytes: MAX_SUBSCRIPTION_BYTES,
      log,
      accept: (peer) => publisher.accept(peer),
    })
  }

  async bind(): Promise<void> {
    const { host, retPort, publishPort, backlog } = this.options
    try {
      await this.#requests.bind(host, retPort, backlog, 'salt_ret_port')
      await this.#publications.bind(host, publishPort, backlog, 'salt_publish_port')
    } catch (error) {
      await this.close()
      throw error
    }
  }

  stats(): SaltLaneStats {
    return this.#dispatcher.stats()
  }

  async close(): Promise<void> {
    await Promise.all([this.#publications.close(), this.#requests.close()])
    await Promise.all(this.#threads.map((thread) => thread.close()))
  }
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { MAX_PAYLOAD_BYTES } from '../../../shared/protocol/limits.ts'
import { createLogger, type Logger, writeEntry } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { Store } from '../../core/store.ts'
import type { LaneStats } from '../lane.ts'
import type { MinionServices } from '../services.ts'
import { saltCommands } from './commands.ts'
import { Deliveries } from './deliveries.ts'
import { Dispatcher } from './dispatcher.ts'
import { loadSaltKeys } from './master-keys.ts'
import { Publisher } from './publisher.ts'
import { ServedSecrets } from './served-secrets.ts'
import { Sessions } from './sessions.ts'
import { SignIn } from './sign-in.ts'
import { Threads } from './threads.ts'
import { Trees } from './trees.ts'
import { type Descriptors, Listener } from './wire/zmtp.ts'

const MAX_SUBSCRIPTION_BYTES = 256
const LOG_LIMIT = { lines: 30, everyMs: 60_000 }

export interface SaltSetup {
  readonly store: Store
  readonly ring: KeyRing
  readonly options: MasterOptions
  /** What the master's files set. Minions get those that govern a state run. */
  readonly settings: Dict
  readonly log: Logger
}

export type SaltTransport = Awaited<ReturnType<typeof openSaltTransport>>

/** The half of the transport that the core calls is `publisher`. `serverFor` builds the half that calls the core. */
export async function openSaltTransport({ store, ring, options, settings, log: fullLog }: SaltSetup) {
  const log = limited(fullLog)
  const keys = await loadSaltKeys(store, options)
  const threads = new Threads(keys.privateKey, options.secret_keys)
  const sessions = new Sessions(ring, keys.privateKey, options.publish_session * 1000)
  const signing = options.sign_pub_messages ? options.publish_signing_algorithm : undefined
  const publisher = new Publisher({ sessions, threads, signing, log })

  function serverFor(services: MinionServices, descriptors: Descriptors): SaltServer {
    const secretKeys = options.secret_keys
    const deliveries = new Deliveries({ ...services, publisher, checkMs: options.gather_job_timeout * 1000, log })
    const secrets = new ServedSecrets({ ...services, store, ring, thread: threads.pillar, secretKeys, log })
    const trees = new Trees(services.files, deliveries)
    const commands = saltCommands({ ...services, store, publisher, deliveries, secrets, trees, threads, settings, log })
    const signIn = new SignIn({ ring, sessions, threads, keys, publishPort: options.salt_publish_port })
    const dispatcher = new Dispatcher({ sessions, signIn, publisher, commands, thread: threads.bulk, options, log })
    return new SaltServer({ dispatcher, publisher, deliveries, threads, descriptors, options, log })
  }

  return { publisher, serverFor }
}

interface ServerSetup extends Pick<SaltSetup, 'options' | 'log'> {
  readonly dispatcher: Dispatcher
  readonly publisher: Publisher
  readonly deliveries: Deliveries
  readonly threads: Threads
  readonly descriptors: Descriptors
}

/** Listens on Salt's two ports. */
export class SaltServer {
  readonly #requests: Listener
  readonly #publications: Listener

  constructor(private readonly setup: ServerSetup) {
    const { dispatcher, publisher, descriptors, log } = setup
    this.#requests = new Listener({
      type: 'router',
      maxMessageBytes: MAX_PAYLOAD_BYTES,
      descriptors,
      log,
      accept: (peer) => dispatcher.accept(peer),
    })
    this.#publications = new Listener({
      type: 'pub',
      maxMessageBytes: MAX_SUBSCRIPTION_BYTES,
      descriptors,
      log,
      accept: (peer) => publisher.accept(peer),
    })
  }

  async bind(): Promise<void> {
    const { options, log } = this.setup
    const { interface: host, salt_publish_port, salt_ret_port, zmq_backlog } = options
    if (new Set([options.publish_port, options.ret_port, salt_publish_port, salt_ret_port]).size < 4)
      throw new BrineError(
        'invalid',
        "'publish_port', 'ret_port', 'salt_publish_port' and 'salt_ret_port' must all differ. The first two are for Brine's own minions",
      )
    await this.#requests.bind(host, salt_ret_port, zmq_backlog, 'salt_ret_port')
    await this.#publications.bind(host, salt_publish_port, zmq_backlog, 'salt_publish_port')
    log.info(`serving Salt minions on ports ${salt_publish_port} and ${salt_ret_port}`)
  }

  stats(): { readonly signIns: number; readonly lanes: Readonly<Record<string, LaneStats>> } {
    return this.setup.dispatcher.stats()
  }

  async close(): Promise<void> {
    this.setup.deliveries.close()
    await Promise.all([this.#publications.close(), this.#requests.close()])
    await this.setup.threads.close()
  }
}

/** Anyone who reaches the ports can cause a refusal. So each is logged once a minute, and only so many in all. */
function limited(log: Logger): Logger {
  const logged = new Set<string>()
  let omitted = 0
  function endPeriod(): void {
    if (omitted > 0) log.warning(`left out ${omitted} more messages about Salt minions in the last minute`)
    logged.clear()
    omitted = 0
  }
  return createLogger(log.level, (...entry) => {
    const [level, message] = entry
    if (level === 'warning' || level === 'error') {
      if (logged.has(message) || logged.size >= LOG_LIMIT.lines) {
        omitted++
        return
      }
      if (logged.size === 0) setTimeout(endPeriod, LOG_LIMIT.everyMs).unref()
      logged.add(message)
    }
    writeEntry(log, entry)
  })
}

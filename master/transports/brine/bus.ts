import { randomInt } from 'node:crypto'
import { pack } from '../../../shared/protocol/frames.ts'
import { WELCOME_PREFIX } from '../../../shared/protocol/messages.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import type { MasterOptions } from '../../core/config.ts'

export interface BusSetup {
  readonly host: string
  readonly port: number
  readonly backlog: number
  readonly welcome: string
}

/** Bytes are a packed list of `[topic, sealed]`. */
export type ToBusThread = 'bind' | Uint8Array | 'close'

/** As ZeroMQ gives it: a byte, 1 for "subscribed", and a topic. */
export type SubscriptionNotice = Uint8Array

const TOPIC_BYTES = 4
const TOPICS = 256 ** TOPIC_BYTES
/** Small enough that a job is on its way to the first minions while it is being sealed for the rest. */
const MAX_BATCH = 250

/**
 * The publish bus. Anyone may subscribe, so all that goes out is sealed, under a topic that names nobody.
 *
 * For every subscriber that leaves, ZeroMQ walks its whole trie of subscriptions on the thread that owns the socket.
 * Thousands leaving at once take seconds, so that thread is not the one that answers requests.
 */
export class Bus {
  #thread: WorkerThread<ToBusThread, void, SubscriptionNotice> | undefined
  #unsent: [Uint8Array, Uint8Array][] = []
  /** Starts anywhere, so that a subscriber left over from the master's last run is not sent another's messages. */
  #lastTopic = randomInt(TOPICS)

  constructor(
    private readonly publicKey: Uint8Array,
    private readonly options: MasterOptions,
  ) {}

  /** `onChange` hears when a topic gains its first subscriber, and when it loses its last. */
  async bind(onChange: (topic: Buffer, subscribed: boolean) => void): Promise<void> {
    const { interface: host, publish_port: port, zmq_backlog: backlog } = this.options
    const data: BusSetup = {
      host,
      port,
      backlog,
      welcome: WELCOME_PREFIX + Buffer.from(this.publicKey).toString('hex'),
    }
    const thread = new WorkerThread<ToBusThread, void, SubscriptionNotice>('bus-thread', {
      data,
      onNotice: (notice) => onChange(Buffer.from(notice.subarray(1)), notice[0] === 1),
    })
    this.#thread = thread
    await thread.ask('bind').catch(async (error: unknown) => {
      await this.close()
      throw error
    })
    // A bus that fails is beyond repair here; the unhandled rejection ends the process.
    void thread.ended.then((error) => {
      if (this.#thread !== undefined) throw error
    })
  }

  /** Topics are short and consecutive, so that each adds only one node to the trie. */
  newTopic(): Buffer {
    this.#lastTopic = (this.#lastTopic + 1) % TOPICS
    const topic = Buffer.alloc(TOPIC_BYTES)
    topic.writeUIntBE(this.#lastTopic, 0, TOPIC_BYTES)
    return topic
  }

  /** Nothing says whether it arrived. */
  publish(topic: Uint8Array, sealed: Uint8Array): void {
    const unsent = this.#unsent.push([topic, sealed])
    if (unsent === 1) queueMicrotask(() => this.#flush())
    else if (unsent === MAX_BATCH) this.#flush()
  }

  /** The thread is left to end by itself, because ZeroMQ must not be stopped in the middle of a call. */
  async close(): Promise<void> {
    const thread = this.#thread
    this.#thread = undefined
    thread?.tell('close')
    await thread?.ended
  }

  #flush(): void {
    const batch = this.#unsent.splice(0)
    if (batch.length > 0) this.#thread?.tell(new Uint8Array(pack(batch)))
  }
}

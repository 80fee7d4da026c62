import { randomInt } from 'node:crypto'
import { on, once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import { WELCOME_PREFIX } from '../../../shared/protocol/messages.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import type { MasterOptions } from '../../core/config.ts'

export interface BusSetup {
  readonly host: string
  readonly port: number
  readonly backlog: number
  readonly welcome: string
}

/** A packed list of `[topic, sealed]`, or null to close. */
export type ToBusThread = Uint8Array | null

/** First whether the port could be bound, and from then on ZeroMQ's notices: a byte, 1 for "subscribed", and a topic. */
export type FromBusThread = { readonly failure?: string } | Uint8Array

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
  #thread: Worker | undefined
  #notices: AsyncIterable<FromBusThread[]> | undefined
  #unsent: [Uint8Array, Uint8Array][] = []
  /** Starts anywhere, so that a subscriber left over from the master's last run is not sent another's messages. */
  #lastTopic = randomInt(TOPICS)

  constructor(
    private readonly publicKey: Uint8Array,
    private readonly options: MasterOptions,
  ) {}

  async bind(): Promise<void> {
    const { interface: host, publish_port: port, zmq_backlog: backlog } = this.options
    const workerData: BusSetup = {
      host,
      port,
      backlog,
      welcome: WELCOME_PREFIX + Buffer.from(this.publicKey).toString('hex'),
    }
    const thread = new Worker(entryPoint('bus-thread'), { workerData, resourceLimits: { maxYoungGenerationSizeMb: 4 } })
    const messages = on(thread, 'message', { close: ['exit'] })
    const [{ failure }] = (await messages.next()).value
    if (failure !== undefined) throw new BrineError('failed', failure)
    this.#thread = thread
    this.#notices = messages
  }

  /** Topics are short and consecutive, so that each adds only one node to the trie. */
  newTopic(): Buffer {
    this.#lastTopic = (this.#lastTopic + 1) % TOPICS
    const topic = Buffer.alloc(TOPIC_BYTES)
    topic.writeUIntBE(this.#lastTopic, 0, TOPIC_BYTES)
    return topic
  }

  /** Tells when a topic gains its first subscriber, and when it loses its last. */
  async serve(onChange: (topic: Buffer, subscribed: boolean) => void): Promise<void> {
    for await (const [notice] of this.#notices ?? []) {
      if (notice instanceof Uint8Array) onChange(Buffer.from(notice.subarray(1)), notice[0] === 1)
    }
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
    thread?.postMessage(null satisfies ToBusThread)
    if (thread !== undefined) await once(thread, 'exit')
  }

  #flush(): void {
    const batch = this.#unsent.splice(0)
    if (batch.length > 0) this.#thread?.postMessage(new Uint8Array(pack(batch)) satisfies ToBusThread)
  }
}

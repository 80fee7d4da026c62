import type { KeyObject } from 'node:crypto'
import { Worker } from 'node:worker_threads'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import type { EncryptionAlgorithm, SigningAlgorithm } from './wire/rsa.ts'

export interface Admission {
  readonly minionKey: string
  readonly encryption: EncryptionAlgorithm
  readonly signing: SigningAlgorithm
  readonly publishKey: string
  readonly sessionKey: string
  /** The minion's challenge, encrypted to the master. */
  readonly token: Uint8Array | undefined
  /** The reply's fields that need no RSA, packed. */
  readonly fields: Uint8Array
}

export type RsaTask =
  | { readonly type: 'sign'; readonly data: Uint8Array; readonly algorithm: SigningAlgorithm }
  | ({ readonly type: 'admit' } & Admission)

export type RsaOutcome = Uint8Array | { readonly failure: string }

/**
 * Uses the master's private key off the main thread, in the order asked. Node's asynchronous crypto has neither raw
 * RSA nor OAEP with SHA-224, and thousands of signatures in its pool would hold up the master's reading of files.
 */
export class RsaThread {
  readonly #waiting: ((outcome: RsaOutcome) => void)[] = []
  #worker: Worker | undefined
  #closed = false

  constructor(private readonly privateKey: KeyObject) {}

  get backlog(): number {
    return this.#waiting.length
  }

  sign(data: Uint8Array, algorithm: SigningAlgorithm): Promise<Uint8Array> {
    // Sending a view to a thread would copy the whole buffer behind it.
    return this.#run({ type: 'sign', data: new Uint8Array(data), algorithm })
  }

  /** The whole reply to the sign-in of an accepted minion, packed. */
  admit(admission: Admission): Promise<Uint8Array> {
    return this.#run({ type: 'admit', ...admission, fields: new Uint8Array(admission.fields) })
  }

  async close(): Promise<void> {
    this.#closed = true
    await this.#worker?.terminate()
  }

  async #run(task: RsaTask): Promise<Uint8Array> {
    if (this.#closed) throw new BrineError('unavailable', 'the master is stopping')
    const outcome = await new Promise<RsaOutcome>((resolve) => {
      this.#worker ??= this.#start()
      this.#worker.postMessage(task)
      this.#waiting.push(resolve)
    })
    if (outcome instanceof Uint8Array) return outcome
    throw new BrineError('failed', outcome.failure)
  }

  #start(): Worker {
    let failure = 'the master is stopping'
    const options = { workerData: this.privateKey, resourceLimits: { maxYoungGenerationSizeMb: 4 } }
    return new Worker(entryPoint('salt-rsa-thread'), options)
      .on('message', (outcome: RsaOutcome) => this.#waiting.shift()?.(outcome))
      .on('error', (error) => {
        failure = `the RSA thread failed: ${error.message}`
      })
      .on('exit', () => {
        this.#worker = undefined
        for (const resolve of this.#waiting.splice(0)) resolve({ failure })
      })
  }
}

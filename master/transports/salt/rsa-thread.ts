import type { KeyObject } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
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

/**
 * Uses the master's private key off the main thread, in the order asked. Node's asynchronous crypto has neither raw
 * RSA nor OAEP with SHA-224, and thousands of signatures in its pool would hold up the master's reading of files.
 */
export class RsaThread {
  #thread: WorkerThread<RsaTask, Uint8Array> | undefined
  #closed = false

  constructor(private readonly privateKey: KeyObject) {}

  get backlog(): number {
    return this.#thread?.unanswered ?? 0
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
    await this.#thread?.close()
  }

  async #run(task: RsaTask): Promise<Uint8Array> {
    if (this.#closed) throw new BrineError('unavailable', 'the master is stopping')
    if (!this.#thread?.isRunning) this.#thread = new WorkerThread('salt-rsa-thread', { data: this.privateKey })
    return this.#thread.ask(task)
  }
}

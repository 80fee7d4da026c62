import { parentPort, Worker } from 'node:worker_threads'
import type { MaybePromise } from '../../base/async/maybe-promise.ts'
import { BrineError, describeError, type ErrorCode, isSystemError, messageOf } from '../../base/errors/brine-error.ts'
import { entryPoint } from './entry-point.ts'

export interface ThreadOptions<Notice> {
  /** The thread's `workerData`. */
  readonly data?: unknown
  /** The cap on its heap. */
  readonly heapMb?: number
  /** V8 would let the young generation of each thread grow to 48 MB, nearly all of it garbage. */
  readonly youngGenerationMb?: number
  /** Gets what the thread passes to `notifyParent`. */
  onNotice?(notice: Notice): void
}

/** A request without an id gets no reply. */
interface ToThread<Request> {
  readonly id?: number
  readonly request: Request
}

type FromThread<Reply, Notice> =
  | { readonly id: number; readonly reply: Reply }
  | { readonly id: number; readonly code: ErrorCode; readonly message: string }
  | { readonly notice: Notice }

/** A thread that runs a `bin/` entry, which answers through `serveParent`. */
export class WorkerThread<Request, Reply, Notice = never> {
  /** Resolves once the thread is gone, with the reason. Unanswered requests are rejected with the same. */
  readonly ended: Promise<BrineError>
  readonly #worker: Worker
  readonly #waiting = new Map<number, { resolve(reply: Reply): void; reject(error: BrineError): void }>()
  #lastId = 0
  #ending: BrineError | undefined

  constructor(entry: string, { data, heapMb, youngGenerationMb = 4, onNotice }: ThreadOptions<Notice> = {}) {
    this.#worker = new Worker(entryPoint(entry), {
      workerData: data,
      resourceLimits: { maxOldGenerationSizeMb: heapMb, maxYoungGenerationSizeMb: youngGenerationMb },
      // Node misses that a socket closed a command's pipe, and would close that number again, whoever has it by then.
      trackUnmanagedFds: false,
    })
    this.#worker.on('message', (message: FromThread<Reply, Notice>) => {
      if ('notice' in message) return onNotice?.(message.notice)
      const waiter = this.#waiting.get(message.id)
      this.#waiting.delete(message.id)
      if ('reply' in message) waiter?.resolve(message.reply)
      else waiter?.reject(new BrineError(message.code, message.message))
    })
    this.#worker.on('error', (cause) => {
      this.#ending ??= isSystemError(cause, 'ERR_WORKER_OUT_OF_MEMORY')
        ? new BrineError('limit', `its worker ran out of memory${heapMb === undefined ? '' : ` at ${heapMb} MB`}`)
        : new BrineError('failed', `its worker crashed: ${messageOf(cause)}`, { cause })
    })
    this.ended = new Promise((resolve) => {
      this.#worker.once('exit', (status) => {
        this.#ending ??= new BrineError('failed', `its worker crashed: it exited with status ${status}`)
        for (const { reject } of this.#waiting.values()) reject(this.#ending)
        this.#waiting.clear()
        resolve(this.#ending)
      })
    })
  }

  get isRunning(): boolean {
    return this.#ending === undefined
  }

  ask(request: Request): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#ending !== undefined) throw this.#ending
      const id = ++this.#lastId
      this.#worker.postMessage({ id, request } satisfies ToThread<Request>)
      this.#waiting.set(id, { resolve, reject })
    })
  }

  /** Sends a request that needs no reply. If the thread fails at it, the thread ends. */
  tell(request: Request): void {
    this.#worker.postMessage({ request } satisfies ToThread<Request>)
  }

  /** Stops the thread, whatever it is doing. */
  async close(): Promise<void> {
    this.#ending ??= new BrineError('unavailable', 'its worker was stopped')
    await this.#worker.terminate()
  }
}

/** The thread's side. A request is begun as soon as it arrives, and what `answer` throws rejects only that request. */
export function serveParent<Request, Reply>(answer: (request: Request) => MaybePromise<Reply>): void {
  parentPort?.on('message', async ({ id, request }: ToThread<Request>) => {
    try {
      const reply = await answer(request)
      if (id !== undefined) post({ id, reply })
    } catch (error) {
      if (id === undefined) throw error
      post({ id, code: error instanceof BrineError ? error.code : 'failed', message: describeError(error) })
    }
  })
}

export function notifyParent<Notice>(notice: Notice): void {
  post({ notice })
}

function post(message: FromThread<unknown, unknown>): void {
  parentPort?.postMessage(message)
}

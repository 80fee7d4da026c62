import { type ChildProcess, spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { BrineError, isSystemError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../../shared/base/errors/source-error.ts'
import { dict, integer, listOf, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { recordProgram } from '../../../shared/system/process/program-records.ts'
import { decodeLine, encodeLine, field } from './wire.ts'

/** Answers what Python asks while it works on one request. */
type Answerer = (question: string, details: Dict) => Promise<Value>

interface PendingRequest {
  readonly answer: Answerer
  resolve(value: Value): void
  reject(error: unknown): void
}

/**
 * One `python3` process. Messages are lines on descriptor 3, so that what a module prints cannot be mistaken for one.
 * Any number of requests may be open at once, and each may ask questions whose answers need further requests.
 */
export class PythonProcess {
  /** Settles once the process is gone. */
  readonly ended: Promise<void>
  readonly #child: ChildProcess
  readonly #socket: Socket
  readonly #pending = new Map<number, PendingRequest>()
  #lastId = 0
  #state: 'open' | 'retiring' | 'ended' = 'open'

  constructor(folder: string) {
    const main = createRequire(import.meta.url).resolve('#python/main.py')
    this.#child = spawn('python3', ['-B', '-u', main, folder], { stdio: ['ignore', 2, 2, 'pipe'] })
    this.ended = new Promise<BrineError>((resolve) => {
      this.#child.on('error', (error) => resolve(startFailure(error)))
      this.#child.once('exit', (status, signal) =>
        resolve(new BrineError('failed', `python3 ended unexpectedly (${signal ?? `status ${status}`})`)),
      )
    }).then((error) => this.#failPending(error))

    const socket = this.#child.stdio[3]
    if (!(socket instanceof Socket)) throw new BrineError('failed', 'cannot open a channel to python3')
    this.#socket = socket
    // A broken channel means that the process is ending, and its exit says more than the channel's error does.
    createInterface({ input: socket })
      .on('line', (line) => this.#receive(line))
      .on('error', () => {})
    socket.on('error', () => {}).unref()
  }

  get usable(): boolean {
    return this.#state === 'open'
  }

  request(operation: string, details: Dict, answer: Answerer): Promise<Value> {
    const id = ++this.#lastId
    const forget = recordProgram(this.#child.pid)
    return new Promise<Value>((resolve, reject) => {
      this.#send({ request: id, operation, details })
      this.#pending.set(id, { answer, resolve, reject })
      this.#child.ref()
    }).finally(forget)
  }

  /** Ends the process once its open requests are answered. */
  retire(): void {
    if (this.#state === 'open') this.#state = 'retiring'
    this.#whenIdle()
  }

  kill(): Promise<void> {
    this.#child.ref()
    if (this.#child.pid !== undefined) this.#child.kill('SIGKILL')
    return this.ended
  }

  #whenIdle(): void {
    if (this.#pending.size > 0) return
    this.#child.unref()
    if (this.#state === 'retiring') this.#socket.end()
  }

  #send(fields: Readonly<Record<string, Value>>): void {
    this.#socket.write(encodeLine(Dict.of(fields)))
  }

  #receive(line: string): void {
    try {
      const message = readAs(dict, decodeLine(line), 'a message')
      const id = field(message, 'request', integer)
      if (message.has('question')) void this.#answer(message, field(message, 'number', integer), this.#pending.get(id))
      else this.#settle(id, message)
    } catch {
      this.#failPending(new BrineError('failed', 'python3 sent a malformed message'))
      void this.kill()
    }
  }

  #settle(id: number, reply: Dict): void {
    const error = reply.get('error')
    if (error instanceof Dict) this.#pending.get(id)?.reject(toError(error))
    else this.#pending.get(id)?.resolve(reply.get('value') ?? null)
    this.#pending.delete(id)
    this.#whenIdle()
  }

  async #answer(message: Dict, number: number, asker: PendingRequest | undefined): Promise<void> {
    try {
      if (asker === undefined) throw new BrineError('failed', 'the call that started this thread has returned')
      const value = await asker.answer(field(message, 'question', text), field(message, 'details', dict))
      this.#send({ answer: number, value })
    } catch (error) {
      const code = error instanceof BrineError ? error.code : 'failed'
      this.#send({ answer: number, error: Dict.of({ code, message: messageOf(error) }) })
    }
  }

  #failPending(error: BrineError): void {
    this.#state = 'ended'
    this.#socket.destroy()
    for (const request of this.#pending.values()) request.reject(error)
    this.#pending.clear()
  }
}

function startFailure(error: Error): BrineError {
  return isSystemError(error, 'ENOENT')
    ? new BrineError('unavailable', 'this tree has Python code, which needs python3, and there is none on the PATH')
    : new BrineError('failed', `cannot run python3: ${error.message}`)
}

function toError(error: Dict): BrineError {
  const message = field(error, 'message', text)
  const [location, ...chain] = field(error, 'frames', listOf(dict)).map(
    (frame): SourceLocation => ({
      file: field(frame, 'file', text),
      line: field(frame, 'line', integer),
      excerpt: field(frame, 'excerpt', text) || undefined,
    }),
  )
  return location === undefined
    ? new BrineError('failed', message)
    : new SourceError('failed', message, location, chain)
}

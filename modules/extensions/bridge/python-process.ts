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

/** What main.py exits with under an interpreter that has no Salt. */
const NO_SALT_STATUS = 78

/** The processes of one interpreter. One starts with the first request, and another after a crash or a reload. */
export class PythonProcesses {
  readonly #processes = new Set<PythonProcess>()

  constructor(
    private readonly folder: () => string,
    /** Undefined for the `python3` on the PATH. */
    readonly saltPython: string | undefined,
  ) {}

  request(operation: string, details: Dict, answer: Answerer): Promise<Value> {
    return this.#current().request(operation, details, answer)
  }

  retire(): void {
    for (const process of this.#processes) process.retire()
  }

  async kill(): Promise<void> {
    await Promise.all(Array.from(this.#processes, (process) => process.kill()))
  }

  #current(): PythonProcess {
    const running = [...this.#processes].find((process) => process.usable)
    if (running !== undefined) return running
    const started = new PythonProcess(this.folder(), this.saltPython)
    this.#processes.add(started)
    void started.ended.then(() => this.#processes.delete(started))
    return started
  }
}

/**
 * One Python process. Messages are lines on descriptor 3, so that what a module prints cannot be mistaken for one.
 * Any number of requests may be open at once, and each may ask questions whose answers need further requests.
 */
class PythonProcess {
  /** Settles once the process is gone. */
  readonly ended: Promise<void>
  readonly #child: ChildProcess
  readonly #socket: Socket
  readonly #pending = new Map<number, PendingRequest>()
  #lastId = 0
  #state: 'open' | 'retiring' | 'ended' = 'open'

  constructor(folder: string, saltPython: string | undefined) {
    const main = createRequire(import.meta.url).resolve('#python/main.py')
    const args = ['-B', '-u', main, folder, ...(saltPython === undefined ? [] : ['--salt'])]
    this.#child = spawn(saltPython ?? 'python3', args, { stdio: ['ignore', 2, 2, 'pipe'] })
    this.ended = new Promise<BrineError>((resolve) => {
      this.#child.on('error', (error) => resolve(startFailure(error, saltPython)))
      this.#child.once('exit', (status, signal) => resolve(exitFailure(status, signal, saltPython)))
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

function exitFailure(status: number | null, signal: string | null, saltPython: string | undefined): BrineError {
  if (saltPython !== undefined && status === NO_SALT_STATUS)
    return new BrineError('unavailable', `salt_python names ${saltPython}, and Salt is not installed for that Python`)
  return new BrineError('failed', `${saltPython ?? 'python3'} ended unexpectedly (${signal ?? `status ${status}`})`)
}

function startFailure(error: Error, saltPython: string | undefined): BrineError {
  if (saltPython !== undefined)
    return new BrineError('unavailable', `salt_python names ${saltPython}, which cannot be run: ${error.message}`)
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

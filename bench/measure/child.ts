import { type ChildProcess, fork, type Serializable } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

const TYPESCRIPT_LOADER = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href

/** A script in a process of its own, which answers each message with one. */
export class Child {
  readonly process: ChildProcess
  readonly #exited: Promise<unknown>
  /** The process answers one question at a time. */
  #lastAnswer: Promise<unknown> = Promise.resolve()

  constructor(private readonly script: URL) {
    this.process = fork(script, { execArgv: ['--import', TYPESCRIPT_LOADER], serialization: 'advanced' })
    this.#exited = once(this.process, 'exit')
  }

  ask(message: Serializable): Promise<unknown> {
    const exchange = (): Promise<unknown> =>
      new Promise((resolve, reject) => {
        this.process.once('message', resolve).send(message, (error) => {
          if (error) reject(error)
        })
        void this.#exited.then(() => reject(new Error(`the process of ${this.script.pathname} has ended`)))
      })
    this.#lastAnswer = this.#lastAnswer.then(exchange)
    // It may be killed before anyone waits for the answer.
    this.#lastAnswer.catch(() => {})
    return this.#lastAnswer
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    this.process.kill('SIGKILL')
    await this.#exited
  }
}

import { createHash } from 'node:crypto'
import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { OperatorRequestType, Question, Response } from '../protocol/messages.ts'
import { MasterClient } from './client.ts'

/** How long a job or an event waits for a store that is away. */
const PATIENCE_MS = 300_000

export interface Attempt {
  /** The same in each attempt at one task. */
  readonly key: string
  readonly signal: AbortSignal
  /**
   * How a job is known again in a later attempt. `order` suits a fixed list of jobs, even if their arguments hold the
   * time. A runner may skip a step the second time, so its jobs go by their `contents`.
   */
  readonly matchBy: 'order' | 'contents'
}

/**
 * The master's client for a task that may be run again, after its master died. It gives each job and event a name that
 * the next attempt arrives at too, so that attempt follows the jobs that were sent, and sends only the rest.
 */
export class RepeatableClient extends MasterClient {
  readonly #counts = new Map<string, number>()

  constructor(
    paths: MasterPaths,
    private readonly attempt: Attempt,
  ) {
    super(paths)
  }

  override async ask<T extends OperatorRequestType>(type: T, body: Question<T>): Promise<Response<T>> {
    const { signal } = this.attempt
    const isRepeatable = type === 'submit' || type === 'fireEvent'
    const question = isRepeatable ? { ...body, once: this.#nameFor(type, body) } : body
    const deadline = performance.now() + PATIENCE_MS
    for (const backoff = new Backoff(200, 5000); ; await pause(backoff.next(), signal)) {
      if (signal.aborted) throw new BrineError('failed', 'another master has taken it over')
      try {
        return await super.ask(type, question)
      } catch (error) {
        const mayPass = hasCode(error, 'unavailable')
        if (!isRepeatable || !mayPass || performance.now() > deadline) throw error
      }
    }
  }

  #nameFor(type: string, body: unknown): string {
    const { key, matchBy } = this.attempt
    const kind = digest([key, type, matchBy === 'contents' && body])
    const count = (this.#counts.get(kind) ?? 0) + 1
    this.#counts.set(kind, count)
    return `${kind}-${count}`
  }
}

export function digest(data: unknown): string {
  return createHash('sha256').update(pack(data)).digest('hex').slice(0, 32)
}

import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { OperatorRequestType, Question, Response } from '../protocol/messages.ts'
import { MasterClient } from './client.ts'

/** For a task's own bookkeeping. It waits for a store that is away until `signal` aborts, so each request must be safe to repeat. */
export class PatientClient extends MasterClient {
  constructor(
    paths: MasterPaths,
    private readonly signal: AbortSignal,
  ) {
    super(paths)
  }

  override async ask<T extends OperatorRequestType>(type: T, body: Question<T>): Promise<Response<T>> {
    for (const backoff = new Backoff(200, 5000); ; await pause(backoff.next(), this.signal)) {
      this.signal.throwIfAborted()
      try {
        return await super.ask(type, body)
      } catch (error) {
        if (!hasCode(error, 'unavailable')) throw error
      }
    }
  }
}

import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { LinkError } from './link-error.ts'

const FIRST_WAIT_MS = 100
const LONGEST_WAIT_MS = 5000

interface RetryOptions {
  /** Begins the warning about each failure. */
  readonly warning: string
  readonly backoff: Backoff
  readonly log: Logger
  readonly signal: AbortSignal
}

/**
 * Repeats `attempt` until it succeeds, or gives undefined once `signal` aborts. The link deals with outages; this is for
 * a master that answers with an error, such as a full disk.
 */
export async function retryUntilDone<T>(
  attempt: () => Promise<T>,
  { warning, backoff, log, signal }: RetryOptions,
): Promise<T | undefined> {
  while (!signal.aborted) {
    try {
      return await attempt()
    } catch (error) {
      if (!signal.aborted) log.warning(`${warning}: ${messageOf(error)}`)
      await pause(backoff.next(), signal)
    }
  }
  return undefined
}

/** Repeats `attempt` for as long as the master says "busy". That answer proves it alive, so there is no limit. */
export async function unlessBusy<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const backoff = new Backoff(FIRST_WAIT_MS, LONGEST_WAIT_MS)
  for (;;) {
    try {
      return await attempt()
    } catch (error) {
      if (!(error instanceof LinkError) || error.fault !== 'busy') throw error
      await pause(error.retryMs + backoff.next(), signal)
    }
  }
}

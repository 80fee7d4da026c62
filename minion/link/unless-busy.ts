import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/bell.ts'
import { LinkError } from './link-error.ts'

const FIRST_WAIT_MS = 100
const LONGEST_WAIT_MS = 5000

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

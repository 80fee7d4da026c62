import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { EventBatch, Listening } from '../../core/events/follow-events.ts'
import type { Following } from '../../core/jobs/follow-job.ts'
import type { Outcome } from '../../core/store.ts'
import { type MasterClient, MasterGone } from './client.ts'

/** A master whose store is down says so sooner than this, so the outage began after the request did. */
const SERVED_MS = 10_000

/** Each minion's outcome, once, even if the master restarts meanwhile, or its store fails over. */
export async function* outcomesAcrossRestarts(
  jid: string,
  patienceMs: number,
  master: MasterClient,
  { unmask }: Pick<Following, 'unmask'> = {},
): AsyncGenerator<Outcome> {
  const seen = new Set<string>()
  const backoff = new Backoff(100, 2000)
  for (let lostAt = performance.now(); ; await pause(backoff.next())) {
    const askedAt = performance.now()
    try {
      for await (const page of master.stream('follow', { jid, patienceMs, unmask })) {
        for (const outcome of page) {
          if (seen.has(outcome.minion)) continue
          seen.add(outcome.minion)
          yield outcome
        }
      }
      return
    } catch (error) {
      if (!(error instanceof BrineError) || error.code !== 'unavailable') throw error
      const wasServed = error instanceof MasterGone ? error.how === 'stopped' : performance.now() - askedAt > SERVED_MS
      if (wasServed) lostAt = performance.now()
      if (performance.now() - lostAt < master.patienceMs) continue
      throw new BrineError(
        'unavailable',
        `${error.message}. The job goes on; later, run: brine-run jobs.lookup_jid ${jid}`,
      )
    }
  }
}

/** Resumes where it was after each restart. It fails only if there is no master to begin with. */
export async function* eventsAcrossRestarts(
  listening: Listening,
  master: MasterClient,
  signal?: AbortSignal,
  onLost: () => void = () => {},
): AsyncGenerator<EventBatch> {
  const backoff = new Backoff(100, 2000)
  let { after } = listening
  for (let link: 'new' | 'up' | 'lost' = 'new'; !signal?.aborted; await pause(backoff.next(), signal)) {
    try {
      for await (const batch of master.stream('events', { ...listening, after }, signal)) {
        link = 'up'
        after = batch.position
        backoff.reset()
        yield batch
      }
    } catch (error) {
      if (link === 'new' || !(error instanceof MasterGone)) throw error
      if (link === 'up') onLost()
      link = 'lost'
    }
  }
}

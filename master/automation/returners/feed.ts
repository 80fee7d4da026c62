import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import { PatientClient } from '../../control/client/patient-client.ts'
import { type Feed, type FeedState, feedStateOf, feedsOf, RETURNERS } from '../../core/events/returner-records.ts'
import type { TaskQueues } from '../../core/task-queues.ts'
import { type ActingCaller, acting, type RunnerCaller } from '../runner.ts'
import { selectionOf } from './entries.ts'
import { isPostgres } from './postgres-tables.ts'
import type { Entry, Returner } from './returner.ts'

/** A task that has ended, through a fault, is started again after this. */
const OFFER_MS = 5000
const MAX_RETRY_MS = 15_000

const MISSED =
  'events or jobs left the store before they were written (keep_events_seconds, keep_events_megabytes, keep_jobs_seconds, keep_jobs_megabytes)'

/** Each returner reads the event log in a task of its own. In a cluster one master runs it, and another if that one is lost. */
export function startReturners(caller: RunnerCaller, queues: TaskQueues): void {
  for (const feed of feedsOf(caller.config.options)) {
    const queue = queues.open(`returner-${feed.key}`, { width: 1, capacity: 1 }, (_task: null, signal) =>
      runFeed(feed, acting(caller), signal),
    )
    const offer = (): void => void queue.add('follow', null)
    offer()
    setInterval(offer, OFFER_MS)
  }
}

/** Gives a returner all that the log holds for it, in order, and waits out its faults. */
async function runFeed(feed: Feed, caller: ActingCaller, signal: AbortSignal): Promise<void> {
  const { config, log, secrets } = caller
  const master = new PatientClient(config.paths, signal)
  const place = { collection: RETURNERS, key: feed.key }
  const record = await master.ask('record', place)
  if (record === null) return
  let state = feedStateOf(record)
  const subject = `${feed.option} to ${feed.returner}`
  const { patterns, entryOf } = selectionOf(feed, config.options)
  const returner = await returnerOf(feed, caller)
  const backoff = new Backoff(250, MAX_RETRY_MS)
  let attempted = 0

  async function note(news: Pick<FeedState, 'position' | 'fault'>, losses: readonly string[] = []): Promise<void> {
    const { position, fault } = news
    if (position === state.position && fault === state.fault && losses.length === 0) return
    if (fault !== undefined && fault !== state.fault) log.error(`${subject} is held up, and will try again: ${fault}`)
    if (fault === undefined && state.fault !== undefined) log.info(`${subject} is working again`)
    for (const reason of losses) log.error(`${subject} is incomplete: ${reason}`)
    const reason = losses.at(-1)
    state = { ...state, position, fault, loss: reason === undefined ? state.loss : { at: Date.now(), reason } }
    await master.ask('putRecord', { ...place, value: pack(state) })
  }

  async function follow(): Promise<void> {
    let after = await returner.open(state)
    // A write that failed is tried again first. Any other fault has passed.
    if (after >= attempted) await note({ position: after })
    for await (const { events, missed, position } of master.stream('events', { patterns, after }, signal)) {
      if (position === after) continue
      function* entries(): Generator<Entry> {
        for (const event of events) {
          const entry = entryOf(event)
          if (entry !== undefined) yield entry
        }
      }
      attempted = position
      const refusals = await returner.write({ after, through: position, entries })
      after = position
      await note({ position }, missed > 0 ? [...refusals, MISSED] : refusals)
      backoff.reset()
    }
  }

  while (!signal.aborted) {
    try {
      await follow()
    } catch (error) {
      if (!signal.aborted) await note({ position: state.position, fault: secrets.maskText(messageOf(error)) })
    } finally {
      await returner.close()
    }
    await pause(backoff.next(), signal)
  }
}

/** Neither `pg` nor Python is loaded unless it is used. */
async function returnerOf(feed: Feed, caller: RunnerCaller): Promise<Returner> {
  const { returner } = feed
  if (isPostgres(returner)) {
    const { PostgresReturner } = await import('./postgres.ts')
    return new PostgresReturner({ ...feed, returner }, caller)
  }
  const { SaltReturner } = await import('./salt-returner.ts')
  return new SaltReturner(feed, caller)
}

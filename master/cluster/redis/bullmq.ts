import { type Job, Queue, Worker } from 'bullmq'
import { Redis } from 'ioredis'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { primaryOptions } from './client-options.ts'
import { redisKey } from './keys.ts'
import type { ClusterSettings } from './settings.ts'

const PREFIX = redisKey('bull')
/** The longest that a worker blocks while it waits for a job. */
const BLOCK_SECONDS = 2
/** A job passes to another worker about ten seconds after its own died or froze. */
const LOCKS = { lockDuration: 7000, lockRenewTime: 2000, stalledInterval: 2000 }
/** A job that has outlived this many workers may be what ends them. */
const MAX_STALLS = 5

/**
 * BullMQ counts on a connection that holds commands during an outage and sends them again, unlike Brine's others.
 * Queues and workers may share one. They leave it open, so its owner calls `disconnect`.
 */
export function connectForBullmq(settings: ClusterSettings, name: string): Redis {
  const connection = new Redis({
    ...primaryOptions(settings),
    connectionName: `brine-${name}`,
    enableOfflineQueue: true,
    autoResendUnfulfilledCommands: true,
    maxRetriesPerRequest: null,
    socketTimeout: settings.timeoutMs + BLOCK_SECONDS * 1000,
  })
  endDuplicatesWith(connection)
  // An outage is logged by the store's connections.
  return connection.setMaxListeners(0).on('error', () => {})
}

/**
 * A worker blocks on a duplicate of its connection. If it is closed during an outage, BullMQ reconnects that, and the
 * process never ends. So duplicates end for good with their original.
 */
function endDuplicatesWith(original: Redis): void {
  const duplicate = original.duplicate.bind(original)
  original.duplicate = (override) => {
    const copy = duplicate(override).on('error', () => {})
    original.once('end', () => {
      copy.connect = () => Promise.reject(new Error('Connection is closed.'))
      copy.disconnect()
    })
    return copy
  }
}

/** A job's data is JSON, and is dropped when the job ends. */
export function openQueue<T>(name: string, connection: Redis, log: Logger): Queue<Job<T>> {
  return new Queue<Job<T>>(name, {
    connection,
    prefix: PREFIX,
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    streams: { events: { maxLen: 100 } },
  }).on('error', (error) => log.debug(`the queue ${name}: ${messageOf(error)}`))
}

/** Delivery is at least once. `signal` aborts when the job may have passed to another worker. */
export function openWorker<T>(
  name: string,
  { connection, concurrency, log }: { connection: Redis; concurrency: number; log: Logger },
  handle: (job: Job<T>, signal: AbortSignal) => Promise<unknown>,
): Worker<T> {
  // BullMQ gives a signal only to a function with three parameters.
  const worker = new Worker<T>(name, (job, _token, signal) => handle(job, signal as AbortSignal), {
    ...LOCKS,
    connection,
    concurrency,
    prefix: PREFIX,
    drainDelay: BLOCK_SECONDS,
    runRetryDelay: 1000,
    maxStalledCount: MAX_STALLS,
  })
  return worker
    .on('lockRenewalFailed', (ids) => {
      for (const id of ids) worker.cancelJob(id)
    })
    .on('failed', (_job, error) => log.error(`a job of the queue ${name} was given up: ${messageOf(error)}`))
    .on('error', (error) => log.debug(`the worker of ${name}: ${messageOf(error)}`))
}

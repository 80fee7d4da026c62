import type { Redis } from 'ioredis'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { openQueue } from '../redis/bullmq.ts'
import { queueOf } from './protocol.ts'

/** Deletes the queue of a worker that has left, with any orders that were still in it. */
export async function dropQueue(redis: Redis, workerName: string): Promise<void> {
  const queue = openQueue(queueOf(workerName), redis, silentLogger)
  await queue.obliterate({ force: true }).finally(() => queue.close())
}

import { hash } from 'node:crypto'
import type { Redis } from 'ioredis'
import type { ErrorCode } from '../../../shared/base/errors/brine-error.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import type { Task } from '../../core/pillar/render-queue.ts'
import type { RenderReport } from '../../core/pillar/tasks.ts'
import { openQueue } from '../redis/bullmq.ts'
import { redisKey } from '../redis/keys.ts'
import { SealedMessages } from '../redis/seal.ts'
import type { ClusterSettings } from '../redis/settings.ts'

/** A worker names the requests that it holds this often, so that a master can tell a long render from a dead worker. */
export const WORKING_INTERVAL_MS = 500

/** A master sends requests only to a process of its own release, so these shapes need no version. */
export interface RenderRequest {
  readonly id: number
  /** Instances, not names: a request must not outlive the process that it was meant for. */
  readonly master: string
  readonly worker: string
  readonly task: Task<'pillar.render'>
  /** The digest that the worker's pillar tree must have as it starts. */
  readonly tree?: string
}

export type RenderOutcome =
  /** The paths in its readings are the master's. */
  | { readonly kind: 'done'; readonly report: RenderReport }
  /** Its thread timed out or crashed. Nothing says what it had read, but for the digest of the worker's tree. */
  | { readonly kind: 'lost'; readonly code: ErrorCode; readonly message: string; readonly tree?: string }
  | { readonly kind: 'declined' }

/** It names its master, so that it cannot be passed off as the reply to another's request of the same number. */
export type RenderReply = { readonly master: string } & (
  | { readonly working: readonly number[] }
  | { readonly id: number; readonly outcome: RenderOutcome }
)

export interface SealedRequest {
  /** In base64, since BullMQ keeps JSON. */
  readonly sealed: string
}

/** Each worker has a queue of its own, because a master must choose one whose trees agree with its own. */
export function queueOf(workerName: string): string {
  return `render-${hash('sha256', workerName).slice(0, 16)}`
}

/** Replies are published and never stored. One that goes missing counts as silence. */
export function channelOf(masterInstance: string): string {
  return redisKey('renders', masterInstance)
}

/** These go into the encryption keys, which members of other releases share, so they are fixed. */
const SEAL_PURPOSES = { requests: 'render orders', replies: 'render replies' }

export function sealsFor(settings: ClusterSettings) {
  return {
    requests: new SealedMessages<RenderRequest>(settings, SEAL_PURPOSES.requests),
    replies: new SealedMessages<RenderReply>(settings, SEAL_PURPOSES.replies),
  }
}

/** Deletes the queue of a worker that has left, with any requests that were still in it. */
export async function dropQueue(redis: Redis, workerName: string): Promise<void> {
  const queue = openQueue(queueOf(workerName), redis, silentLogger)
  await queue.obliterate({ force: true }).finally(() => queue.close())
}

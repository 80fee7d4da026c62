import { createHash } from 'node:crypto'
import type { Redis } from 'ioredis'
import { isReply } from '../redis/connection.ts'
import { FENCED } from './lua/common.ts'

type Argument = string | number | Buffer

/** Lua that Redis runs atomically. Its source is sent only to a node that does not have it yet. */
export class Script {
  readonly #sha: string

  constructor(private readonly source: string) {
    this.#sha = createHash('sha1').update(source).digest('hex')
  }

  async run(redis: Redis, args: readonly Argument[]): Promise<unknown> {
    try {
      return await redis.callBuffer('EVALSHA', [this.#sha, 0, ...args])
    } catch (error) {
      if (!isReply(error) || !error.message.startsWith('NOSCRIPT')) throw error
      return redis.callBuffer('EVAL', [this.source, 0, ...args])
    }
  }
}

export function isFenced(error: unknown): boolean {
  return isReply(error) && error.message.startsWith(FENCED)
}

const LONE_SURROGATE = /\p{Surrogate}/gu

/** Redis's parser refuses half a surrogate pair, and a name from a minion must not look like a fault of the store. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_name, each) =>
    typeof each === 'string' ? each.replace(LONE_SURROGATE, '\ufffd') : each,
  )
}

import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../../scripts/fleet/processes.ts'
import type { RedisGroup, RedisServer } from '../../scripts/fleet/redis.ts'
import type { Fault } from './victims.ts'

/** Each lasts until the Sentinels have promoted a replica, and ends with the old primary following it. */
export function redisFaults(redis: RedisGroup): Fault[] {
  const failover = (
    name: string,
    strike: (node: RedisServer) => unknown,
    undo: (node: RedisServer) => unknown,
  ): Fault => ({
    name,
    async strike(_dice, forMs) {
      const old = await redis.primary()
      await strike(old)
      await until('a failover', async () => (await redis.primary()) !== old)
      await sleep(forMs / 4)
      await undo(old)
      await redis.settled()
    },
  })
  return [
    failover(
      'Redis primary killed',
      (node) => node.kill(),
      (node) => node.start(),
    ),
    failover(
      'Redis primary frozen',
      (node) => node.freeze(),
      (node) => node.thaw(),
    ),
  ]
}

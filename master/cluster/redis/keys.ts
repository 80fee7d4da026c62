/** The layout of everything under `KEY_PREFIX`. A release refuses a store with a later one. */
export const STORE_FORMAT = 1

/** A hash with the store's format, identity and epoch. Its name has no version, so that every release finds it. */
export const CLUSTER_KEY = 'brine:cluster'

export const KEY_PREFIX = `brine:v${STORE_FORMAT}:`

/**
 * The name of a key, a stream or a queue's prefix. The area `store` is what a backup holds; any other is rebuilt by the
 * running members. Only the last part may be text from outside, such as a minion's id, since that may hold a colon.
 */
export function redisKey(area: string, ...parts: readonly string[]): string {
  return KEY_PREFIX + [area, ...parts].join(':')
}

import type { Redis } from 'ioredis'
import { parseInfo } from '../redis/connection.ts'
import { redisKey } from '../redis/keys.ts'
import { SealedMessages } from '../redis/seal.ts'
import { type ClusterSettings, showAddress } from '../redis/settings.ts'
import { type Member, type MemberInfo, type Roster, stateOf } from './member.ts'

/** Three hashes by name: each member's sealed `MemberInfo`, the times of heartbeats, and requests to drain. */
const KEYS = ['reports', 'seen', 'drains'].map((name) => redisKey('members', name))

const NOW = `local time = redis.call('TIME')
local now = string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000))`

const BEAT = `${NOW}
local previous = redis.call('HGET', KEYS[1], ARGV[1])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('HSET', KEYS[2], ARGV[1], now)
return previous`

const READ = `${NOW}
local rows = {}
for _, name in ipairs(redis.call('HKEYS', KEYS[1])) do
  local row = {name}
  for index, key in ipairs(KEYS) do row[index + 1] = redis.call('HGET', key, name) or '' end
  rows[#rows + 1] = row
end
return {now, rows}`

const REMOVE = `for _, key in ipairs(KEYS) do redis.call('HDEL', key, ARGV[1]) end`

/** Does nothing, and gives 0, if any of the masters that the decision counted on has been drained since. */
const DRAIN = `for index = 3, #ARGV do
  if redis.call('HEXISTS', KEYS[3], ARGV[index]) == 1 then return 0 end
end
redis.call('HSET', KEYS[3], ARGV[1], ARGV[2])
return 1`

type Row = [name: Buffer, info: Buffer, seenAt: Buffer, drainMs: Buffer]

/** Who belongs to the cluster. Entries are sealed, so only a holder of the secret can pass for a member. */
export class MemberRegistry {
  readonly #entries: SealedMessages<MemberInfo>

  constructor(settings: ClusterSettings) {
    this.#entries = new SealedMessages(settings, 'members')
  }

  /** Gives the entry that this one replaces. */
  async beat(redis: Redis, name: string, info: MemberInfo): Promise<MemberInfo | undefined> {
    const previous = (await evaluate(redis, BEAT, name, this.#entries.seal(info))) as Buffer | null
    return previous === null ? undefined : this.#entries.open(previous)
  }

  /** `address` is that of the node at the other end of `redis`. */
  async read(redis: Redis, address: string): Promise<Roster> {
    const [reply, replication] = await Promise.all([evaluate(redis, READ), redis.info('replication')])
    const [now, rows] = reply as [Buffer, Row[]]
    const takenAt = Number(now)
    const members: Member[] = []
    const unreadable: string[] = []
    for (const [name, sealed, seen, drain] of rows.sort(([a], [b]) => a.compare(b))) {
      const info = this.#entries.open(sealed)
      const seenAt = Number(seen)
      const drainMs = drain.length === 0 ? undefined : Number(drain)
      if (info === undefined) unreadable.push(String(name))
      else members.push({ ...info, name: String(name), state: stateOf(info, takenAt - seenAt), seenAt, drainMs })
    }
    const replicas = replicasIn(parseInfo(replication)).map((replica) => replica.address)
    return { takenAt, members, unreadable, nodes: [address, ...replicas] }
  }

  async remove(redis: Redis, name: string): Promise<void> {
    await evaluate(redis, REMOVE, name)
  }

  /** False if one of `others`, who are to take its minions, was drained meanwhile. */
  async drain(redis: Redis, name: string, overMs: number, others: readonly string[]): Promise<boolean> {
    return (await evaluate(redis, DRAIN, name, overMs, ...others)) === 1
  }

  async undrain(redis: Redis, name: string): Promise<void> {
    await redis.hdel(redisKey('members', 'drains'), name)
  }
}

/** A primary's connected replicas, from its INFO. One is `following` if it has just acknowledged the stream. */
export function replicasIn(info: ReadonlyMap<string, string>): { address: string; following: boolean }[] {
  return [...info].flatMap(([field, value]) => {
    if (!/^slave\d+$/.test(field)) return []
    const [, host, port] = /^ip=([^,]+),port=(\d+)/.exec(value) ?? []
    const following = /state=online.*lag=[01]\b/.test(value)
    return host === undefined ? [] : [{ address: showAddress({ host, port: Number(port) }), following }]
  })
}

function evaluate(redis: Redis, script: string, ...args: (string | number | Buffer)[]): Promise<unknown> {
  return redis.callBuffer('EVAL', script, KEYS.length, ...KEYS, ...args)
}

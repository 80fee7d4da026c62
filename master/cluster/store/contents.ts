import type { Redis } from 'ioredis'
import type { Identity } from '../../core/store.ts'
import type { Contents, Item } from '../../store/contents.ts'
import { joinDelivery, STORE_PREFIX as P, pairs, parseDeliveryState } from '../redis/store-layout.ts'
import { Codec, parseKey } from './codec.ts'
import { markedHighstates } from './highstates.ts'
import { slices } from './reads.ts'

const PAGE = 200
/** Few, since one may have 64 MB. */
const REPORTS_PER_READ = 16

/**
 * Reads a store in small steps, from a primary or a replica, while masters go on using it. Each item is as it was at
 * some moment of the reading, and jobs that begin in the meantime are left out.
 */
export async function redisContents(redis: Redis, { secretKey, epoch }: Identity): Promise<Contents> {
  const lastJid = (await redis.hget(`${P}totals`, 'last_jid')) ?? '0'
  const codec = new Codec(secretKey)
  async function* items(): AsyncIterable<Item> {
    yield* minionItems(redis, codec)
    for await (const page of scan(redis, 'records'))
      for (const [name, stored] of page) yield { kind: 'record', ...codec.record(name, stored) }
    for (let from = '-'; ; ) {
      const jids = await redis.zrangebylex(`${P}jobs`, from, `[${lastJid}`, 'LIMIT', 0, PAGE)
      if (jids.length === 0) return
      for (const jid of jids) yield* jobItems(redis, codec, jid)
      from = `(${jids.at(-1)}`
    }
  }
  return { secretKey, epoch, lastJid, items: items() }
}

async function* minionItems(redis: Redis, codec: Codec): AsyncIterable<Item> {
  const accepted = new Set<string>()
  for (const hash of ['keys', 'denied']) {
    for await (const page of scan(redis, hash)) {
      for (const key of page.map(([id, stored]) => parseKey(id, stored))) {
        if (key.state === 'accepted') accepted.add(key.id)
        yield { kind: 'key', ...key }
      }
    }
  }
  for await (const page of scan(redis, 'grains'))
    for (const [id, locked] of page) if (accepted.has(id)) yield { kind: 'grains', id, grains: codec.unlock(locked) }
  for await (const page of scan(redis, 'sightings'))
    for (const [id, time] of page) if (accepted.has(id)) yield { kind: 'sighting', id, seenAt: Number(String(time)) }
  for (const id of accepted) {
    for await (const page of scan(redis, `mine:${id}`))
      for (const [name, locked] of page) yield { kind: 'mine', ...codec.mineFinding(id, name, locked) }
  }
  yield* highstateItems(redis, codec, accepted)
}

async function* highstateItems(redis: Redis, codec: Codec, accepted: ReadonlySet<string>): AsyncIterable<Item> {
  const marked = new Map<string, number>()
  for await (const highstate of markedHighstates(redis, codec, await redis.hgetall(`${P}highstates`))) {
    marked.set(highstate.minion, highstate.endedAt)
    if (accepted.has(highstate.minion)) yield { kind: 'highstate', ...highstate }
  }
  for (const id of accepted) {
    const [fields, key] = await Promise.all([redis.hgetallBuffer(`${P}highstate:${id}`), redis.hget(`${P}keys`, id)])
    if (fields.key === undefined || String(fields.key) !== key) continue
    const highstate = codec.highstate(id, new Map(Object.entries(fields)))
    if (highstate.endedAt > (marked.get(id) ?? -1)) yield { kind: 'highstate', ...highstate }
  }
}

async function* jobItems(redis: Redis, codec: Codec, jid: string): AsyncIterable<Item> {
  const [call, details, minionJid] = await redis.hmgetBuffer(`${P}job:${jid}`, 'call', 'details', 'minion_jid')
  if (!call || !details) return
  yield { kind: 'job', ...codec.job(jid, call, details), minionJid: minionJid ? String(minionJid) : null }
  for await (const page of scan(redis, `deliveries:${jid}`)) {
    for (const some of slices(page, REPORTS_PER_READ)) {
      const minions = some.map(([minion]) => minion)
      const [payloads, outbox] = await Promise.all([
        redis.hmgetBuffer(`${P}reports:${jid}`, ...minions),
        redis.zmscore(`${P}outbox`, ...minions.map((minion) => joinDelivery({ jid, minion }))),
      ])
      for (const [at, [minion, text]] of some.entries()) {
        const state = parseDeliveryState(String(text))
        // A report that came after its delivery was read belongs to a later moment.
        const locked = state.retcode === null ? null : payloads[at]
        const payload = locked ? codec.unlock(locked) : null
        yield { kind: 'delivery', jid, minion, ...state, payload, inOutbox: payload !== null && outbox[at] !== null }
      }
    }
  }
}

/** Gives each field once, which HSCAN alone does not promise. */
async function* scan(redis: Redis, hash: string): AsyncIterable<[string, Buffer][]> {
  const seen = new Set<string>()
  let cursor = '0'
  do {
    const [next, flat] = await redis.hscanBuffer(P + hash, cursor, 'COUNT', PAGE)
    const fresh = new Map(pairs(flat).filter(([field]) => !seen.has(field)))
    for (const field of fresh.keys()) seen.add(field)
    yield [...fresh]
    cursor = String(next)
  } while (cursor !== '0')
}

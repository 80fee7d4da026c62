import type { Redis } from 'ioredis'
import type { Highstate } from '../../core/store.ts'
import { asksForOwnHighstate, isOwnHighstate } from '../../store/job-rules.ts'
import { STORE_PREFIX as P, parseDeliveryState } from '../redis/store-layout.ts'
import type { Codec } from './codec.ts'
import type { Writer } from './writer.ts'

const PAGE = 200

export function loadHighstate(writer: Writer, codec: Codec, highstate: Highstate): Promise<unknown> {
  const { jid, minion, status, retcode, finishedAt, endedAt, user, createdAt } = highstate
  return writer.write('loadHighstate', (attach) => ({
    ...{ jid, minion, status, retcode, finishedAt, endedAt, user, createdAt },
    now: Date.now(),
    call: attach(codec.lockCall(highstate)),
    payload: attach(codec.lock(highstate.payload)),
  }))
}

/**
 * The first release keeps only a mark for each minion, in `highstates`: the id of its last job that looked like a
 * highstate. This finds, from there back, each one's last own highstate in the history.
 */
export async function* markedHighstates(
  redis: Redis,
  codec: Codec,
  marks: Readonly<Record<string, string>>,
): AsyncIterable<Highstate> {
  const sought = new Map(Object.entries(marks))
  for (let from = '+'; sought.size > 0; ) {
    const jids = await redis.zrevrangebylex(`${P}jobs`, from, '-', 'LIMIT', 0, PAGE)
    if (jids.length === 0) return
    const flags = await Promise.all(jids.map((jid) => redis.hget(`${P}job:${jid}`, 'highstate')))
    for (const jid of jids.filter((_, at) => flags[at] === '1')) {
      for await (const highstate of highstatesOfJob(redis, codec, jid, sought)) {
        sought.delete(highstate.minion)
        yield highstate
      }
    }
    from = `(${jids.at(-1)}`
  }
}

async function* highstatesOfJob(
  redis: Redis,
  codec: Codec,
  jid: string,
  sought: ReadonlyMap<string, string>,
): AsyncIterable<Highstate> {
  const [call, details] = await redis.hmgetBuffer(`${P}job:${jid}`, 'call', 'details')
  if (!call || !details) return
  const { fun, args, user, createdAt } = codec.job(jid, call, details)
  if (!asksForOwnHighstate({ fun, args })) return
  for (const minion of await redis.hkeys(`${P}reports:${jid}`)) {
    if ((sought.get(minion) ?? '') < jid) continue
    const [state, locked] = await Promise.all([
      redis.hget(`${P}deliveries:${jid}`, minion),
      redis.hgetBuffer(`${P}reports:${jid}`, minion),
    ])
    if (!state || !locked) continue
    const { status, cancel, retcode, finishedAt } = parseDeliveryState(state)
    if (status !== 'succeeded' && (status !== 'failed' || cancel)) continue
    const payload = codec.unlock(locked)
    const ending = { status, retcode: retcode ?? 0, finishedAt: finishedAt ?? 0, endedAt: finishedAt ?? 0 }
    if (isOwnHighstate({ call: { fun, args }, status, payload }))
      yield { jid, minion, fun, args, user, createdAt, payload, ...ending }
  }
}

/** Turns those marks into kept highstates. It can be repeated, and is, since masters are upgraded one at a time. */
export async function upgradeHighstates(redis: Redis, writer: Writer, codec: Codec): Promise<void> {
  const marks = await redis.hgetall(`${P}highstates`)
  if (Object.keys(marks).length === 0) return
  for await (const highstate of markedHighstates(redis, codec, marks)) await loadHighstate(writer, codec, highstate)
  await writer.write('dropMarks', () => ({ marks }))
}

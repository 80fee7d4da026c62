import type { Redis } from 'ioredis'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Contents, Item } from '../../store/contents.ts'
import { writeSqliteStore } from '../../store/transfer.ts'
import { RedisConnection } from '../redis/connection.ts'
import { KEY_PREFIX } from '../redis/keys.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { algorithmSuffix, Codec, hex } from './codec.ts'
import { redisContents } from './contents.ts'
import { checkMembership, type Header, headerOf, replaceHeader, stampOf } from './header.ts'
import { loadHighstate } from './highstates.ts'
import { Writer } from './writer.ts'
import { jobBody, writes } from './writes.ts'

const IN_FLIGHT = { items: 500, bytes: 8 * 2 ** 20 }

export async function withConnection<T>(
  settings: ClusterSettings,
  use: (connection: RedisConnection) => Promise<T>,
): Promise<T> {
  const connection = new RedisConnection(settings, { name: 'transfer' })
  return use(connection).finally(() => connection.close())
}

/** A cluster's backup is a SQLite store like any other, so that either kind can be restored from it. */
export function backUpCluster(settings: ClusterSettings, path: string): Promise<void> {
  return withConnection(settings, async (connection) => {
    const header = await checkMembership(settings, connection)
    await connection.run(async (redis) => writeSqliteStore(path, await redisContents(redis, header), 'backup'))
  })
}

/** Puts `contents` in the place of the store whose header is `before`. No master can open it until it is whole. */
export async function fillRedisStore(
  settings: ClusterSettings,
  connection: RedisConnection,
  before: Header | undefined,
  contents: Contents,
): Promise<void> {
  const [loading, serving] = [headerOf(contents, 'loading'), headerOf(contents, 'serving')]
  const writerFor = (header: Header | undefined): Writer =>
    new Writer({
      settings,
      connection,
      stamp: stampOf(header),
      explain: async (error) =>
        new BrineError('failed', `${showStore(settings)} cannot be filled: ${messageOf(error)}`),
    })
  // Fails before anything is dropped if there are too few replicas, or there is no room.
  await using(writerFor(before), (writer) => writer.write('nothing', () => ({})))
  await connection.run((redis) => replaceHeader(redis, settings, before, loading))
  await connection.run(dropAll)
  await using(writerFor(loading), (writer) => load(writer, contents))
  await connection.run((redis) => replaceHeader(redis, settings, loading, serving))
  await using(writerFor(serving), (writer) => writer.write('nothing', () => ({})))
}

async function using(writer: Writer, use: (writer: Writer) => Promise<unknown>): Promise<void> {
  await use(writer).finally(() => writer.close())
}

async function dropAll(redis: Redis): Promise<void> {
  for await (const names of redis.scanBufferStream({ match: `${KEY_PREFIX}*`, count: 1000 }))
    if (names.length > 0) await redis.unlink(names)
}

async function load(writer: Writer, { secretKey, lastJid, items }: Contents): Promise<void> {
  const put = loader(writer, new Codec(secretKey))
  await writer.write('loadLastJid', () => ({ jid: lastJid }))
  let group: Item[] = []
  let bytes = 0
  for await (const item of items) {
    bytes += Object.values(item).reduce<number>(
      (sum, value) => sum + (value instanceof Uint8Array ? value.length : 0),
      0,
    )
    group.push(item)
    if (group.length < IN_FLIGHT.items && bytes < IN_FLIGHT.bytes) continue
    await Promise.all(group.map(put))
    group = []
    bytes = 0
  }
  await Promise.all(group.map(put))
}

function loader(writer: Writer, codec: Codec): (item: Item) => Promise<unknown> {
  const { putGrains, putSightings, updateMine, putRecord } = writes(writer, codec, {})
  return (item) => {
    switch (item.kind) {
      case 'key':
        return writer.write('loadKey', () => ({
          id: item.id,
          state: item.state,
          publicKey: hex(item.publicKey),
          suffix: algorithmSuffix(item.algorithm),
        }))
      case 'grains':
        return putGrains(item.id, item.grains)
      case 'sighting':
        return putSightings([item.id], item.seenAt)
      case 'mine':
        return updateMine(item.minion, { put: [item], remove: [] })
      case 'highstate':
        return loadHighstate(writer, codec, item)
      case 'record':
        return putRecord(item.collection, item.key, item.value, { expiresAt: item.expiresAt ?? undefined })
      case 'job':
        return writer.write('loadJob', (attach) => ({
          jid: item.jid,
          job: jobBody(item, codec, attach),
          ...(item.minionJid !== null && { minionJid: item.minionJid, reporter: item.target }),
        }))
      case 'delivery':
        return loadDelivery(writer, codec, item)
    }
  }
}

function loadDelivery(writer: Writer, codec: Codec, item: Extract<Item, { kind: 'delivery' }>): Promise<unknown> {
  const { jid, minion, status, cancel, payload, inOutbox } = item
  const [expires, retcode, finished] = [item.expiresAt, item.retcode, item.finishedAt].map((each) => each ?? undefined)
  return writer.write('loadDelivery', (attach) => ({
    ...{ jid, minion, inOutbox },
    delivery: { status, cancel, expires, retcode, finished },
    payload: payload === null ? undefined : attach(codec.lock(payload)),
  }))
}

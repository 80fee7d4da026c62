import type { MineFinding } from '../../../shared/protocol/mine.ts'
import type {
  Asynchronous,
  Delivery,
  JobFilter,
  JobRecord,
  KeyRecord,
  LogEntry,
  StoredRecord,
  StoreReads,
} from '../../core/store.ts'
import { pairs, parseDeliveryState, recordName, splitDelivery } from '../redis/store-layout.ts'
import { type Codec, parseKey } from './codec.ts'

/** Bounds one script, since every other client of Redis waits for it. */
const LOOK_UPS_PER_STEP = 2000

/** Runs one of the reads in lua/reads.ts. */
export type Ask = <Reply>(name: string, question?: object) => Promise<Reply>

type Reads = Omit<Asynchronous<StoreReads>, 'identity'>
type Row = [Buffer, Buffer, Buffer]
type EventRow = [position: Buffer, firedAt: Buffer, kind: Buffer, subject: Buffer, detail: Buffer]

export function reads(ask: Ask, codec: Codec): Reads {
  /** A hash as large as the fleet is read in steps. */
  async function scan(name: string, hash?: string): Promise<[string, Buffer][]> {
    const found = new Map<string, Buffer>()
    let cursor = '0'
    do {
      const [next, flat] = await ask<[Buffer, Buffer[]]>(name, { hash, cursor })
      for (const [field, value] of pairs(flat)) found.set(field, value)
      cursor = String(next)
    } while (cursor !== '0')
    return [...found]
  }

  /** Gives each of these fields that each of these hashes has, as field, value and hash. */
  async function lookUp(hashes: readonly string[], names: readonly string[]): Promise<[string, Buffer, string][]> {
    const found: [string, Buffer, string][] = []
    for (const fields of slices([...new Set(names)], LOOK_UPS_PER_STEP)) {
      for (const some of slices([...new Set(hashes)], Math.ceil(LOOK_UPS_PER_STEP / fields.length))) {
        for (const [hash, field, value] of await ask<Row[]>('fields', { hashes: some, fields }))
          found.push([String(field), value, String(hash)])
      }
    }
    return found
  }

  const keysFrom = (entries: readonly (readonly [string, Buffer, string?])[]): KeyRecord[] =>
    entries.map(([id, stored]) => parseKey(id, stored)).sort(by(({ id, state }) => `${id}\0${state}`))
  const grainsFrom = ([id, locked]: readonly [string, Buffer, string?]) => ({ id, grains: codec.unlock(locked) })

  async function records(from: string, to: string, limit: number): Promise<StoredRecord[]> {
    const found = await ask<[Buffer, Buffer][]>('records', { from, to, limit, now: Date.now() })
    return found.map(([name, stored]) => {
      const { key, value, expiresAt } = codec.record(String(name), stored)
      return { key, value, expiresAt }
    })
  }

  return {
    ...jobReads(ask, codec),
    keys: async () => keysFrom([...(await scan('scan', 'keys')), ...(await scan('scan', 'denied'))]),
    keysOf: async (ids) => keysFrom(await lookUp(['keys', 'denied'], ids)),
    allGrains: async () => (await scan('scan', 'grains')).map(grainsFrom),
    grainsOf: async (ids) => (await lookUp(['grains'], ids)).map(grainsFrom),
    sightings: async () =>
      (await scan('scan', 'sightings')).map(([id, time]) => ({ id, seenAt: Number(String(time)) })),
    latestHighstates: async () =>
      (await scan('latestHighstates'))
        .map(([minion, jid]) => ({ jid: String(jid), minion }))
        .sort(by(({ minion }) => minion)),
    highstatesOf: async (minions) =>
      (await ask<[Buffer, Buffer[]][]>('highstatesOf', { minions: [...new Set(minions)].sort() })).map(
        ([minion, fields]) => codec.highstate(String(minion), new Map(pairs(fields))),
      ),

    async mine(minions, names) {
      const hashes = minions.map((minion) => `mine:${minion}`)
      const wholeOf = async (hash: string) =>
        (await scan('scan', hash)).map(([name, locked]) => [name, locked, hash] as const)
      const found = names === undefined ? (await Promise.all(hashes.map(wholeOf))).flat() : await lookUp(hashes, names)
      return found
        .map(([name, locked, hash]): MineFinding => codec.mineFinding(hash.slice('mine:'.length), name, locked))
        .sort(by(({ minion }) => minion))
    },

    async record(collection, key) {
      const exactly = `[${recordName(collection, key)}`
      return (await records(exactly, exactly, 1))[0]
    },
    records: (collection, { after, limit }) =>
      // The name of a record begins with its collection and a line feed, and the vertical tab comes next.
      records(`${after === undefined ? '[' : '('}${recordName(collection, after ?? '')}`, `(${collection}\v`, limit),

    lastEvent: async () => Number(String(await ask<Buffer>('lastEvent'))),
    async events(after) {
      const [rows, more, dropped] = await ask<[EventRow[], number, Buffer]>('events', { after: String(after) })
      return {
        entries: rows.map((row) => entryOf(row, codec)),
        more: more === 1,
        droppedThrough: Number(String(dropped)),
      }
    },

    async size() {
      const [usedBytes = 0, fileBytes = 0] = (await ask<Buffer[]>('size')).map((count) => Number(String(count)))
      return { usedBytes, fileBytes }
    },
  }
}

function jobReads(
  ask: Ask,
  codec: Codec,
): Pick<Reads, 'job' | 'jobs' | 'openRollouts' | 'deliveries' | 'outcomes' | 'owed' | 'overdue' | 'outbox'> {
  const jobOf = ([jid, call, details]: Row): JobRecord => codec.job(String(jid), call, details)

  async function jobs(filter: JobFilter): Promise<JobRecord[]> {
    const found: JobRecord[] = []
    for (let { before } = filter; ; ) {
      const [rows, next] = await ask<[Row[], Buffer?]>('jobs', {
        ...filter,
        before,
        limit: filter.limit - found.length,
      })
      found.push(...rows.map(jobOf))
      if (next === undefined) return found
      before = String(next)
    }
  }

  return {
    jobs,
    job: async (jid) => (await ask<Row[]>('job', { jid })).map(jobOf)[0],
    openRollouts: async () => (await ask<Row[]>('openRollouts')).map(jobOf).sort(by(({ jid }) => jid)),

    deliveries: async (jid) =>
      pairs(await ask('whole', { hash: `deliveries:${jid}` }))
        .map(([minion, state]) => deliveryOf(jid, minion, state))
        .sort(by(({ minion }) => minion)),

    outcomes: async (jid, minions) =>
      (await ask<[Buffer, Buffer, Buffer?][]>('outcomes', { jid, minions: [...new Set(minions)].sort() })).map(
        ([minion, state, locked]) => ({
          ...deliveryOf(jid, String(minion), state),
          payload: locked === undefined ? null : codec.unlock(locked),
        }),
      ),

    async owed(minion, after) {
      const [rows, more] = await ask<[Row[], number]>('owed', { minion, after })
      const jobs = rows.map(([jid, state, call]) => {
        const { status, cancel } = parseDeliveryState(String(state))
        return { jid: String(jid), ...codec.call(call), claimed: status === 'running', cancel }
      })
      return { jobs, more: more === 1 }
    },

    async overdue(now) {
      const [due, lenientJids] = await ask<[Buffer[], Buffer[]]>('overdue', { now })
      const lenient = new Set(lenientJids.map(String))
      return due
        .map((joined) => splitDelivery(String(joined)))
        .map((key) => ({ ...key, lenient: lenient.has(key.jid) }))
    },

    async outbox(limit) {
      const [size, oldest] = await ask<[number, Buffer[]]>('outbox', { limit })
      return { size, oldest: oldest.map((joined) => splitDelivery(String(joined))) }
    },
  }
}

function entryOf([position, firedAt, kind, subject, detail]: EventRow, codec: Codec): LogEntry {
  const place = { position: Number(String(position)), firedAt: Number(String(firedAt)) }
  if (String(kind) === 'body') return { ...place, body: codec.unlock(subject) }
  return { ...place, jid: String(subject), ...(detail.length > 0 && { minion: String(detail) }) }
}

function deliveryOf(jid: string, minion: string, state: Buffer): Delivery {
  const { status, retcode, finishedAt, expiresAt } = parseDeliveryState(String(state))
  return { jid, minion, status, retcode, finishedAt, held: expiresAt === null }
}

export function* slices<T>(items: readonly T[], size: number): Iterable<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size)
}

function by<T>(name: (item: T) => string): (a: T, b: T) => number {
  return (a, b) => Number(name(a) > name(b)) - Number(name(a) < name(b))
}

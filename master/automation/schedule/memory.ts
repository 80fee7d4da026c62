import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { EntryRecord, ScheduleMemory } from '../../../shared/schedule/memory.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { digest } from '../../control/client/repeatable-client.ts'

const collection = 'schedule-times-v1'
const MAX_FORGOTTEN_AT_ONCE = 2000

/** The masters of a cluster keep one count of each interval, in the store. */
export function storeMemory(master: MasterClient): ScheduleMemory {
  return {
    isShared: true,
    async read(name) {
      const stored = await master.ask('record', { collection, key: digest(name) })
      return stored === null ? undefined : (unpack(stored.value) as EntryRecord)
    },
    async write(name, record) {
      await master.ask('putRecord', { collection, key: digest(name), value: pack(record) })
    },
    async keepOnly(names) {
      const kept = new Set(Array.from(names, digest))
      for (const { key } of await master.ask('records', { collection, limit: MAX_FORGOTTEN_AT_ONCE }))
        if (!kept.has(key)) await master.ask('deleteRecord', { collection, key })
    },
  }
}

import { randomUUID } from 'node:crypto'
import type { FleetAccess } from '../../modules/api/fleet.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import type { Channel } from './channel.ts'

/** `jid` is the job that is acting, if the master sent it. */
export function fleetAccess(channel: Channel, jid?: string): FleetAccess {
  return {
    async sendEvent(tag, data) {
      await channel.request('event', { ticket: randomUUID(), tag, jid, data: encodeValue(data) })
    },
    readMine: async (query) => (await channel.request('readMine', query)).findings,
    async writeMine(update) {
      await channel.request('writeMine', update)
    },
  }
}

import { randomUUID } from 'node:crypto'
import type { FleetAccess } from '../../modules/api/agent.ts'
import { maskEvent } from '../../shared/secrets/events.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { Channel } from './channel.ts'

/** `jid` is the job that is acting, if the master sent it. */
export function fleetAccess(channel: Channel, secrets: Secrets, jid?: string): FleetAccess {
  return {
    async sendEvent(tag, data) {
      await channel.request('event', { ticket: randomUUID(), jid, ...maskEvent(tag, data, secrets) })
    },
    readMine: async (query) => (await channel.request('readMine', query)).findings,
    async writeMine(update) {
      await channel.request('writeMine', update)
    },
  }
}

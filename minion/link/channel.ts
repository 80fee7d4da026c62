import { randomUUID } from 'node:crypto'
import type { FleetAccess } from '../../modules/api/agent.ts'
import type { Answer, Body, RequestType } from '../../shared/protocol/messages.ts'
import { maskEvent } from '../../shared/secrets/events.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'

export interface RequestOptions {
  /** Keep trying until there is an answer, rather than `request_channel_tries` times. */
  readonly persist?: boolean
  readonly signal?: AbortSignal
}

/** A way to ask the master: a link of one's own, or the daemon's. */
export interface Channel {
  request<T extends RequestType>(type: T, body: Body<T>, options?: RequestOptions): Promise<Answer<T>>
}

/** `jid` is the job that is acting, if the master sent it. */
export function fleetAccess(
  channel: Channel,
  events: { send(event: Body<'event'>): Promise<void> },
  secrets: Secrets,
  jid?: string,
): FleetAccess {
  return {
    sendEvent: (tag, data) => events.send({ ticket: randomUUID(), jid, ...maskEvent(tag, data, secrets) }),
    readMine: async (query) => (await channel.request('readMine', query)).findings,
    async pushFile(piece) {
      await channel.request('pushFile', piece)
    },
    async writeMine(update) {
      await channel.request('writeMine', update)
    },
  }
}

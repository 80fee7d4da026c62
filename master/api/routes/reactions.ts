import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { count } from '../../../shared/config/common-options.ts'
import { flag, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { bareCall } from '../../control/access/permissions.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { type BusEvent, dataOf } from '../../core/event.ts'
import { hangUpOf, router } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import type { EventDetail, Reaction, ReactionList } from '../shapes.ts'
import type { JobSummaries } from '../views/job-summaries.ts'
import { jsonOf } from '../views/json.ts'

const SHOWN = 50

/** An entry of `reactor.history`. */
type Entry = Omit<Reaction, 'jobs' | 'hiddenJobs'> & { readonly jobs: Readonly<Record<string, unknown>> }

export function reactionRoutes(clients: Clients, summaries: JobSummaries) {
  return router()
    .get('/v1/reactions', async (c) => {
      const { session } = c.var
      const { tag, failed } = c.req.query()
      clients.require('runner')
      const named = Dict.of({ tag: tag || undefined, failed: readAs(flag, failed ?? false, "'failed'"), count: SHOWN })
      const history = await clients.masterCalls.value(
        { ...bareCall('reactor.history'), named, kind: 'runner' },
        session,
      )
      const reactions: Reaction[] = []
      for (const entry of (jsonOf(history) as unknown as Entry[]).toReversed()) {
        const sent = Object.keys(entry.jobs).map((jid) => ({ jid }))
        const jobs = await summaries.of(sent, session)
        reactions.push({ ...entry, jobs, hiddenJobs: sent.length - jobs.length })
      }
      return c.json<object>({ reactions } satisfies ReactionList)
    })

    .get('/v1/events/:id', async (c) => {
      const id = readAs(count, c.req.param('id'), "an event's id")
      const event = await eventAt(id, c.var.session.master, hangUpOf(c))
      if (event === undefined) throw new BrineError('not_found', 'the event has left the log, or you may not see it')
      const { tag, firedAt } = event
      return c.json<object>({ tag, firedAt, data: jsonOf(dataOf(event)) } satisfies EventDetail)
    })
}

async function eventAt(id: number, master: MasterClient, signal: AbortSignal): Promise<BusEvent | undefined> {
  // The first batch says where the log ends. A listener would wait for an event beyond that.
  for await (const { position: end } of master.stream('events', { patterns: [] }, signal)) {
    if (id > end) return undefined
    break
  }
  for await (const { events, position } of master.stream('events', { patterns: ['*'], after: id - 1 }, signal))
    if (position >= id) return events.find((event) => event.position === id)
  return undefined
}

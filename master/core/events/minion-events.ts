import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import type { SentEvent } from '../../../shared/secrets/events.ts'
import type { EventLog } from './event-log.ts'
import type { JobEvents } from './job-events.ts'

/** Logs minions' events, in a form that cannot pass for the master's or another minion's. */
export class MinionEvents {
  constructor(
    private readonly log: EventLog,
    private readonly jobs: Pick<JobEvents, 'depthOf'>,
  ) {}

  /** Resolves once the event is durable. */
  async receive(id: string, { ticket, jid, real, ...shown }: Body<'event'>): Promise<Answer<'event'>> {
    const { tag, fields } = asFrom(id, shown)
    const unmasked = real && asFrom(id, real)
    await this.log.fire({
      id: `minion/${id}/${ticket}`,
      tag,
      data: fields,
      real: unmasked && { tag: unmasked.tag, data: encodeValue(unmasked.fields), secrets: real.secrets },
      depth: await this.jobs.depthOf(jid),
    })
    return {}
  }
}

function asFrom(id: string, sent: Pick<SentEvent, 'tag' | 'data'>): { tag: string; fields: Dict } {
  const data = decodeDict(sent.data)
  const tag = confine(sent.tag, id)
  // Salt gives a beacon's fields at the top level, and wraps any other event's.
  const isBeacon = tag.startsWith('salt/beacon/')
  return { tag, fields: isBeacon ? data.set('id', id) : Dict.of({ id, tag, data, cmd: '_minion_event', pretag: null }) }
}

/** Reactors match trees' own tags as they are. But `salt/` and `brine/` are the master's, where a minion may use only the tags that carry its id. */
function confine(tag: string, id: string): string {
  const [space, kind, third, fourth] = tag.split('/')
  if (space !== 'salt' && space !== 'brine') return tag
  const owner = kind === 'state_result' ? fourth : kind === 'minion' || kind === 'beacon' ? third : undefined
  return space === 'salt' && owner === id ? tag : `salt/minion/${id}/${tag}`
}

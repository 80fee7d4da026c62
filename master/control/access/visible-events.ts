import { remember } from '../../../shared/base/collections/remember.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import type { BusEvent } from '../../core/event.ts'
import { bareCall } from './permissions.ts'
import { NONE, type Scope } from './reach.ts'
import type { UserView } from './view.ts'

/**
 * The events that a user of the API may see, some of them cut down. The tag tells what an event is about: no minion
 * can fire one under `salt/` outside the prefixes that hold its own id.
 */
export async function visibleEvents(events: readonly BusEvent[], view: UserView): Promise<BusEvent[]> {
  const jobs = new Map<string, Promise<Scope>>()
  const partsOf = (jid: string): Promise<Scope> =>
    remember(jobs, jid, () => view.store.job(jid).then((job) => (job === undefined ? NONE : view.partsOf(job))))
  const visible: BusEvent[] = []
  for (const event of events) {
    const [, jid, minion] = /^salt\/job\/(\d{20})\/(?:new|ret\/(.+))$/su.exec(event.tag) ?? []
    const shown = jid === undefined ? await otherEvent(event, view) : jobEvent(event, minion, await partsOf(jid))
    if (shown !== undefined) visible.push(shown)
  }
  return visible
}

function jobEvent(event: BusEvent, minion: string | undefined, parts: Scope): BusEvent | undefined {
  if (parts.isAll) return event
  if (minion !== undefined) return parts.has(minion) ? event : undefined
  const data = decodeDict(event.data)
  const minions = (sequenceItems(data.get('minions')) ?? []).map(str).filter(parts.has)
  return minions.length === 0 ? undefined : withData(event, data.set('minions', minions))
}

async function otherEvent(event: BusEvent, view: UserView): Promise<BusEvent | undefined> {
  const { tag } = event
  const { user, permissions } = view
  const data = decodeDict(event.data)
  const isCall = /^salt\/(run|wheel)\//.test(tag)
  const isHook = tag.startsWith('salt/netapi/')
  if ((isCall || isHook) && data.get('user') === user) return event
  if (isCall) {
    // The result may be from a part of the history that only its caller may read, and the arguments may hold a job's.
    data.delete('return')
    data.delete('fun_args')
    return permissions.observes ? withData(event, data) : undefined
  }
  if (tag === 'salt/auth' || tag === 'salt/key')
    return permissions.observes || permissions.mayCall('wheel', bareCall('key.list_all')) ? event : undefined
  // Anything else may hold whatever a minion knows, so it takes full rights over its sender, or over all if it has none.
  const scope = await view.minions(({ unlimited }) => unlimited)
  if (isHook) {
    // A sender proves itself to a reaction with a header of any name, such as `X-Gitlab-Token`.
    data.delete('headers')
    return scope.isAll ? withData(event, data) : undefined
  }
  const sender = data.get('id')
  return scope.isAll || (typeof sender === 'string' && scope.has(sender)) ? event : undefined
}

function withData(event: BusEvent, data: Dict): BusEvent {
  return { ...event, data: encodeValue(data) }
}

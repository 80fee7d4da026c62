import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import { MinionEvents } from '../../core/events/minion-events.ts'
import { grainsOf } from '../../core/fleet/grain-book.ts'
import type { Services } from '../../daemon/services.ts'
import type { Routes } from './dispatcher.ts'

/** A result this small is not made to wait behind a storm of highstate reports. */
const SMALL_REPORT_BYTES = 1024
/** Keeps a returning fleet to about half the sign-ins that one core can take, so that none misses its deadline and starts over. */
const RETURN_MS_PER_MINION = 4

/** All that a minion can ask. Publishing and key administration are not here: they are on the operators' socket. */
export function minionRoutes(services: Services): Routes {
  const { signIns, sessions, grains, jobs, store, files, pillar, mine, events, jobEvents, peers, drain } = services
  const minionEvents = new MinionEvents(events, jobEvents, peers)
  const renders = new Map<string, Promise<Answer<'pillar'>>>()

  function renderOrJoin(id: string, body: Body<'pillar'>): Promise<Answer<'pillar'>> {
    const { ticket, grains: encoded, revision, ...query } = body
    const key = `${id}/${ticket}`
    const compile = async () =>
      pillar.get({ id, grains: grainsOf(id, encoded), query, revision: await files.revision(revision) })
    const render = renders.get(key) ?? compile().finally(() => renders.delete(key))
    renders.set(key, render)
    peers.tell('pillar', { id, query })
    return render
  }

  return {
    challenge: { lane: 'signIn', answer: (_body, routingId) => ({ challenge: signIns.challenge(routingId) }) },
    signIn: { lane: 'signIn', answer: (claim, routingId) => signIns.signIn(claim, routingId) },
    signOut: {
      lane: 'heartbeat',
      answer(_body, session) {
        sessions.close(session, 'it signed out')
        return {}
      },
    },
    heartbeat: {
      lane: 'heartbeat',
      answer: (_body, session) => ({
        published: session.published,
        spreadMs: sessions.counts.connected * RETURN_MS_PER_MINION,
        generation: store.generation(),
        renew: sessions.isDueForRenewal(session, signIns.isOpen),
        move: drain.wantsGone(session),
      }),
    },
    grains: { lane: 'return', answer: (body, { id }) => grains.update(id, body.grains).then(() => ({})) },
    owed: { lane: 'job', answer: ({ after }, session) => jobs.owed(session, after) },
    claim: { lane: 'job', answer: ({ jid }, { id }) => jobs.claim({ jid, minion: id }) },
    report: {
      lane: (bytes) => (bytes <= SMALL_REPORT_BYTES ? 'job' : 'return'),
      answer: (piece, { id }) => jobs.report(id, piece),
    },
    pillar: { lane: 'pillar', answer: (body, { id }) => renderOrJoin(id, body) },
    progress: {
      lane: 'event',
      answer: ({ jid, ...news }, { id }) => ({ watched: jobs.watchers.tell({ jid, minion: id }, news) }),
    },
    event: { lane: 'event', answer: (body, { id }) => minionEvents.receive(id, body) },
    readMine: { lane: 'event', answer: async (query, { id }) => ({ findings: await mine.read(query, id) }) },
    writeMine: { lane: 'event', answer: (update, { id }) => mine.write(id, update).then(() => ({})) },
    revision: { lane: 'file', answer: (body) => files.begin(body) },
    manifest: { lane: 'file', answer: (body) => files.manifest(body) },
    files: { lane: 'file', answer: (body) => files.files(body) },
  }
}

import { withoutHeld } from '../../../shared/protocol/held-pillar.ts'
import { grainsOf } from '../../core/fleet/grain-cache.ts'
import type { MinionServices } from '../services.ts'
import type { Routes } from './dispatcher.ts'
import type { Drain } from './drain.ts'
import type { Sessions } from './sessions.ts'
import type { SignIns } from './sign-ins.ts'
import type { Uploads } from './uploads.ts'

/** A result this small is not made to wait behind a storm of highstate reports. */
const SMALL_REPORT_BYTES = 1024
/** Keeps a returning fleet to about half the sign-ins that one core can take, so that none misses its deadline and starts over. */
const RETURN_MS_PER_MINION = 4

interface TransportParts {
  readonly signIns: SignIns
  readonly sessions: Sessions
  readonly drain: Drain
  readonly uploads: Uploads
  /** The store's. */
  generation(): string
}

/** All that a minion can ask. Key administration, and jobs that `peer` does not grant, are on the operators' socket. */
export function minionRoutes(
  { jobs, grains, pillar, tops, files, events, mine, peer, pushedFiles }: MinionServices,
  { signIns, sessions, drain, uploads, generation }: TransportParts,
): Routes {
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
        generation: generation(),
        renew: sessions.isDueForRenewal(session, signIns.isOpen),
        move: drain.wantsGone(session),
      }),
    },
    grains: { lane: 'return', answer: (body, { id }) => grains.update(id, body.grains).then(() => ({})) },
    owed: {
      lane: 'job',
      // A job is stored before it is published, so all up to this number are in what the store gives afterwards.
      answer: async ({ after }, { id, published }) => ({ published, ...(await jobs.owed(id, after)) }),
    },
    claim: { lane: 'job', answer: async ({ jid }, { id }) => ({ granted: await jobs.claim({ jid, minion: id }) }) },
    report: {
      lane: (bytes) => (bytes <= SMALL_REPORT_BYTES ? 'job' : 'return'),
      async answer(piece, { id }) {
        const payload = uploads.add(id, piece)
        if (typeof payload === 'number') return { received: payload, generation: generation() }
        return { received: piece.size, ...(await jobs.report(id, { ...piece, payload })) }
      },
    },
    pillar: {
      lane: 'pillar',
      answer: async ({ ticket, grains, revision, held, ...query }, { id }) =>
        withoutHeld(await pillar.answer({ id, grains: grainsOf(id, grains), query, ticket, revision }), held),
    },
    tops: {
      lane: 'pillar',
      answer: async (body, { id }) => ({
        assigned: [...(await tops.assignedTo({ id, grains: grainsOf(id, body.grains) }))],
      }),
    },
    progress: {
      lane: 'event',
      answer: ({ jid, ...progress }, { id }) => ({ watched: jobs.progress({ jid, minion: id }, progress) }),
    },
    event: { lane: 'event', answer: (body, { id }) => events.receive(id, body) },
    readMine: { lane: 'event', answer: async (query, { id }) => ({ findings: await mine.read(query, id) }) },
    writeMine: { lane: 'event', answer: (update, { id }) => mine.write(id, update).then(() => ({})) },
    pushFile: { lane: 'file', answer: (piece, { id }) => pushedFiles.receive(id, piece).then(() => ({})) },
    peerPublish: {
      lane: 'peer',
      answer: (job, { id }) => peer.publish(id, job).then(({ jid, minions }) => ({ jid, minions })),
    },
    peerResults: { lane: 'peer', answer: async (query, { id }) => ({ outcomes: await peer.results(id, query) }) },
    peerRun: { lane: 'peer', answer: (call, { id }) => peer.run(id, call) },
    revision: { lane: 'file', answer: (body) => files.begin(body) },
    manifest: { lane: 'file', answer: (body) => files.manifest(body) },
    files: { lane: 'file', answer: (body) => files.files(body) },
  }
}

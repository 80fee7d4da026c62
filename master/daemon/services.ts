import { SHARED_WITH_MINIONS } from '../../shared/config/master-options.ts'
import { treeOptionsOf } from '../../shared/config/tree-options.ts'
import { KeyPair } from '../../shared/crypto/keys.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import { Dict } from '../../shared/values/dict.ts'
import { str } from '../../shared/values/repr.ts'
import type { Chores } from '../chores/chores.ts'
import { openChores } from '../chores/open-chores.ts'
import type { MasterMember } from '../cluster/members/master-member.ts'
import { openMember } from '../cluster/members/open-member.ts'
import { openPeers } from '../cluster/peers/open-peers.ts'
import type { Peers } from '../cluster/peers/peers.ts'
import type { MasterConfig } from '../config/master-config.ts'
import { EventBus } from '../events/event-bus.ts'
import { authEvent, keyEvent } from '../events/fleet-events.ts'
import { JobEvents } from '../events/job-events.ts'
import { FileServer } from '../files/file-server.ts'
import { FolderBackend } from '../files/folder-backend.ts'
import { GrainBook } from '../fleet/grain-book.ts'
import { Mine } from '../fleet/mine.ts'
import { Presence } from '../fleet/presence.ts'
import type { Fleet } from '../fleet/resolve-target.ts'
import { Homecoming } from '../jobs/homecoming.ts'
import { JobBoard } from '../jobs/job-board.ts'
import { Rollouts } from '../jobs/rollouts.ts'
import { JoinTokens } from '../keys/join-tokens.ts'
import { KeyRing } from '../keys/key-ring.ts'
import { PillarService } from '../pillar/service.ts'
import { Drain } from '../sessions/drain.ts'
import { Gate } from '../sessions/gate.ts'
import { MISSED_HEARTBEATS, Sessions } from '../sessions/sessions.ts'
import { Whereabouts } from '../sessions/whereabouts.ts'
import type { Store } from '../store/store.ts'
import { Bus } from '../transport/bus.ts'
import { RequestSocket } from '../transport/request-socket.ts'
import type { WorkQueue } from '../work/queue.ts'
import { ThreadPool } from '../work/thread-pool.ts'

/** The parts of a master. */
export interface Services {
  readonly config: MasterConfig
  readonly log: Logger
  readonly store: Store
  readonly peers: Peers
  readonly chores: Chores
  readonly keys: KeyPair
  readonly requests: RequestSocket
  readonly bus: Bus
  readonly ring: KeyRing
  readonly joinTokens: JoinTokens
  readonly grains: GrainBook
  readonly sessions: Sessions
  readonly whereabouts: Whereabouts
  readonly drain: Drain
  readonly gate: Gate
  readonly jobs: JobBoard
  readonly rollouts: Rollouts
  readonly events: EventBus
  readonly jobEvents: JobEvents
  readonly presence: Presence
  readonly fleet: Fleet
  readonly mine: Mine
  readonly files: FileServer
  readonly queue: WorkQueue
  /** Missing on a single master. */
  readonly member?: MasterMember
  readonly pillar: PillarService
}

/** Builds the parts and wires them together. Nothing listens yet. */
export async function assemble(config: MasterConfig, store: Store, log: Logger): Promise<Services> {
  const peers = await openPeers(config.options, log)
  const chores = await openChores(config.options, log)
  try {
    return await wire({ config, store, log, peers, chores })
  } catch (error) {
    await Promise.all([chores.close(), peers.close()])
    throw error
  }
}

async function wire(base: Pick<Services, 'config' | 'store' | 'log' | 'peers' | 'chores'>): Promise<Services> {
  const { config, store, log, peers, chores } = base
  const { options, opts } = config
  const [{ secretKey, epoch }, ring, grains] = await Promise.all([
    store.identity(),
    KeyRing.load(store, peers, options, log),
    GrainBook.load(store, peers),
  ])
  const keys = new KeyPair(secretKey)
  const requests = new RequestSocket(keys, options)
  const bus = new Bus(keys.publicKey, options)
  const sessions = new Sessions(requests, bus, options.publish_session * 1000, log)
  const whereabouts = new Whereabouts(sessions, peers)
  const drain = new Drain(sessions, peers)
  const homecoming = new Homecoming(grains.ids())
  const settings = encodeValue(
    new Dict([...config.settings].filter(([name]) => SHARED_WITH_MINIONS.includes(str(name)))),
  )
  const events = new EventBus(peers, options.secret_keys)
  const jobEvents = new JobEvents(events, store, options.secret_keys, peers)
  const presence = await Presence.load({ store, ring, whereabouts, peers, events, options })
  const joinTokens = new JoinTokens(store, ring)
  const jobs = new JobBoard({ store, sessions, whereabouts, homecoming, events: jobEvents, peers })
  const gate = new Gate({
    keys,
    epoch,
    generation: store.generation,
    mustExpireFirst: (minion) => jobs.mustExpireFirst(minion),
    settings,
    ring,
    joinTokens,
    sessions,
    whereabouts,
    drain,
    peers,
    options,
    log,
  })
  const rollouts = new Rollouts(store, jobs, chores, log)
  const pool = new ThreadPool({ threads: options.worker_threads, memoryMb: options.worker_memory_mb, log })
  const member = await openMember({ config, log, sessions, drain, pool })
  const queue = member?.queue ?? pool
  const pillar = new PillarService({ opts, log, queue })
  const fleet = { ring, grains, pillar, nodegroups: options.nodegroups, peers }
  const mine = new Mine(store, fleet)

  ring.onOffer = (key) => events.fire(authEvent(key))
  ring.onMove = ({ id, to, closed }) => {
    events.fire(keyEvent(id, to))
    jobs.announce(closed)
  }
  ring.onChange = (id, revoked) => {
    gate.keyChanged(id)
    if (!revoked) return
    sessions.revoke(id)
    for (const holder of [grains, pillar, presence, jobs.uploads]) holder.forget(id)
  }
  whereabouts.onArrival = (id) => {
    homecoming.returned(id)
    presence.arrived(id)
  }
  whereabouts.onStranded = (seats, stopped) => {
    const slowestMs = seats.reduce((slowest, { heartbeatMs }) => Math.max(slowest, heartbeatMs), 0)
    homecoming.expect(
      seats.map(({ id }) => id),
      stopped ? 0 : MISSED_HEARTBEATS * slowestMs,
    )
  }
  peers.on('pillar', ({ id, query }) => pillar.servedElsewhere(id, query))
  const files = new FileServer(new FolderBackend(options, treeOptionsOf(opts), store, log), store)
  return {
    ...base,
    ...{ keys, requests, bus, files, queue, member, pillar },
    ...{ ring, joinTokens, grains, sessions, whereabouts, drain, gate, presence },
    ...{ fleet, mine, jobs, rollouts, events, jobEvents },
  }
}

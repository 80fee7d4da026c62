import { SHARED_WITH_MINIONS } from '../../shared/config/master-options.ts'
import { treeOptionsOf } from '../../shared/config/tree-options.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MasterMember } from '../cluster/master-member.ts'
import type { MasterConfig } from '../core/config.ts'
import { EventBus } from '../core/events/event-bus.ts'
import { ConnectionRegistry } from '../core/fleet/connections.ts'
import { GrainBook } from '../core/fleet/grain-book.ts'
import { Mine } from '../core/fleet/mine.ts'
import { Presence } from '../core/fleet/presence.ts'
import { ReconnectGrace } from '../core/fleet/reconnect-grace.ts'
import type { Fleet } from '../core/fleet/resolve-target.ts'
import { JobBoard } from '../core/jobs/job-board.ts'
import { JobEvents } from '../core/jobs/job-events.ts'
import { Rollouts } from '../core/jobs/rollouts.ts'
import { JoinTokens } from '../core/keys/join-tokens.ts'
import { authEvent, keyEvent } from '../core/keys/key-events.ts'
import { KeyRing } from '../core/keys/key-ring.ts'
import type { Peers } from '../core/peers.ts'
import type { RenderQueue } from '../core/pillar/render-queue.ts'
import { PillarService } from '../core/pillar/service.ts'
import { ThreadPool } from '../core/pillar/threads/thread-pool.ts'
import type { Store } from '../core/store.ts'
import type { TaskQueues } from '../core/task-queues.ts'
import { FileServer } from '../core/trees/file-server.ts'
import { FolderBackend } from '../core/trees/folder-backend.ts'
import { Bus } from '../transports/brine/bus.ts'
import { Drain } from '../transports/brine/drain.ts'
import { RequestSocket } from '../transports/brine/request-socket.ts'
import { MISSED_HEARTBEATS, Sessions } from '../transports/brine/sessions.ts'
import { SignIns } from '../transports/brine/sign-ins.ts'
import { openMember, openPeers, openTaskQueues } from './backends.ts'

/** The parts of a master. */
export interface Services {
  readonly config: MasterConfig
  readonly log: Logger
  readonly store: Store
  readonly peers: Peers
  readonly queues: TaskQueues
  readonly keys: KeyPair
  readonly requests: RequestSocket
  readonly bus: Bus
  readonly ring: KeyRing
  readonly joinTokens: JoinTokens
  readonly grains: GrainBook
  readonly sessions: Sessions
  readonly connections: ConnectionRegistry
  readonly drain: Drain
  readonly signIns: SignIns
  readonly jobs: JobBoard
  readonly rollouts: Rollouts
  readonly events: EventBus
  readonly jobEvents: JobEvents
  readonly presence: Presence
  readonly fleet: Fleet
  readonly mine: Mine
  readonly files: FileServer
  readonly queue: RenderQueue
  /** Missing on a single master. */
  readonly member?: MasterMember
  readonly pillar: PillarService
}

/** Builds the parts and wires them together. Nothing listens yet. */
export async function assemble(config: MasterConfig, store: Store, log: Logger): Promise<Services> {
  const peers = await openPeers(config.options, log)
  const queues = await openTaskQueues(config.options, log)
  try {
    return await wire({ config, store, log, peers, queues })
  } catch (error) {
    await Promise.all([queues.close(), peers.close()])
    throw error
  }
}

async function wire(base: Pick<Services, 'config' | 'store' | 'log' | 'peers' | 'queues'>): Promise<Services> {
  const { config, store, log, peers, queues } = base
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
  const connections = new ConnectionRegistry(sessions, peers)
  const drain = new Drain(sessions, peers)
  const grace = new ReconnectGrace(grains.ids())
  const settings = encodeValue(
    new Dict([...config.settings].filter(([name]) => SHARED_WITH_MINIONS.includes(str(name)))),
  )
  const events = new EventBus(peers, options.secret_keys)
  const jobEvents = new JobEvents(events, store, options.secret_keys, peers)
  const presence = await Presence.load({ store, ring, connections, peers, events, options })
  const joinTokens = new JoinTokens(store, ring)
  const jobs = new JobBoard({ store, sessions, connections, grace, events: jobEvents, peers })
  const signIns = new SignIns({
    keys,
    epoch,
    generation: store.generation,
    mustExpireFirst: (minion) => jobs.mustExpireFirst(minion),
    settings,
    ring,
    joinTokens,
    sessions,
    connections,
    drain,
    peers,
    options,
    log,
  })
  const rollouts = new Rollouts(store, jobs, queues, log)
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
    signIns.keyChanged(id)
    if (!revoked) return
    sessions.revoke(id)
    for (const holder of [grains, pillar, presence, jobs.uploads]) holder.forget(id)
  }
  connections.onArrival = (id) => {
    grace.returned(id)
    presence.arrived(id)
  }
  connections.onStranded = (seats, stopped) => {
    const slowestMs = seats.reduce((slowest, { heartbeatMs }) => Math.max(slowest, heartbeatMs), 0)
    grace.expect(
      seats.map(({ id }) => id),
      stopped ? 0 : MISSED_HEARTBEATS * slowestMs,
    )
  }
  peers.on('pillar', ({ id, query }) => pillar.servedElsewhere(id, query))
  const files = new FileServer(new FolderBackend(options, treeOptionsOf(opts), store, log), store)
  return {
    ...base,
    ...{ keys, requests, bus, files, queue, member, pillar },
    ...{ ring, joinTokens, grains, sessions, connections, drain, signIns, presence },
    ...{ fleet, mine, jobs, rollouts, events, jobEvents },
  }
}

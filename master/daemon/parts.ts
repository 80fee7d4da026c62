import { SHARED_WITH_MINIONS } from '../../shared/config/master-options.ts'
import { PILLAR_OPTIONS } from '../../shared/config/pillar-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { Acl } from '../control/access/acl.ts'
import { PeerInterface } from '../control/access/peer-interface.ts'
import { fleetHandlers } from '../control/server/fleet-handlers.ts'
import { gitHandlers } from '../control/server/git-handlers.ts'
import { jobHandlers } from '../control/server/job-handlers.ts'
import { keyHandlers } from '../control/server/key-handlers.ts'
import { masterHandlers } from '../control/server/master-handlers.ts'
import { OperatorServer } from '../control/server/server.ts'
import type { MasterConfig } from '../core/config.ts'
import { EventLog } from '../core/events/event-log.ts'
import { JobEvents } from '../core/events/job-events.ts'
import { MinionEvents } from '../core/events/minion-events.ts'
import { ConnectionRegistry } from '../core/fleet/connections.ts'
import { GrainCache } from '../core/fleet/grain-cache.ts'
import { Mine } from '../core/fleet/mine.ts'
import { MineReads } from '../core/fleet/mine-reads.ts'
import { Presence } from '../core/fleet/presence.ts'
import { PushedFiles } from '../core/fleet/pushed-files.ts'
import { ReconnectGrace } from '../core/fleet/reconnect-grace.ts'
import { JobService } from '../core/jobs/job-service.ts'
import { Rollouts } from '../core/jobs/rollouts.ts'
import { JoinTokens } from '../core/keys/join-tokens.ts'
import { KeyRing } from '../core/keys/key-ring.ts'
import type { Peers } from '../core/peers.ts'
import { MasterTops } from '../core/pillar/master-tops.ts'
import { PillarRequests } from '../core/pillar/requests.ts'
import { PillarService } from '../core/pillar/service.ts'
import { ThreadPool } from '../core/pillar/threads/thread-pool.ts'
import type { Store } from '../core/store.ts'
import type { TaskQueues } from '../core/task-queues.ts'
import { Bus } from '../transports/brine/bus.ts'
import { Drain } from '../transports/brine/drain.ts'
import { RequestSocket } from '../transports/brine/request-socket.ts'
import { BrineServer } from '../transports/brine/server.ts'
import { Sessions } from '../transports/brine/sessions.ts'
import type { SaltSetup, SaltTransport } from '../transports/salt/server.ts'
import { openMember } from './backends.ts'
import { AutomationProcess } from './children/automation.ts'
import { PeerRunnerProcess } from './children/peer-runners.ts'
import { ReturnerProcess } from './children/returners.ts'
import { WebProcesses } from './children/supervised-process.ts'
import { HealthMonitor } from './health-monitor.ts'
import { openTrees } from './trees.ts'

/** What differs between a single master and one of a cluster. */
export interface Backends {
  readonly store: Store
  readonly peers: Peers
  readonly queues: TaskQueues
}

export type Parts = Awaited<ReturnType<typeof buildParts>>

/** Builds each part from those before it. Nothing listens yet. */
export async function buildParts(config: MasterConfig, acl: Acl, { store, peers, queues }: Backends, log: Logger) {
  const { options, opts } = config
  const { secretKey, epoch } = await store.identity()
  const keys = new KeyPair(secretKey)
  const events = new EventLog(store, peers, options.secret_keys)
  const ring = await KeyRing.load({ store, peers, eventLog: events, options, log })
  const joinTokens = new JoinTokens(store, ring)
  const grains = await GrainCache.load(store, ring, peers)

  const sessions = new Sessions(new RequestSocket(keys, options), new Bus(keys.publicKey, options), options, log)
  const drain = new Drain(sessions, peers)
  const salt = await openSalt({ store, ring, options, settings: config.settings, log })
  const connections = new ConnectionRegistry(salt ? [sessions, salt.publisher] : [sessions], ring, peers)
  const presence = await Presence.load({ store, ring, connections, peers, events, options })

  const grace = new ReconnectGrace(grains.ids(), connections)
  const jobEvents = new JobEvents(store, options.secret_keys)
  const jobs = new JobService({ store, ring, connections, grace, events, peers, log })

  const { files, git } = await openTrees(config, store, peers, log)
  const rollouts = new Rollouts({ store, jobs, files, queues, log })
  const pool = new ThreadPool({ threads: options.worker_threads, memoryMb: options.worker_memory_mb, log })
  const member = await openMember({ config, log, connections, drain, pool })
  const renders = member?.queue ?? pool
  const known = { ring, grains, nodegroups: options.nodegroups, peers }
  const mineReads = new MineReads(store, known)
  const latestGit = git && (() => git.mirrors.latest())
  const pillar = new PillarService({ opts, log, queue: renders, mineDigests: mineReads.digests, latestGit })
  const fleet = { ...known, pillar }
  const mine = new Mine(store, fleet, mineReads)
  const peerRunners = new PeerRunnerProcess(config, log)
  const peer = new PeerInterface({
    files,
    options,
    acl,
    store,
    fleet,
    jobs,
    rollouts,
    log,
    depthOf: (jid) => jobEvents.depthOf(jid),
    run: (call) => peerRunners.run(call),
  })

  const services = {
    jobs,
    grains,
    files,
    mine,
    peer,
    pushedFiles: new PushedFiles(options),
    tops: new MasterTops(opts, readOptions(PILLAR_OPTIONS, opts).pillar_render_timeout * 1000, log),
    pillar: new PillarRequests(pillar, files, ring, peers),
    events: new MinionEvents(events, jobEvents),
  }
  const server = new BrineServer(services, {
    keys,
    epoch,
    generation: store.generation,
    settings: settingsForMinions(config),
    ring,
    joinTokens,
    jobs,
    sessions,
    connections,
    drain,
    peers,
    options,
    log,
  })
  const saltServer = salt?.serverFor(services, server.openFiles)

  const health = new HealthMonitor({
    options,
    store,
    ring,
    connections,
    server,
    saltServer,
    jobs,
    files,
    mirrors: git?.mirrors,
    pillar,
    member,
  })
  const handlers = {
    ...keyHandlers({ store, ring, joinTokens, peers, masterKey: keys.publicKey, isRunning: true }),
    ...jobHandlers({ store, jobs, rollouts, files, fleet, options }),
    ...fleetHandlers({ fleet, presence, connections, mine }),
    ...gitHandlers(files, git),
    ...masterHandlers({ store, peers, events, jobEvents, files, health }),
  }
  const operators = new OperatorServer({ config, log, fleet, store }, acl, handlers)
  const automation = new AutomationProcess(config, { store, jobs }, log)
  const web = new WebProcesses(config, log)
  return {
    fleet,
    handlers,
    jobs,
    rollouts,
    presence,
    files,
    pillar,
    renders,
    member,
    server,
    saltServer,
    operators,
    automation,
    peerRunners,
    returners: new ReturnerProcess(config, store, log),
    web,
  }
}

/** Without `salt_minions`, none of that transport's code is loaded. */
async function openSalt(setup: SaltSetup): Promise<SaltTransport | undefined> {
  if (!setup.options.salt_minions) return undefined
  const { openSaltTransport } = await import('../transports/salt/server.ts')
  return openSaltTransport(setup)
}

/** The options that decide how minions compile states, as an encoded dict. */
function settingsForMinions({ settings, options }: MasterConfig): Uint8Array {
  const shared = new Dict([...settings].filter(([name]) => SHARED_WITH_MINIONS.includes(str(name))))
  if (options.master_tops.size > 0) shared.set('has_master_tops', true)
  return encodeValue(shared)
}

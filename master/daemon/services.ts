import { SHARED_WITH_MINIONS } from '../../shared/config/master-options.ts'
import { KeyPair } from '../../shared/crypto/keys.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import { Dict } from '../../shared/values/dict.ts'
import { str } from '../../shared/values/repr.ts'
import type { MasterConfig } from '../config/master-config.ts'
import { FileServer } from '../files/file-server.ts'
import { GrainBook } from '../fleet/grain-book.ts'
import { Homecoming } from '../jobs/homecoming.ts'
import { JobBoard } from '../jobs/job-board.ts'
import { KeyRing } from '../keys/key-ring.ts'
import { PillarService } from '../pillar/service.ts'
import { Gate } from '../sessions/gate.ts'
import { Sessions } from '../sessions/sessions.ts'
import type { Store } from '../store/store.ts'
import { BusSocket, RequestSocket } from '../transport/sockets.ts'
import { ThreadPool } from '../work/thread-pool.ts'

/** The parts of a master. */
export interface Services {
  readonly config: MasterConfig
  readonly log: Logger
  readonly store: Store
  readonly keys: KeyPair
  readonly requests: RequestSocket
  readonly bus: BusSocket
  readonly ring: KeyRing
  readonly grains: GrainBook
  readonly sessions: Sessions
  readonly gate: Gate
  readonly jobs: JobBoard
  readonly files: FileServer
  readonly queue: ThreadPool
  readonly pillar: PillarService
}

/** Builds the parts and wires them together. Nothing listens yet. */
export async function assemble(config: MasterConfig, store: Store, log: Logger): Promise<Services> {
  const { options, opts } = config
  const [{ secretKey, epoch }, ring, grains] = await Promise.all([
    store.identity(),
    KeyRing.load(store, options, log),
    GrainBook.load(store),
  ])
  const keys = new KeyPair(secretKey)
  const requests = new RequestSocket(keys, options)
  const bus = new BusSocket(keys, options)
  const sessions = new Sessions(requests, bus, options.publish_session * 1000, log)
  const homecoming = new Homecoming(grains.ids())
  const settings = encodeValue(
    new Dict([...config.settings].filter(([name]) => SHARED_WITH_MINIONS.includes(str(name)))),
  )
  const gate = new Gate({
    keys,
    epoch,
    settings,
    ring,
    sessions,
    options,
    log,
    onConnected: (id) => homecoming.returned(id),
  })
  const jobs = new JobBoard(store, sessions, homecoming)
  const queue = new ThreadPool({ threads: options.worker_threads, memoryMb: options.worker_memory_mb, log })
  const pillar = new PillarService({ opts, log, queue })

  ring.onChange = ({ id, revoked, closed }) => {
    gate.keyChanged(id)
    if (!revoked) return
    sessions.revoke(id)
    for (const holder of [grains, pillar, jobs.uploads]) holder.forget(id)
    jobs.announce(closed)
  }
  return {
    config,
    log,
    store,
    keys,
    requests,
    bus,
    ring,
    grains,
    sessions,
    gate,
    jobs,
    queue,
    pillar,
    files: new FileServer(options, log),
  }
}

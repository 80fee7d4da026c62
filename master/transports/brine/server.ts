import type { MasterPaths } from '../../core/config.ts'
import type { LaneStats } from '../lane.ts'
import type { MinionServices } from '../services.ts'
import { Dispatcher, type LaneName } from './dispatcher.ts'
import { type OpenFileStats, OpenFiles } from './open-files.ts'
import { minionRoutes } from './routes.ts'
import { type SignInSetup, SignIns } from './sign-ins.ts'
import { Uploads } from './uploads.ts'

export interface ServerStats {
  readonly sessions: number
  readonly signIns: number
  /** Ids for which a second daemon was turned away lately. */
  readonly clones: readonly string[]
  readonly lanes: Readonly<Record<LaneName, LaneStats>>
  readonly openFiles: OpenFileStats
}

/** Answers the requests of Brine's own minions. `Sessions` is the other half of this transport, which the core calls. */
export class BrineServer {
  readonly openFiles: OpenFiles
  readonly #signIns: SignIns
  readonly #uploads: Uploads
  readonly #dispatcher: Dispatcher

  constructor(
    services: MinionServices,
    private readonly setup: SignInSetup,
  ) {
    const { sessions, drain, ring, generation, options, log } = setup
    this.#signIns = new SignIns(setup)
    this.#uploads = new Uploads(ring)
    this.openFiles = new OpenFiles(sessions, log)
    const routes = minionRoutes(services, {
      signIns: this.#signIns,
      sessions,
      drain,
      uploads: this.#uploads,
      generation,
    })
    this.#dispatcher = new Dispatcher(sessions.requests, sessions, this.openFiles.guard(routes), log, options)
  }

  async bind(): Promise<void> {
    this.openFiles.countOwn()
    const { sessions } = this.setup
    await sessions.bus.bind((topic, subscribed) => sessions.subscriptionChanged(topic, subscribed))
    await sessions.requests.bind()
  }

  /** The folder of the operators' socket must exist. */
  serve({ shortageNotice }: MasterPaths): void {
    const { sessions } = this.setup
    this.openFiles.openNotice(shortageNotice)
    // A socket that fails is beyond repair here; the unhandled rejection ends the process.
    void sessions.requests.serve((routingId, frames) => this.#dispatcher.receive(routingId, frames))
  }

  /** Ends silent sessions and abandoned uploads. To be called a few times a second. */
  sweep(): void {
    this.setup.sessions.sweep()
    this.#uploads.sweep()
    this.openFiles.check()
  }

  stats(): ServerStats {
    return {
      sessions: this.setup.sessions.counts.sessions,
      signIns: this.#signIns.count,
      clones: this.#signIns.clones,
      lanes: this.#dispatcher.stats(),
      openFiles: this.openFiles.stats(),
    }
  }

  async close(): Promise<void> {
    this.setup.sessions.requests.close()
    await this.setup.sessions.bus.close()
    this.openFiles.close()
  }
}

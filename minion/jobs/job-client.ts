import { setMaxListeners } from 'node:events'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { Link, type LinkSetup, type SessionUser } from '../link/link.ts'
import type { Session } from '../link/sign-in.ts'
import { Subscription } from '../link/subscription.ts'
import { type Executor, Intake } from './intake.ts'
import type { JobRecords } from './journal.ts'
import { Courier } from './report-sender.ts'

interface JobClientSetup extends Omit<LinkSetup, 'role' | 'onSession'> {
  readonly records: JobRecords
  readonly executor: Executor
  grains(): Uint8Array
}

/** The whole of a daemon's dealings with its master: the link, jobs coming in, and reports going out. */
export class JobClient {
  readonly link: Link
  readonly courier: Courier
  /** The master's options for its minions, from the latest session. */
  settings: Uint8Array | undefined

  readonly #intake: Intake
  readonly #stop = new AbortController()

  constructor(private readonly setup: JobClientSetup) {
    const { signal } = this.#stop
    setMaxListeners(0, signal)
    this.link = new Link({ ...setup, role: 'daemon', onSession: (session) => this.#begin(session) })
    this.courier = new Courier({ ...setup, channel: this.link, signal })
    this.#intake = new Intake({ ...setup, channel: this.link, courier: this.courier, signal })
  }

  start(): this {
    this.link.start()
    this.courier.wake()
    return this
  }

  close(): Promise<void> {
    this.#stop.abort()
    return this.link.close()
  }

  #begin(session: Session): SessionUser {
    const { options, log, grains } = this.setup
    this.settings = session.settings
    void this.#meet(session.generation).then(() => this.courier.wake())
    const subscription = new Subscription({ session, options, log, grains, onJob: (job) => this.#intake.receive(job) })
    return {
      heartbeat: (answer) => {
        subscription.heartbeat(answer)
        void this.#meet(answer.generation).then((isNew) => isNew && this.courier.wake())
      },
      end: () => subscription.end(),
    }
  }

  /** True if recent reports are to be offered again. */
  #meet(generation: string): Promise<boolean> {
    const { records, log } = this.setup
    return records.meetGeneration(generation).catch((error: unknown) => {
      log.error(`cannot offer recent reports again: ${describeError(error)}`)
      return false
    })
  }
}

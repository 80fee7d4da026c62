import { setMaxListeners } from 'node:events'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { Link, type LinkSetup, type SessionUser } from '../link/link.ts'
import type { Session } from '../link/sign-in.ts'
import { Subscription } from '../link/subscription.ts'
import { type Executor, Intake } from './intake.ts'
import type { JobRecords } from './journal.ts'
import { ReportSender } from './report-sender.ts'

interface JobClientSetup extends Omit<LinkSetup, 'role' | 'onSession'> {
  readonly records: JobRecords
  readonly executor: Executor
  grains(): Uint8Array
}

/** The whole of a daemon's dealings with its master: the link, jobs coming in, and reports going out. */
export class JobClient {
  readonly link: Link
  readonly reportSender: ReportSender
  /** The master's options for its minions, from the latest session. */
  settings: Uint8Array | undefined

  readonly #intake: Intake
  readonly #stop = new AbortController()

  constructor(private readonly setup: JobClientSetup) {
    const { signal } = this.#stop
    setMaxListeners(0, signal)
    this.link = new Link({ ...setup, role: 'daemon', onSession: (session) => this.#begin(session) })
    this.reportSender = new ReportSender({ ...setup, channel: this.link, signal })
    this.#intake = new Intake({ ...setup, channel: this.link, reportSender: this.reportSender, signal })
  }

  start(): this {
    this.link.start()
    this.reportSender.sendSpooled()
    return this
  }

  close(): Promise<void> {
    this.#stop.abort()
    return this.link.close()
  }

  #begin(session: Session): SessionUser {
    const { options, log, grains } = this.setup
    this.settings = session.settings
    void this.#noteGeneration(session.generation).then(() => this.reportSender.sendSpooled())
    const subscription = new Subscription({ session, options, log, grains, onJob: (job) => this.#intake.receive(job) })
    return {
      heartbeat: (answer) => {
        subscription.heartbeat(answer)
        void this.#noteGeneration(answer.generation).then((isNew) => {
          if (isNew) this.reportSender.sendSpooled()
        })
      },
      end: () => subscription.end(),
    }
  }

  /** True if recent reports are to be offered again. */
  #noteGeneration(generation: string): Promise<boolean> {
    const { records, log } = this.setup
    return records.noteGeneration(generation).catch((error: unknown) => {
      log.error(`cannot offer recent reports again: ${describeError(error)}`)
      return false
    })
  }
}

import type { Progress } from '../../modules/api/agent.ts'
import { Notifier } from '../../shared/base/async/wait.ts'
import { MAX_PROGRESS_LENGTH } from '../../shared/protocol/limits.ts'
import type { JobProgress } from '../../shared/protocol/messages.ts'
import type { Channel } from '../link/channel.ts'

const INTERVAL_MS = 200
const MAX_STATE_ID_LENGTH = 255
const GAP = '[...]\n'
/** A report is not kept waiting for the last words before it any longer than this. */
const FINAL_WAIT_MS = 1000

/** Tells the master how a job is going, while an operator watches. Until one does, it only keeps the latest. */
export class ProgressSender {
  #state: JobProgress['state']
  #output = ''
  #unsent = false
  #sending: Promise<void> | undefined
  #finishing = false
  readonly #sendNow = new Notifier()

  constructor(
    private readonly jid: string,
    private readonly channel: Channel,
    private watched: boolean,
  ) {}

  note(progress: Progress): void {
    if (progress.kind === 'result' || progress.kind === 'changing') return
    if (progress.kind === 'state')
      this.#state = { id: progress.id.slice(0, MAX_STATE_ID_LENGTH), index: progress.index, total: progress.total }
    else this.#output += progress.text
    if (this.#output.length > MAX_PROGRESS_LENGTH) this.#output = GAP + this.#output.slice(-MAX_PROGRESS_LENGTH / 2)
    this.#unsent = true
    this.#startSending()
  }

  /** Someone has begun to watch. */
  resume(): void {
    this.watched = true
    this.#unsent = this.#state !== undefined || this.#output !== ''
    this.#startSending()
  }

  async finish(): Promise<void> {
    this.#finishing = true
    this.#sendNow.notify()
    if (this.#sending === undefined) return
    const done = new Notifier()
    void this.#sending.then(() => done.notify())
    await done.wait(FINAL_WAIT_MS)
  }

  #startSending(): void {
    if (this.watched && this.#unsent) this.#sending ??= this.#sendAll()
  }

  async #sendAll(): Promise<void> {
    while (this.watched && this.#unsent) {
      const update = { jid: this.jid, state: this.#state, output: this.#output }
      this.#output = ''
      this.#unsent = false
      // Progress is a courtesy. After a fault, the master says again that it is wanted.
      this.watched = await this.channel.request('progress', update).then(
        ({ watched }) => watched,
        () => false,
      )
      if (!this.#finishing) await this.#sendNow.wait(INTERVAL_MS)
    }
    this.#sending = undefined
  }
}

import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { printable } from '../../shared/base/text/terminal.ts'
import type { MasterClient } from '../control/client/client.ts'
import type { ProgressUpdate } from '../core/jobs/watch-job.ts'
import { LiveView } from './live-view.ts'

export interface WatcherSetup {
  readonly jid: string
  readonly master: MasterClient
  /** Draw the live view on standard error. */
  readonly live: boolean
  readonly color: boolean
  /** Where commands' output goes as it is written, if anywhere. */
  readonly outputTo?: NodeJS.WritableStream
}

/** A job that ends sooner than this shows no view, and costs the minions no progress. */
const QUIET_START_MS = 500
/** The last output of a job is in the update that follows its end. */
const LAST_UPDATE_MS = 1000
const MAX_UNENDED_LINE = 4096

/** Shows a job while it runs. Minions send progress only as long as this listens. */
export class Watcher {
  readonly #view: LiveView | undefined
  readonly #stop = new AbortController()
  /** By minion, what has come since its last line break. */
  readonly #unended = new Map<string, string>()
  readonly #listening: Promise<void>

  constructor(private readonly setup: WatcherSetup) {
    this.#view = setup.live ? new LiveView(process.stderr, setup.jid, setup.color) : undefined
    this.#listening = this.#listen()
  }

  /** Anything else that prints must do it in here. */
  aside(print: () => void): void {
    this.#view?.clear()
    print()
  }

  async close(): Promise<void> {
    if (this.setup.outputTo) await Promise.race([this.#listening, pause(LAST_UPDATE_MS, this.#stop.signal)])
    this.#stop.abort()
    await this.#listening
    this.aside(() => {
      for (const [minion, rest] of this.#unended) if (rest !== '') this.#write(minion, [rest])
    })
  }

  async #listen(): Promise<void> {
    const { jid, master, outputTo } = this.setup
    const { signal } = this.#stop
    const backoff = new Backoff(200, 5000)
    for (await pause(outputTo ? 0 : QUIET_START_MS, signal); !signal.aborted; await pause(backoff.next(), signal)) {
      try {
        for await (const update of master.stream('progress', { jid }, signal)) this.#show(update)
        return
      } catch (error) {
        // What has become of the master is for the one who waits for results to say.
        if (!(error instanceof BrineError)) throw error
      }
    }
  }

  #show(update: ProgressUpdate): void {
    const { outputTo } = this.setup
    if (outputTo && update.output.length + update.dropped > 0) {
      this.#view?.clear()
      for (const { minion, text } of update.output) this.#take(minion, text)
      if (update.dropped > 0)
        outputTo.write(`[${update.dropped} characters were left out here; the results have them]\n`)
    }
    this.#view?.draw(update)
  }

  #take(minion: string, text: string): void {
    const lines = ((this.#unended.get(minion) ?? '') + text).split(/\r\n|[\r\n]/)
    const isTooLong = (lines.at(-1)?.length ?? 0) > MAX_UNENDED_LINE
    const unended = isTooLong ? undefined : lines.pop()
    this.#unended.set(minion, unended ?? '')
    this.#write(minion, lines)
  }

  #write(minion: string, lines: readonly string[]): void {
    this.setup.outputTo?.write(printable(lines.map((line) => `${minion} | ${line}\n`).join('')))
  }
}

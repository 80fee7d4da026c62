import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { BrineError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { entryPoint } from '../../shared/system/process/entry-point.ts'
import type {
  BeaconEvent,
  CacheUpdate,
  EnginesStart,
  FromDaemon,
  StartMessage,
  ToDaemon,
} from '../jobs/job-messages.ts'
import type { Channel } from '../link/channel.ts'

export interface BeaconListener {
  /** Lets go of the process, which then ends. */
  readonly signal: AbortSignal
  onEvent(event: BeaconEvent): void
}

/** Starts the processes that jobs run in, and lends them the daemon's link, which saves the master a sign-in for each. */
export class JobProcesses {
  readonly #children = new Map<ChildProcess, StartMessage | EnginesStart>()

  constructor(
    private readonly channel: () => Channel,
    private readonly onUpdate: (update: CacheUpdate) => void,
  ) {}

  /** Resolves when the process has ended, with how it ended. */
  async run(start: StartMessage | EnginesStart, listener?: BeaconListener): Promise<string> {
    // A session of its own keeps the job out of reach of signals that are meant for the daemon.
    const child = fork(entryPoint(start.kind === 'engines' ? 'brine-job-engines' : 'brine-job'), {
      detached: true,
      cwd: '/',
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    })
    const gone = new AbortController()
    this.#children.set(child, start)
    child.on('message', (message: ToDaemon) => {
      if (message.kind === 'beaconEvent') listener?.onEvent(message)
      else void this.#serve(child, message, gone.signal)
    })
    listener?.signal.addEventListener('abort', () => release(child), { signal: gone.signal })
    try {
      tell(child, start)
      const [status, signal] = await once(child, 'close')
      return signal === null ? `status ${status}` : `signal ${signal}`
    } catch (error) {
      return messageOf(error)
    } finally {
      gone.abort()
      this.#children.delete(child)
    }
  }

  pidOf(jid: string): number | undefined {
    return this.#childOf(jid)?.pid
  }

  tellWatched(jid: string): void {
    const child = this.#childOf(jid)
    if (child !== undefined) tell(child, { kind: 'watched' })
  }

  /** Leaves running jobs to finish by themselves. The next daemon finds their reports. */
  release(): void {
    for (const child of this.#children.keys()) release(child)
  }

  #childOf(jid: string): ChildProcess | undefined {
    return [...this.#children].find(([, start]) => start.kind === 'job' && start.job.jid === jid)?.[0]
  }

  async #serve(child: ChildProcess, message: Exclude<ToDaemon, BeaconEvent>, signal: AbortSignal): Promise<void> {
    if (message.kind !== 'request') return this.onUpdate(message)
    const { id, type, body, persist } = message
    try {
      tell(child, { kind: 'answer', id, body: await this.channel().request(type, body, { persist, signal }) })
    } catch (error) {
      tell(child, {
        kind: 'refusal',
        id,
        code: error instanceof BrineError ? error.code : 'failed',
        message: messageOf(error),
      })
    }
  }
}

function release(child: ChildProcess): void {
  if (child.connected) child.disconnect()
  child.unref()
}

/** A process that has gone needs no answer. */
function tell(child: ChildProcess, message: FromDaemon): void {
  if (child.connected) child.send(message, () => {})
}

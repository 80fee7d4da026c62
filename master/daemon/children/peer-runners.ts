import type { ChildProcess } from 'node:child_process'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerOutcome } from '../../../shared/protocol/peer-calls.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { PeerRun } from '../../control/access/peer-interface.ts'
import type { MasterConfig } from '../../core/config.ts'
import type { FromChild } from './messages.ts'
import { SupervisedProcess } from './supervised-process.ts'

/** How long a call waits for the process to start, or to start again. */
const START_MS = 30_000

export interface ToPeerRunners extends PeerRun {
  readonly serial: number
}

export interface FromPeerRunners extends RunnerOutcome {
  readonly kind: 'ran'
  readonly serial: number
}

/** Keeps the process in which the runners of `peer_run` run, if any are granted. */
export class PeerRunnerProcess {
  readonly #process: SupervisedProcess
  readonly #changed = new Notifier()
  /** Each is given undefined if the process ends first. */
  readonly #waiting = new Map<number, (outcome: RunnerOutcome | undefined) => void>()
  #ready: ChildProcess | undefined
  #serial = 0

  constructor(
    private readonly config: MasterConfig,
    log: Logger,
  ) {
    const role = { entry: 'peer-runner-process', title: 'peer_run' }
    this.#process = new SupervisedProcess({ ...role, onSpawn: (child) => this.#adopt(child) }, config, log)
  }

  /** The process uses the operators' socket, so that must be listening. */
  start(): void {
    if (this.config.options.peer_run.size > 0) this.#process.start()
  }

  stop(): Promise<void> {
    return this.#process.stop()
  }

  async run(call: PeerRun): Promise<RunnerOutcome> {
    if (this.#ready === undefined) await this.#changed.wait(START_MS)
    const child = this.#ready
    if (child === undefined) throw new BrineError('failed', "the master's peer_run process is not running; see its log")
    const serial = this.#serial++
    const outcome = await new Promise<RunnerOutcome | undefined>((resolve) => {
      this.#waiting.set(serial, resolve)
      // A child that has gone is dealt with when it exits.
      child.send({ ...call, serial } satisfies ToPeerRunners, () => {})
    })
    this.#waiting.delete(serial)
    if (outcome === undefined)
      throw new BrineError('failed', `the master's peer_run process ended, and ${call.fun} may have run in part`)
    return outcome
  }

  #adopt(child: ChildProcess): void {
    child.on('message', (message: FromChild | FromPeerRunners) => {
      if (message.kind === 'ran')
        this.#waiting.get(message.serial)?.({ failed: message.failed, payload: message.payload })
      if (message.kind !== 'ready') return
      this.#ready = child
      this.#changed.notify()
    })
    child.once('exit', () => {
      this.#ready = undefined
      for (const settle of this.#waiting.values()) settle(undefined)
    })
  }
}

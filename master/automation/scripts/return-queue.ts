import { Notifier } from '../../../shared/base/async/wait.ts'
import { naturalFormat } from '../../../shared/cli/printer.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { isWithheld } from '../../../shared/protocol/payload.ts'
import { isStateRun } from '../../../shared/secrets/unmask.ts'
import { outcomesAcrossRestarts } from '../../control/client/across-restarts.ts'
import { outcomesOf } from '../../control/client/jobs.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { Outcome } from '../../core/store.ts'
import { ProgramResults, realResult, shownResult } from '../../display/outcomes.ts'
import { needsRealValues } from '../results.ts'
import type { RunnerCaller } from '../runner.ts'

/** Reports wait compressed, and this many are opened at once. */
const PAGE = 100

/** The outcomes of the jobs that one loop of a script is waiting for. */
export class ReturnQueue {
  readonly #ready: { readonly job: Dict; readonly outcome: Outcome }[] = []
  readonly #changed = new Notifier()
  readonly #results = new ProgramResults()
  #following = 0
  #failure: { readonly error: unknown } | undefined
  #isDropped = false

  constructor(private readonly caller: RunnerCaller) {}

  get isOpen(): boolean {
    return this.#following + this.#ready.length > 0 || this.#failure !== undefined
  }

  /** Without `patienceMs`, only what the store holds now is given. Throws for a job that the caller may not see. */
  async follow(jid: string, patienceMs: number | undefined): Promise<void> {
    const { master } = this.caller
    const { job } = await master.ask('job', { jid })
    const { fun, user } = job
    const reading = { unmask: needsRealValues(fun, this.caller) }
    const outcomes =
      patienceMs === undefined
        ? await outcomesOf(jid, master, reading)
        : outcomesAcrossRestarts(jid, patienceMs, master, reading)
    const fun_args = argumentList(job, this.caller.config.options.secret_keys)
    void this.#collect(Dict.of({ cmd: '_return', jid, fun, fun_args, user }), outcomes)
  }

  /** Empty if nothing comes in time. What had arrived before a failure is given first. */
  async take(waitMs: number): Promise<Dict> {
    if (this.#ready.length === 0 && this.#failure === undefined && this.isOpen) await this.#changed.wait(waitMs)
    if (this.#ready.length === 0 && this.#failure !== undefined) throw this.#failure.error
    const returns = this.#ready.splice(0, PAGE).map(({ job, outcome }) => this.#returnOf(job, outcome))
    return Dict.of({ returns, is_open: this.isOpen, why_masked: this.#results.whyWithheld ?? '' })
  }

  /** The jobs go on. */
  drop(): void {
    this.#isDropped = true
  }

  async #collect(job: Dict, outcomes: AsyncIterable<Outcome> | Iterable<Outcome>): Promise<void> {
    this.#following++
    try {
      for await (const outcome of outcomes) {
        if (this.#isDropped) return
        this.#ready.push({ job, outcome })
        this.#changed.notify()
      }
    } catch (error) {
      this.#failure = { error }
    } finally {
      this.#following--
      this.#changed.notify()
    }
  }

  /** `job` has the fields that all its returns share. */
  #returnOf(job: Dict, outcome: Outcome): Dict {
    const fun = str(job.get('fun') ?? '')
    const { jid, minion: id, status, retcode, payload } = outcome
    if (payload === null) return Dict.of({ id, jid, fun, reason: shownResult(outcome) })
    const { secrets } = this.caller
    const fields = job.copy().update(Dict.of({ id, retcode: retcode ?? 1, success: status === 'succeeded' }))
    if (naturalFormat(fun) === 'highstate') fields.set('out', 'highstate')
    if (secrets !== undefined) return fields.set('return', realResult(outcome, secrets))
    if (isStateRun(fun)) return fields.set('return', shownResult(outcome))
    if (isWithheld(payload)) fields.set('masked', true)
    return fields.set('return', this.#results.of(outcome))
  }
}

import type { Context } from '../../modules/api/context.ts'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { timeSince } from '../../shared/system/log/trace.ts'
import { type Chunk, chunkOf, functionOf, tagOf } from '../compile/lower.ts'
import { describeProblem } from '../compile/problems.ts'
import { whyDisabled } from './disabled.ts'
import { type Ending, hasChanged, resultOf, unchanged } from './ending.ts'
import { execute, needsProcessUmask, type Turn } from './execute.ts'
import type { Graph } from './graph.ts'
import { Ledger, type Tally } from './ledger.ts'
import { anyChanged, anyFailed, checkRequisites, notFound, type RequisiteResult } from './requisite-checks.ts'
import type { Step } from './run-order.ts'
import type { Session } from './session.ts'
import { type Dependence, shownRequisites } from './shown-requisites.ts'
import { PendingTriggers, type TriggerKind, triggerKindOf } from './triggers.ts'

const OWED_NOTE = 'Triggered by a change in an earlier run.'

/** What a state's trigger of one kind comes to in this run. */
interface Trigger {
  readonly changed: boolean
  /** An earlier run left it unanswered. It goes on waiting while a state that it follows is failing. */
  readonly pending: boolean
}

/** Takes the steps of one run in order, and keeps their results. */
export class Runner {
  readonly ledger = new Ledger()
  readonly #predictions = new Ledger()
  /** In the order in which the states started. A parallel state holds its place with None. */
  readonly results = new Dict()
  readonly #runNumbers = new Map<Chunk, number>()
  readonly #running = new Map<Chunk, Promise<void>>()
  readonly #triggers: PendingTriggers | undefined
  readonly #lowstate: readonly Dict[]
  #total = 0
  #changePending = false
  #failedHard = false

  constructor(
    private readonly graph: Graph,
    private readonly session: Session,
  ) {
    const { agent, log } = session.context
    if (session.options.state_remember_triggers) this.#triggers = new PendingTriggers(agent.dataDirectory, graph, log)
    this.#lowstate = graph.chunks.map(({ low }) => low)
  }

  async run(steps: readonly Step[]): Promise<void> {
    this.#total = steps.filter(({ predicting }) => !predicting).length
    for (const step of steps) {
      const { chunk, predicting, requisites } = step
      if (this.#running.size > 0) await this.#waitForRequisites(step)
      if (this.#failedHard) break
      if (predicting) {
        this.#predictions.endings.set(chunk, await this.#decide(step))
        continue
      }
      const parallel = await this.#isParallel(chunk)
      const turn = this.#record(chunk, requisites, () => this.#decide(step), parallel)
      if (parallel)
        this.#running.set(
          chunk,
          turn.finally(() => this.#running.delete(chunk)),
        )
      else await turn
    }
    await this.#quiet()
  }

  /** After all the states, calls the reaction of each that listens to one that changed. */
  async runListeners(): Promise<void> {
    const heard = new Map<Chunk, Tally[]>()
    // Those that have heard a change come first, in the order in which they heard it.
    for (const changed of [true, false])
      for (const { listener, group } of this.graph.listens)
        if (anyChanged(this.ledger.tally(group)) === changed) appendTo(heard, listener, this.ledger.tally(group))
    this.#failedHard = false
    for (const [listener, tallies] of heard) {
      const trigger = this.#triggerOf(listener, 'listen', tallies)
      if (this.#failedHard || !(trigger.changed || (trigger.pending && this.ledger.endings.has(listener)))) continue
      const low = listener.low.copy().set('__id__', `listener_${listener.id}`).set('fun', 'mod_watch')
      this.#total++
      const heardFrom = tallies.map(({ changed }) => ({ kind: 'listen', group: changed }))
      await this.#record(chunkOf(low, listener.locate), heardFrom, async () => {
        const beforeChange = (): void => this.session.context.agent.report({ kind: 'changing' })
        const turn = { ...this.#turn(false), reactOnly: true, triggeredBy: [], beforeChange }
        const ending = this.#refuseDisabled(listener) ?? (await execute(listener, turn, this.session))
        return this.#answer(listener, ending, [['listen', trigger]])
      })
    }
    await this.#reportUnmatchedListens()
  }

  /** As in Salt, a bare name that matches nothing passes, and so does a `listen_in` that had nothing to tell. */
  async #reportUnmatchedListens(): Promise<void> {
    for (const { kind, chunk, module, name, locate } of this.graph.unmatchedListens) {
      if (module === 'id' || (kind === 'listen_in' && !anyChanged(this.ledger.tally([chunk])))) continue
      const low = Dict.of({
        state: 'Listen_Error',
        __id__: `listen_${name}`,
        name: `listen_${module}`,
        fun: 'Listen_Error',
      })
      const stand = chunkOf(low, locate)
      if (!this.results.has(tagOf(stand)))
        await this.#record(stand, [], async () =>
          unchanged(false, `Referenced state ${module}: ${name} does not exist`),
        )
    }
  }

  async #record(
    chunk: Chunk,
    requisites: readonly Dependence[],
    work: () => Promise<Ending>,
    parallel = false,
  ): Promise<void> {
    const { context, options, test } = this.session
    const runNumber = this.results.size
    this.results.set(tagOf(chunk), null)
    this.#runNumbers.set(chunk, runNumber)
    context.agent.report({ kind: 'state', id: chunk.id, index: runNumber, total: Math.max(this.#total, runNumber + 1) })
    const started = new Date()
    const start = performance.now()
    const unfinished = (): Dict => resultOf(chunk, unchanged(false, ''), { runNumber, started, milliseconds: 0 })
    context.agent.report({ kind: 'result', state: chunk, ended: false, read: () => [tagOf(chunk), unfinished()] })
    const state = (): string => `the state '${chunk.id}' (${functionOf(chunk)})`
    context.log.debug(() => `starting ${state()}`)
    const ending = await work()
    context.log.debug(() => `${state()} ended in ${timeSince(start)}: ${outcomeOf(ending)}`)
    const result = resultOf(chunk, ending, { runNumber, started, milliseconds: performance.now() - start })
    const shown = shownRequisites(requisites, this.ledger, this.#runNumbers)
    if (shown !== undefined) result.set('__requisites__', shown)
    if (parallel) result.set('__parallel__', true)
    this.ledger.endings.set(chunk, ending)
    this.results.set(tagOf(chunk), result)
    context.agent.report({ kind: 'result', state: chunk, ended: true, read: () => [tagOf(chunk), result] })
    this.#changePending ||= ending.result === null
    if (test) return
    this.#failedHard ||= ending.result === false && isTruthy(chunk.low.get('failhard') ?? options.failhard)
    if (hasChanged(ending)) this.#triggers?.arm(chunk)
    else this.#triggers?.disarm(chunk)
    await fireEvent(chunk, result, context)
  }

  async #decide({ chunk, predicting, requisites }: Step): Promise<Ending> {
    const missing = this.graph.missingOf(chunk)
    const refusal = this.#refuseDisabled(chunk) ?? (missing.length > 0 ? notFound(missing) : undefined)
    if (refusal !== undefined) return refusal
    const unguarded = this.#refuseUnguarded(chunk)
    if (unguarded !== undefined) return unguarded
    const beforeChange = (): void => {
      this.#triggers?.arm(chunk)
      this.session.context.agent.report({ kind: 'changing' })
    }
    const turn = { ...this.#turn(predicting), beforeChange }
    if (requisites.length === 0) return execute(chunk, turn, this.session)

    const requisiteResults = requisites.map(({ kind, group, predicted }) => ({
      kind,
      tally: (predicted ? this.#predictions : this.ledger).tally(group),
    }))
    const watched = talliesOf(requisiteResults, 'watch')
    const watch = this.#triggerOf(chunk, 'watch', watched)
    const onchanges = this.#triggerOf(chunk, 'onchanges', talliesOf(requisiteResults, 'onchanges'))
    const stopped = checkRequisites(requisiteResults, onchanges.pending)
    // A state that was predicted to fail has failed its `prereq`, and must tell the first cause rather than blame that.
    const predicted = this.#predictions.endings.get(chunk)
    if (stopped?.result === false && predicted?.result === false) return predicted
    const triggeredBy =
      watch.changed || watch.pending ? watched.flatMap(({ changed }) => changed).map(({ low }) => low) : undefined
    const ending = stopped ?? (await execute(chunk, { ...turn, triggeredBy }, this.session))
    if (predicting) return ending
    return this.#answer(chunk, ending, [
      ['watch', watch],
      ['onchanges', onchanges],
    ])
  }

  #triggerOf(chunk: Chunk, kind: TriggerKind, tallies: readonly Tally[]): Trigger {
    const changed = tallies.some(anyChanged)
    const settled = !changed && tallies.length > 0 && !tallies.some(anyFailed)
    return { changed, pending: settled && (this.#triggers?.isPending(chunk, kind) ?? false) }
  }

  #answer(chunk: Chunk, ending: Ending, triggers: readonly [TriggerKind, Trigger][]): Ending {
    if (ending.result === true && !this.session.test)
      for (const [kind, { changed, pending }] of triggers)
        if (changed || pending) this.#triggers?.markHandled(chunk, kind)
    const explained = triggers.some(([, { pending }]) => pending) && hasChanged(ending)
    return explained ? { ...ending, comment: `${ending.comment}\n${OWED_NOTE}`.trimStart() } : ending
  }

  #turn(predicting: boolean): Omit<Turn, 'beforeChange'> {
    return {
      mode: this.session.test ? 'dry-run' : predicting ? 'predict' : 'apply',
      lowstate: this.#lowstate,
      running: this.results,
      mayBeSupplied: predicting || this.#changePending,
      quiet: () => this.#quiet(),
    }
  }

  /** A misspelt requisite only warns until the day that it would have held the state back. */
  #refuseUnguarded(chunk: Chunk): Ending | undefined {
    for (const { word, meant, group, locate } of this.graph.misspeltOf(chunk)) {
      const failed = group.find((other) => this.ledger.endings.get(other)?.result === false)
      if (failed === undefined) continue
      const reason = `Not run, since '${failed.id}' failed and '${word}' seems meant to be '${meant}'.`
      return unchanged(false, describeProblem({ reason, location: locate() }))
    }
    return undefined
  }

  #refuseDisabled(chunk: Chunk): Ending | undefined {
    const reason = whyDisabled('function', functionOf(chunk), this.session.context)
    return reason === undefined ? undefined : unchanged(false, reason)
  }

  async #isParallel(chunk: Chunk): Promise<boolean> {
    const { test, context } = this.session
    return !test && isTruthy(chunk.low.get('parallel')) && !(await needsProcessUmask(chunk, context))
  }

  async #waitForRequisites({ requisites }: Step): Promise<void> {
    for (const { group } of requisites)
      if (!this.ledger.hasTally(group)) for (const member of group) await this.#running.get(member)
  }

  async #quiet(): Promise<void> {
    await Promise.all(this.#running.values())
  }
}

function outcomeOf({ result, changes, comment, skippedBy }: Ending): string {
  if (result === false) return `failed: ${comment}`
  if (result === null) return 'would change'
  if (skippedBy !== undefined) return `skipped by a ${skippedBy}`
  return changes.size > 0 ? 'changed' : 'unchanged'
}

function talliesOf(requisiteResults: readonly RequisiteResult[], wanted: TriggerKind): Tally[] {
  return requisiteResults.flatMap(({ kind, tally }) => (triggerKindOf(kind) === wanted ? tally : []))
}

/** The state has run either way, so an event that cannot be sent is only logged. */
export async function fireEvent({ low, id, name }: Chunk, result: Dict, context: Context): Promise<void> {
  const wanted = low.get('fire_event') ?? false
  if (!isTruthy(wanted)) return
  const minion = str(context.opts.get('id') ?? '')
  const tag = `salt/state_result/${context.agent.jid}/${minion}/${wanted === true ? name : str(wanted)}`
  try {
    await context.call('event.send', [tag, Dict.of({ ret: result })])
  } catch (error) {
    context.log.error(`Cannot send the event of state '${id}': ${describeError(error)}`)
  }
}

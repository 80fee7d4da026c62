import type { Context } from '../../../../modules/api/context.ts'
import { digest } from '../../../../modules/pillar/assemble/layer.ts'
import type { Input, Recorder } from '../../../../modules/pillar/compile/readings.ts'
import type { MaybePromise } from '../../../../shared/base/async/maybe-promise.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import type { RenderScope } from '../../../../shared/templates/scope.ts'
import { type Render, RenderCache } from '../../../../states/cache/render-cache.ts'
import type { Edit, RunValues } from '../../../../states/cache/run-values.ts'
import { faultOf } from '../../../../states/plan/outline.ts'
import type { CacheBudget } from '../../../core/pillar/cache-budget.ts'
import { Confinement, type HostCall } from './confinement.ts'
import type { Revision } from './revision.ts'
import type { Runaways } from './runaways.ts'

/** One minion's run under one revision. */
export interface Run {
  readonly values: RunValues
  readonly revision: Revision
  /** Set if the pillar lacks what this call would have given. A render that reads it then counts as stopped there. */
  readonly pillarStop?: HostCall
}

/** One thing to render: the top files, an SLS, or what one state takes from the tree. */
export interface Unit<T> {
  readonly key: string
  /** For messages. */
  label(): string
  /** `slsScope` has the `pillar` variable of SLS files. */
  render(context: Context, slsScope: () => Promise<RenderScope>): Promise<Product<T>>
}

export interface Product<T> {
  readonly value?: T
  readonly error?: BrineError
  /** Differs whenever the value does. */
  readonly version: string
  readonly bytes: number
}

export interface Outcome<T> extends Product<T> {
  /** Set if it ended at a call. It then has no value. */
  readonly call?: HostCall
  readonly edits: readonly Edit[]
  readonly editsDigest: string
  readonly readsPillar: boolean
}

interface Recent<T> {
  readonly render: Render<Outcome<T>>
  readonly history: string
  /** For each of its inputs. */
  readonly fingerprints: readonly string[]
}

/** A render, its readings and its place in the cache take about this much besides its product. */
const OVERHEAD_BYTES = 1000

/** Confined renders of one kind from the state tree, shared between minions and revisions. */
export class Renders<T> {
  readonly cache: RenderCache<Outcome<T>>
  /** The render that each unit last had, which the next minion most often has too. It is quicker to check than to find. */
  readonly #recent = new WeakMap<Unit<T>, Map<Revision, Recent<T>>>()

  constructor(
    memory: CacheBudget,
    private readonly runaways: Runaways,
  ) {
    this.cache = new RenderCache(memory, ({ bytes }) => bytes + OVERHEAD_BYTES)
  }

  /** Leaves in the run's values whatever the template did to them. */
  outcome(unit: Unit<T>, run: Run): MaybePromise<Outcome<T>> {
    const { values, revision } = run
    const { history } = values
    const recent = this.#recent.get(unit)?.get(revision)
    const fits = (input: Input, index: number): boolean => values.fingerprint(input) === recent?.fingerprints[index]
    if (recent?.history === history && recent.render.readings.inputs.every(fits))
      return takenBy(run, recent.render.result)
    const key = history + unit.key
    const known = this.cache.peek(key, values, revision.forStates)
    if (known !== undefined) {
      const fingerprints = known.readings.inputs.map((input) => values.fingerprint(input))
      remember(this.#recent, unit, () => new Map()).set(revision, { render: known, history, fingerprints })
      return takenBy(run, known.result)
    }
    const label = `${unit.label()} at ${revision.label}`
    const error = this.runaways.refusal(label)
    if (error !== undefined) return { ...failure(error), edits: [], editsDigest: '', readsPillar: false }
    return this.cache
      .get(key, values, revision.forStates, (recorder) => this.#render(label, unit, run, recorder))
      .then(({ result }) => takenBy(run, result))
  }

  async #render(label: string, unit: Unit<T>, { values, revision }: Run, recorder: Recorder): Promise<Outcome<T>> {
    const lent = values.lend(recorder)
    const confinement = new Confinement(revision.functions)
    const context = confinement.context({
      grains: lent.grains,
      opts: lent.opts,
      saltenv: revision.saltenv,
      files: revision.states.recordingIn(recorder),
      pillar: () => lent.pillar,
    })
    this.runaways.begin(label)
    const product = await unit
      .render(context, async () => ({ ...(await context.renderScope()), pillar: lent.slsPillar }))
      .catch(failure)
    const { error } = product
    this.runaways.end(label, error?.code)
    const edits = lent.edits()
    const editsDigest =
      edits.length === 0 ? '' : digest(encodeValue(edits.map((edit) => edit.map((part) => part ?? null))))
    const readsPillar = recorder.readings().inputs.some(({ source }) => source === 'pillar')
    const call = confinement.hostCall(error?.code, error && faultOf(error))
    return { ...(call === undefined ? product : stoppedAt(call)), edits, editsDigest, readsPillar }
  }
}

function takenBy<T>({ values, pillarStop }: Run, outcome: Outcome<T>): Outcome<T> {
  values.apply(outcome.edits, outcome.editsDigest)
  return pillarStop !== undefined && outcome.readsPillar ? { ...outcome, ...stoppedAt(pillarStop) } : outcome
}

function stoppedAt(call: HostCall) {
  return { call, value: undefined, error: undefined, version: 'stopped', bytes: 0 }
}

function failure(error: unknown): Product<never> {
  // V8's own limits, where no template was running to be blamed.
  if (error instanceof RangeError) return failure(new BrineError('limit', 'a value is past the limit of its size'))
  if (!(error instanceof BrineError)) throw error
  return { error, version: digest(error.message), bytes: error.message.length }
}

import { digest } from '../../../../modules/pillar/assemble/layer.ts'
import { WatchedDict } from '../../../../modules/pillar/compile/watched-dict.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import type { STATE_OPTIONS } from '../../../../shared/config/state-options.ts'
import type { Args } from '../../../../shared/data/params/params.ts'
import { hasGlob } from '../../../../shared/data/python/glob.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import { deepCopy } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import type { RenderScope } from '../../../../shared/templates/scope.ts'
import type { Top } from '../../../../shared/templates/top/top-file.ts'
import { Gatherer, type Wanted } from '../../../../states/compile/gather.ts'
import type { Chunk } from '../../../../states/compile/lower.ts'
import { Problems } from '../../../../states/compile/problems.ts'
import { SlsFiles } from '../../../../states/compile/sls-files.ts'
import { addMasterTops, matchedStates, mergedTop, readTops } from '../../../../states/compile/state-top.ts'
import { type Consumer, consumersIn, contentsOf } from '../../../../states/plan/contents.ts'
import {
  type Compiled,
  type Contents,
  compileForPlan,
  type Fault,
  faultOf,
  faultsOf,
  refused,
} from '../../../../states/plan/outline.ts'
import type { Cache, CacheBudget } from '../../../core/pillar/cache-budget.ts'
import { Confinement, type HostCall } from './confinement.ts'
import type { External } from './pillars.ts'
import type { Stop } from './reach.ts'
import { type Outcome, Renders, type Run, type Unit } from './renders.ts'
import type { Revision } from './revision.ts'
import type { Runaways } from './runaways.ts'
import { References, type Shape, shapeOf, type Variation, variationsOf, varied } from './variations.ts'

type RenderedSls = Awaited<ReturnType<SlsFiles['render']>>
type ShapedSls = NonNullable<RenderedSls> & { readonly shape: Shape }
type SlsOutcome = Outcome<ShapedSls>

/** A compile, which serves every minion whose SLS files render alike. */
export interface SharedCompile {
  /** Equal just when the renders are. */
  readonly id: string
  readonly compiled: Compiled
  readonly consumers: readonly (Unit<Contents> & Consumer)[]
  readonly ids: ReadonlySet<string>
  readonly references?: References
}

export interface Highstate extends SharedCompile {
  /** The top files and SLS files that did not render to their end. They count as empty. */
  readonly stops: readonly Stop[]
  /** For each of the `consumers`. */
  readonly contents: readonly Outcome<Contents>[]
  /** The minion's own arguments, where `compiled` has the model's. `contents` and `fileStops` come from its own. */
  readonly variations: readonly Variation[]
  /** The states whose files did not render to their end. */
  readonly fileStops: readonly Stop[]
}

/** What gathering asks of the tree: the render of an SLS, or what a glob matches. Each follows from the answers so far. */
interface Question {
  readonly kind: 'render' | 'expand'
  readonly name: string
  readonly saltenv: string
}

/** Rendered data and a chunk take about this much, for each byte that they encode to and for each state. */
const BYTES_PER_ENCODED = 25
const BYTES_PER_CHUNK = 4000

/** Compiles highstates in steps, so that minions share each step for which their inputs agree. */
export class Highstates {
  readonly tops: Renders<Top>
  readonly sls: Renders<ShapedSls>
  readonly contents: Renders<Contents>
  /** How many times SLS files had to be put together. */
  compiles = 0
  /** A decision tree. The key of a node is the top file's assignment and the answers that lead there. */
  readonly #gatherings: Cache<Question | SharedCompile>
  /** The first render of each shape. */
  readonly #models: Cache<SlsOutcome>
  readonly #likenesses = new WeakMap<SlsOutcome, { readonly model: SlsOutcome; readonly variations: Variation[] }>()
  readonly #slsUnits = new Map<string, Unit<ShapedSls>>()
  readonly #topUnit: Unit<Top>
  readonly #listings = new Map<Revision, Promise<{ scope: RenderScope; files: SlsFiles }>>()

  /** `saltenv` is set where minions are pinned to one environment. */
  constructor(
    memory: CacheBudget,
    runaways: Runaways,
    private readonly options: Args<typeof STATE_OPTIONS>,
    private readonly saltenv: string | undefined,
  ) {
    this.tops = new Renders(memory, runaways)
    this.sls = new Renders(memory, runaways)
    this.contents = new Renders(memory, runaways)
    this.#gatherings = memory.newCache()
    this.#models = memory.newCache()
    this.#topUnit = {
      key: 'top',
      label: () => 'the top file',
      async render(context, slsScope) {
        const request = { scope: await context.renderScope(), options, saltenv }
        const value = mergedTop(await readTops(new SlsFiles(await slsScope()), request), request)
        return {
          value,
          version: '',
          bytes: [...value.values()].reduce((sum, { size }) => sum + size * BYTES_PER_CHUNK, 0),
        }
      },
    }
  }

  /** With `mayVary`, it takes the compile of another minion whose renders have the same shape, if that is allowed. */
  async compile(run: Run, fromMaster: External['tops'], mayVary: boolean): Promise<Highstate | undefined> {
    const stops: Stop[] = []
    const variations: Variation[] = []
    const wanted = await this.#assigned(run, fromMaster, stops)
    if ('refusals' in wanted) return refusedWith(wanted.refusals)
    const shared = await this.#gather(wanted, run, stops, mayVary ? variations : undefined)
    if (!variations.every((variation) => shared.references?.allow(variation) ?? true)) return undefined

    const variedIds = new Set(variations.map(({ id }) => id))
    const contents: Outcome<Contents>[] = []
    const fileStops: Stop[] = []
    for (let consumer of shared.consumers) {
      const { chunk, feeders } = consumer
      if (variedIds.has(chunk.id) || feeders.some(({ id }) => variedIds.has(id)))
        consumer = contentsUnit({
          chunk: varied(chunk, variations),
          feeders: feeders.map((each) => varied(each, variations)),
        })
      const pending = this.contents.outcome(consumer, run)
      const outcome = pending instanceof Promise ? await pending : pending
      contents.push(outcome)
      if (outcome.call !== undefined) fileStops.push(stopOf(consumer, outcome.call))
    }
    return { ...shared, stops, fileStops, contents, variations: variations.filter(({ id }) => shared.ids.has(id)) }
  }

  async #assigned(run: Run, fromMaster: External['tops'], stops: Stop[]): Promise<Wanted[] | { refusals: Fault[] }> {
    if (typeof fromMaster === 'string') return { refusals: [{ reason: fromMaster }] }
    const { options, saltenv } = this
    const { values, pillarStop } = run
    const tops = await this.tops.outcome(this.#topUnit, run)
    if (tops.error !== undefined) return { refusals: [faultOf(tops.error)] }
    let { call } = tops
    const pillar = new WatchedDict(
      () => values.view('pillar'),
      () => {
        call ??= pillarStop
      },
    )
    const { id, opts } = values.given
    const scope = { grains: values.view('grains'), pillar, opts: Dict.of({ id, nodegroups: opts.get('nodegroups') }) }
    const refusals: Fault[] = []
    const assigned = matchedStates(tops.value ?? new Map(), { scope, saltenv }, (error) =>
      refusals.push(faultOf(error)),
    )
    if (refusals.length > 0) return { refusals }
    addMasterTops(assigned, fromMaster, options)
    if (call === undefined) return [...assigned.values()].flat()
    stops.push({ call, start: { tree: 'states', paths: [''] } })
    return []
  }

  /** Given `variations`, it puts each SLS's model in the place of the render, and adds to them what differs. */
  async #gather(wanted: readonly Wanted[], run: Run, stops: Stop[], variations?: Variation[]): Promise<SharedCompile> {
    const { scope, files } = await this.#listing(run.revision)
    const renders = new Map<Unit<ShapedSls>, SlsOutcome>()
    const rendered = async (sls: string, saltenv: string): Promise<SlsOutcome> => {
      const unit = remember(this.#slsUnits, `${saltenv}:${sls}`, () =>
        slsUnit(sls, saltenv, this.options.state_auto_order),
      )
      let outcome = renders.get(unit)
      if (outcome !== undefined) return outcome
      outcome = await this.sls.outcome(unit, run)
      if (outcome.call !== undefined)
        stops.push({ call: outcome.call, start: { tree: 'states', saltenv, paths: pathsOf(sls) } })
      if (variations !== undefined) {
        const likeness = this.#likenessOf(unit.key, outcome)
        variations.push(...likeness.variations)
        outcome = likeness.model
      }
      renders.set(unit, outcome)
      return outcome
    }
    const answer = async ({ kind, name, saltenv }: Question): Promise<string> =>
      kind === 'render'
        ? (await rendered(name, saltenv)).version
        : (await files.expand(name, saltenv).catch(String)).toString()

    const root = JSON.stringify(wanted.map(({ saltenv, sls }) => [saltenv, sls]))
    let key = root
    for (let node = this.#gatherings.get(key); node !== undefined; node = this.#gatherings.get(key)) {
      if ('compiled' in node) return node
      key = digest(`${key} ${await answer(node)}`)
    }

    const asked: Question[] = []
    const problems = new Problems()
    const gatherer = new Gatherer(
      new CachedSlsFiles(scope, files, asked, rendered),
      this.options.state_auto_order,
      problems,
    )
    await gatherer.addAll(wanted).catch((error: unknown) => problems.caught(error))
    key = root
    for (const question of asked) {
      this.#gatherings.set(key, question, 0)
      key = digest(`${key} ${await answer(question)}`)
    }
    this.compiles++
    const references = new References(gatherer.high)
    let compiled: Compiled =
      problems.errors.length > 0 ? refused(faultsOf(problems.errors)) : compileForPlan(gatherer.high)
    // What the others extend or require may be in a file that has stopped.
    if (problems.errors.length === 0 && stops.length > 0) compiled = { ...compiled, refusals: [], faults: [] }
    const consumers = compiled.refusals.length > 0 ? [] : consumersIn(compiled).map(contentsUnit)
    const shared = { id: key, compiled, consumers, references, ids: new Set(compiled.chunks.map(({ id }) => id)) }
    this.#gatherings.set(key, shared, compiled.chunks.length * BYTES_PER_CHUNK)
    return shared
  }

  #likenessOf(name: string, own: SlsOutcome) {
    return remember(this.#likenesses, own, () => {
      if (own.value === undefined) return { model: own, variations: [] }
      const key = `${name} ${own.value.shape.digest}`
      const model = this.#models.get(key) ?? own
      if (model === own) this.#models.set(key, own, own.bytes)
      return { model, variations: variationsOf(own.value.shape, (model.value ?? own.value).shape) }
    })
  }

  /** For what needs the tree's listing, and renders nothing. */
  #listing(revision: Revision): Promise<{ scope: RenderScope; files: SlsFiles }> {
    return remember(this.#listings, revision, async () => {
      const nothing = new Dict()
      const { saltenv, states, functions } = revision
      const offered = { grains: nothing, opts: nothing, pillar: () => nothing, saltenv, files: states.source }
      const scope = await new Confinement(functions).context(offered).renderScope()
      return { scope, files: new SlsFiles(scope) }
    })
  }
}

/** Gives the gatherer renders from the cache, and notes what it asks for. */
class CachedSlsFiles extends SlsFiles {
  constructor(
    scope: RenderScope,
    private readonly listing: SlsFiles,
    private readonly asked: Question[],
    private readonly rendered: (sls: string, saltenv: string) => Promise<SlsOutcome>,
  ) {
    super(scope)
  }

  override names(saltenv: string): Promise<string[]> {
    return this.listing.names(saltenv)
  }

  override expand(name: string, saltenv: string): Promise<string[]> {
    if (hasGlob(name)) this.asked.push({ kind: 'expand', name, saltenv })
    return super.expand(name, saltenv)
  }

  override prefetch(): void {}

  override async render(name: string, saltenv: string): Promise<RenderedSls> {
    this.asked.push({ kind: 'render', name, saltenv })
    const { value, error, call } = await this.rendered(name, saltenv)
    if (error !== undefined) throw error
    if (call !== undefined) return { path: name, value: new Dict(), locate: () => ({ file: name, line: 1 }) }
    // The compiler changes what it is given.
    return value && { ...value, value: deepCopy(value.value) }
  }
}

function pathsOf(sls: string): string[] {
  const stem = sls.split(/[./]/).filter(Boolean).join('/')
  return [`${stem}.sls`, `${stem}/init.sls`]
}

function slsUnit(sls: string, saltenv: string, namesMayVary: boolean): Unit<ShapedSls> {
  return {
    key: `${saltenv}:${sls}`,
    label: () => `SLS '${sls}'`,
    async render(_context, slsScope) {
      const scope = await slsScope()
      const rendered = await new SlsFiles(scope).render(sls, saltenv)
      if (rendered === undefined) return { version: 'missing', bytes: 0 }
      const encoded = encodeValue(rendered.value)
      // With the file's own hash, since an error gives its lines.
      const source = `${rendered.path} ${(await scope.files.stat(rendered.path, saltenv))?.hash}`
      const shape = shapeOf(rendered.value, namesMayVary)
      return {
        value: { ...rendered, shape: { ...shape, digest: `${source} ${shape.digest}` } },
        version: `${source} ${digest(encoded)}`,
        bytes: encoded.length * BYTES_PER_ENCODED,
      }
    },
  }
}

function contentsUnit(consumer: Consumer): Unit<Contents> & Consumer {
  const { chunk, feeders } = consumer
  return {
    ...consumer,
    key: digest(encodeValue([chunk, ...feeders].map(withoutOrder))),
    label: () => `the files of '${chunk.id}'`,
    async render(context) {
      const value = await contentsOf(consumer, context)
      const versions = Array.from(value.files, ([path, { version }]) => [path, version])
      const bytes = [...value.files].reduce((sum, [path, { size = 0 }]) => sum + 2 * size + path.length + 500, 0)
      return { value, error: value.error, version: digest(JSON.stringify([versions, value.error?.message])), bytes }
    },
  }
}

function withoutOrder({ low }: Chunk): Dict {
  const rest = low.copy()
  rest.delete('order')
  return rest
}

function stopOf({ chunk }: Consumer, call: HostCall): Stop {
  const { file, line } = (call.file === undefined && call.tree === undefined && chunk.locate()) || call
  const saltenv = chunk.low.get('saltenv') ?? chunk.low.get('__env__')
  return {
    call: { ...call, file, line },
    start: {
      tree: 'states',
      saltenv: typeof saltenv === 'string' ? saltenv : undefined,
      paths: [],
      text: repr(withoutOrder(chunk)),
    },
  }
}

export function refusedWith(refusals: readonly Fault[]): Highstate {
  const nothing = { consumers: [], stops: [], fileStops: [], contents: [], variations: [] }
  return { ...nothing, id: JSON.stringify(refusals), compiled: refused(refusals), ids: new Set() }
}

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
import type { TopFile } from '../../../../shared/templates/top/top-file.ts'
import { Gatherer, type Wanted } from '../../../../states/compile/gather.ts'
import type { Chunk } from '../../../../states/compile/lower.ts'
import { Problems } from '../../../../states/compile/problems.ts'
import { SlsFiles } from '../../../../states/compile/sls-files.ts'
import { addMasterTops, assignedStates, readTops } from '../../../../states/compile/state-top.ts'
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
import { Confinement } from './confinement.ts'
import type { External } from './pillars.ts'
import type { Stop } from './reach.ts'
import { type Outcome, Renders, type Run, type Unit } from './renders.ts'
import type { Revision } from './revision.ts'
import type { Runaways } from './runaways.ts'

type RenderedSls = Awaited<ReturnType<SlsFiles['render']>>

/** A compile, which serves every minion whose SLS files render alike. */
export interface SharedCompile {
  /** Equal just when the renders are. */
  readonly id: string
  readonly compiled: Compiled
  readonly consumers: readonly (Unit<Contents> & Consumer)[]
}

export interface Highstate extends SharedCompile {
  /** The top files and SLS files that did not render to their end. They count as empty. */
  readonly stops: readonly Stop[]
  /** For each of the `consumers`. */
  readonly contents: readonly Outcome<Contents>[]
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
  readonly tops: Renders<Map<string, TopFile[]>>
  readonly sls: Renders<RenderedSls>
  readonly contents: Renders<Contents>
  /** How many times SLS files had to be put together. */
  compiles = 0
  /** A decision tree. The key of a node is the top file's assignment and the answers that lead there. */
  readonly #gatherings: Cache<Question | SharedCompile>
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
  }

  async compile(run: Run, fromMaster: External['tops']): Promise<Highstate> {
    const stops: Stop[] = []
    const wanted = await this.#assigned(run, fromMaster, stops)
    const shared = 'refusals' in wanted ? refusedWith(wanted.refusals) : await this.#gather(wanted, run, stops)
    const contents: Outcome<Contents>[] = []
    for (const consumer of shared.consumers) {
      const outcome = this.contents.outcome(consumer, run)
      contents.push(outcome instanceof Promise ? await outcome : outcome)
    }
    return { ...shared, stops, contents }
  }

  async #assigned(run: Run, fromMaster: External['tops'], stops: Stop[]): Promise<Wanted[] | { refusals: Fault[] }> {
    if (typeof fromMaster === 'string') return { refusals: [{ reason: fromMaster }] }
    const { options, saltenv } = this
    const { values, revision, pillarStop } = run
    const tops = await this.tops.outcome(
      {
        key: 'top',
        label: () => 'the top file',
        async render(context, slsScope) {
          const value = await readTops(new SlsFiles(await slsScope()), {
            scope: await context.renderScope(),
            options,
            saltenv,
          })
          return { value, version: '', bytes: BYTES_PER_CHUNK * value.size }
        },
      },
      run,
    )
    if (tops.error !== undefined) return { refusals: [faultOf(tops.error)] }
    let { call } = tops
    const pillar = new WatchedDict(
      () => values.view('pillar'),
      () => {
        call ??= pillarStop
      },
    )
    const scope = {
      ...(await this.#listing(revision)).scope,
      grains: values.view('grains'),
      opts: values.view('opts'),
      pillar,
    }
    const refusals: Fault[] = []
    const assigned = assignedStates(tops.value ?? new Map(), { scope, options, saltenv }, (error) =>
      refusals.push(faultOf(error)),
    )
    if (refusals.length > 0) return { refusals }
    addMasterTops(assigned, fromMaster, options)
    if (call === undefined) return [...assigned.values()].flat()
    stops.push({ call, start: { tree: 'states', paths: [''] } })
    return []
  }

  async #gather(wanted: readonly Wanted[], run: Run, stops: Stop[]): Promise<SharedCompile> {
    const { scope, files } = await this.#listing(run.revision)
    const renders = new Map<string, Outcome<RenderedSls>>()
    const rendered = async (sls: string, saltenv: string): Promise<Outcome<RenderedSls>> => {
      const unit = slsUnit(sls, saltenv)
      let outcome = renders.get(unit.key)
      if (outcome === undefined) {
        outcome = await this.sls.outcome(unit, run)
        renders.set(unit.key, outcome)
        if (outcome.call !== undefined)
          stops.push({ call: outcome.call, start: { tree: 'states', saltenv, paths: pathsOf(sls) } })
      }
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
    let compiled: Compiled =
      problems.errors.length > 0 ? refused(faultsOf(problems.errors)) : compileForPlan(gatherer.high)
    // What the others extend or require may be in a file that has stopped.
    if (problems.errors.length === 0 && stops.length > 0) compiled = { ...compiled, refusals: [], faults: [] }
    const consumers = compiled.refusals.length > 0 ? [] : consumersIn(compiled).map(contentsUnit)
    const shared = { id: key, compiled, consumers }
    this.#gatherings.set(key, shared, compiled.chunks.length * BYTES_PER_CHUNK)
    return shared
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
    private readonly rendered: (sls: string, saltenv: string) => Promise<Outcome<RenderedSls>>,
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

function slsUnit(sls: string, saltenv: string): Unit<RenderedSls> {
  return {
    key: `${saltenv}:${sls}`,
    label: () => `SLS '${sls}'`,
    async render(_context, slsScope) {
      const scope = await slsScope()
      const value = await new SlsFiles(scope).render(sls, saltenv)
      if (value === undefined) return { version: 'missing', bytes: 0 }
      const encoded = encodeValue(value.value)
      // With the file's own hash, since an error gives its lines.
      const source = await scope.files.stat(value.path, saltenv)
      return {
        value,
        version: `${value.path} ${source?.hash} ${digest(encoded)}`,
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

/** The same as a stop, for a state whose files did not render to their end. */
export function stopOf({ chunk }: Consumer, { call }: Outcome<Contents>): Stop | undefined {
  if (call === undefined) return undefined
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

export function refusedWith(refusals: readonly Fault[]): SharedCompile {
  return { id: JSON.stringify(refusals), compiled: refused(refusals), consumers: [] }
}

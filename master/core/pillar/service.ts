import type { PillarQuery } from '../../../modules/api/agent.ts'
import { assemblePillar } from '../../../modules/pillar/assemble/assemble.ts'
import { pillarCommits } from '../../../modules/pillar/assemble/git.ts'
import { digest, type EncodedPiece, type Layer, slotOf, traced } from '../../../modules/pillar/assemble/layer.ts'
import type { KeyTrace } from '../../../modules/pillar/assemble/origins.ts'
import { labelOf, type Part, type PartSpec, partError } from '../../../modules/pillar/assemble/parts.ts'
import { FileChecks } from '../../../modules/pillar/compile/file-checks.ts'
import { fromOneRelease } from '../../../modules/pillar/compile/one-release.ts'
import { type PillarSettings, readPillarSettings, subjectOf } from '../../../modules/pillar/settings.ts'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { MASTER_OPTIONS } from '../../../shared/config/master-options.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Answer as MinionAnswer } from '../../../shared/protocol/messages.ts'
import type { GitPins } from '../../../shared/system/files/git-pins.ts'
import { type Revision, withGit } from '../../../shared/system/files/revision.ts'
import { RootsSource } from '../../../shared/system/files/roots.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { type Cache, CacheBudget } from './cache-budget.ts'
import { describeInput, InputValues } from './inputs.ts'
import { Merges } from './merges.ts'
import type { MineDigests } from './mine-readings.ts'
import { PillarView } from './pillar-view.ts'
import { PrivateParts, type Reuse } from './private-parts.ts'
import { RecentProblems } from './recent-problems.ts'
import type { QueueStats, RenderQueue } from './render-queue.ts'
import { type Answer, type PartRequest, Renders } from './renders.ts'
import { SharedParts } from './shared-parts.ts'

export interface Minion {
  /** From the session. It replaces the `id` grain. */
  readonly id: string
  readonly grains: Dict
}

export interface PillarRequest extends Minion {
  readonly query?: PillarQuery
  /** The run's. Without it, the trees are read as they are now. */
  readonly revision?: Revision
}

export interface PillarStats {
  readonly requests: number
  readonly failures: number
  /** The minions whose last request, a recent one, failed: how many, and the latest few. */
  readonly failing: { readonly count: number; readonly latest: readonly string[] }
  /** Counts of parts. One that was `joined` waited for another request's render. */
  readonly parts: Readonly<Record<Answer['status'], number>>
  /** The share of parts that needed no render of their own. */
  readonly hitRate: number
  readonly memory: ReturnType<CacheBudget['stats']>
  readonly renders: { readonly count: number; readonly totalMs: number }
  /** Of recent renders. */
  readonly slowest: readonly { readonly part: string; readonly ms: number }[]
  readonly queue: QueueStats
}

interface PillarSetup {
  readonly opts: Dict
  readonly log: Logger
  readonly queue: RenderQueue
  readonly mineDigests: MineDigests
  /** Gives the commits for a request that names no revision. */
  latestGit?(): Promise<GitPins>
}

interface Observer {
  part?(spec: PartSpec, answer: Answer): void
  merge?(): void
  /** Is given the whole pillar before it is encoded, with the sources of each key. */
  traced?(pillar: Layer): void
}

/** A master's pillar. Each answer is what a fresh compile would give, but only the parts whose inputs changed render. */
export class PillarService {
  readonly #settings: PillarSettings
  readonly #log: Logger
  readonly #queue: RenderQueue
  readonly #latest: () => Promise<Revision>
  readonly #files = new FileChecks()
  readonly #memory: CacheBudget
  readonly #renders: Renders
  readonly #problems: RecentProblems
  readonly #shared: SharedParts
  readonly #private: PrivateParts
  readonly #merges: Merges
  readonly #decoded: Cache<Dict>
  /** The environments that each minion last asked for, which may come from its own configuration. */
  readonly #lastQueries = new Map<string, PillarQuery | undefined>()
  readonly #counts = { requests: 0, failures: 0 }
  readonly #parts = { reused: 0, joined: 0, rendered: 0 }

  constructor({ opts, log, queue, mineDigests, latestGit }: PillarSetup) {
    const settings = readPillarSettings(opts)
    this.#settings = settings
    this.#log = log
    this.#latest = coalesce(async () => {
      const git = await latestGit?.()
      return withGit(await new RootsSource(settings.file_roots, settings).revision(), git)
    })
    this.#queue = queue
    this.#memory = new CacheBudget(Math.ceil(settings.pillar_cache_megabytes * 2 ** 20))
    const { health_window } = readOptions({ health_window: MASTER_OPTIONS.health_window }, opts)
    this.#problems = new RecentProblems(health_window * 1000)
    this.#renders = new Renders(opts, settings, queue, this.#files, mineDigests, log, this.#problems)
    this.#shared = new SharedParts(this.#memory, this.#renders)
    this.#private = new PrivateParts(this.#memory, this.#renders, settings)
    this.#merges = new Merges(this.#memory, queue, settings.pillar_render_timeout * 1000)
    this.#decoded = this.#memory.newCache()
  }

  /** `parts` are encoded dicts with no key in common, which make up the pillar in this order. They must not be written to. */
  async get(request: PillarRequest): Promise<MinionAnswer<'pillar'>> {
    this.#lastQueries.set(request.id, request.query)
    const pieces = await this.#compile(request, reuseFor(request))
    const answer = { parts: pieces.map(({ bytes }) => bytes), secrets: pieces.flatMap(({ secrets }) => secrets) }
    const { id, grains, query = {}, revision } = request
    if (revision?.pins.git === undefined) return answer
    return { ...answer, commits: await pillarCommits(revision.pins, subjectOf(this.#settings, id, grains, query)) }
  }

  /** Another master has served this minion. If it ran impure parts afresh, what is kept of them here is out of date. */
  servedElsewhere(id: string, query: PillarQuery): void {
    if (query.refresh || !this.#settings.pillar_cache) this.#private.forget(id)
    this.#lastQueries.set(id, query)
  }

  /** Has a minion's impure parts run again when they are next needed. Gives the query that tells other masters so. */
  outdate(id: string): PillarQuery {
    this.#private.forget(id)
    return { ...this.#lastQueries.get(id), refresh: true }
  }

  /** Read-only. Files are as they are now; impure parts are as the minion last got them, and run only if it never did. */
  async forTargeting({ id, grains }: Minion, reuse: 'last' | 'nested' = 'last'): Promise<Dict> {
    return new PillarView(await this.#compile({ id, grains, query: this.#lastQueries.get(id) }, reuse), this.#decoded)
  }

  /** Compiles as `get` does, and tells how instead of what. A failure is part of the answer. */
  async explain(request: PillarRequest): Promise<Value> {
    const startedAt = performance.now()
    const parts: Value[] = []
    let merged = 0
    let outcome: Dict
    try {
      const pieces = await this.#compile(request, reuseFor(request), {
        part: (spec, answer) => parts.push(explainPart(spec, answer, this.#settings)),
        merge: () => merged++,
      })
      const bytes = pieces.reduce((sum, piece) => sum + piece.bytes.length, 0)
      outcome = Dict.of({ keys: pieces.length, keys_merged: merged, bytes })
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      outcome = Dict.of({ error: error.message })
    }
    return Dict.of({ parts, total_ms: roundedMs(performance.now() - startedAt) }).update(outcome)
  }

  /** Compiles as `get` does, for the environments that the minion last asked for unless `query` names others. */
  async trace({ query, ...minion }: PillarRequest, key: string): Promise<KeyTrace> {
    const last = this.#lastQueries.get(minion.id)
    const environments = { saltenv: query?.saltenv ?? last?.saltenv, pillarenv: query?.pillarenv ?? last?.pillarenv }
    let whole: Layer | undefined
    const pieces = await this.#compile({ ...minion, query: environments }, 'configured', {
      traced(layer) {
        whole = layer
      },
    })
    // A key such as 443 is asked for as text.
    const piece = pieces.find(({ slot }) => slot === slotOf(key)) ?? pieces.find(({ slot }) => slot.slice(1) === key)
    return { merged: piece?.bytes ?? encodeValue(new Dict()), sources: whole?.get(piece?.slot ?? '')?.sources ?? [] }
  }

  /** Drops what was kept for this minion alone, so that a new key under its name starts afresh. */
  forget(id: string): void {
    this.#private.forget(id)
    this.#lastQueries.delete(id)
    this.#problems.clearFailure(id)
  }

  stats(): PillarStats {
    const { reused, joined, rendered } = this.#parts
    const failing = this.#problems.failing()
    return {
      ...this.#counts,
      failing: { count: failing.length, latest: failing.slice(0, 3) },
      parts: { reused, joined, rendered },
      hitRate: (reused + joined) / Math.max(1, reused + joined + rendered),
      memory: this.#memory.stats(),
      renders: { ...this.#renders.totals },
      slowest: this.#problems.slowest(),
      queue: this.#queue.stats(),
    }
  }

  /** The queue is its owner's to close. */
  close(): void {
    this.#memory.clear()
  }

  async #compile(
    { id, grains, query = {}, revision }: PillarRequest,
    reuse: Reuse,
    observer?: Observer,
  ): Promise<EncodedPiece[]> {
    const settings = this.#settings
    const subject = subjectOf(settings, id, grains, query)
    const log = this.#log.child({ minion: id })
    this.#counts.requests++
    try {
      const layer = await fromOneRelease(revision ?? (await this.#latest()), this.#files, (pins, used) => {
        const arrivedAt = this.#files.arrive()
        return assemblePillar({
          settings,
          pins,
          subject,
          view: async (pillar) => new PillarView(await this.#merges.encode(pillar), this.#decoded),
          open: async (spec, pillar) => {
            const values = new InputValues(subject, pillar)
            const answer = await this.#answer({ spec, key: keyOf(spec), values, pins, arrivedAt }, reuse)
            this.#parts[answer.status]++
            observer?.part?.(spec, answer)
            log.debug(() => `pillar of ${id}: ${labelOf(spec, settings)} was ${answer.status}: ${answer.why}`)
            used(answer.render)
            const { result } = answer.render
            if ('reason' in result) throw partError(labelOf(spec, settings), result, settings, log)
            if (observer?.traced === undefined) return result
            return { ...result, data: traced(result.data, sourceOf(spec, result, settings)) }
          },
        })
      })
      observer?.traced?.(layer)
      const pieces = await this.#merges.encode(layer, observer?.merge)
      this.#problems.clearFailure(id)
      return pieces
    } catch (error) {
      this.#counts.failures++
      this.#problems.noteFailure(id)
      throw error
    }
  }

  async #answer(request: PartRequest, reuse: Reuse): Promise<Answer> {
    const { spec } = request
    const mayBePure = spec.kind !== 'external' || this.#settings.externalSources[spec.index]?.isPure
    const shared = mayBePure ? await this.#shared.answer(request) : undefined
    return shared !== undefined && shared.render.impurity === undefined ? shared : this.#private.answer(request, reuse)
  }
}

function reuseFor({ query }: PillarRequest): Reuse {
  return query?.refresh ? 'refresh' : 'configured'
}

function keyOf(spec: PartSpec): string {
  return JSON.stringify(spec.kind === 'sls' && spec.defaults ? { ...spec, defaults: digest(spec.defaults) } : spec)
}

/** One part as `pillar.which` names it. */
function sourceOf(spec: PartSpec, { outline }: Part, settings: PillarSettings): string {
  const label = labelOf(spec, settings)
  return outline.file === undefined ? label : `${outline.file} (${label})`
}

/** One part as `pillar.explain` shows it: names and costs, never values. */
function explainPart(spec: PartSpec, { render, status, why }: Answer, settings: PillarSettings): Value {
  const { result, impurity, readings, mine = [], costMs, worker } = render
  return fromPlain({
    part: labelOf(spec, settings),
    file: 'reason' in result ? undefined : result.outline.file,
    status: 'reason' in result ? 'failed' : status,
    why,
    impure_call: impurity,
    reads: readings && [...readings.inputs.map(describeInput), ...mine.map(({ query }) => `mine '${query.names}'`)],
    paths_checked: readings?.files.length,
    render_ms: roundedMs(costMs),
    worker,
  })
}

function roundedMs(milliseconds: number): number {
  return Math.round(milliseconds * 10) / 10
}

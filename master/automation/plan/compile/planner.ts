import { evaluatePiece, type Layer, layerId, type Piece } from '../../../../modules/pillar/assemble/layer.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { readOptions } from '../../../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../../../shared/config/state-options.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import { RunValues } from '../../../../states/cache/run-values.ts'
import type { Chunk } from '../../../../states/compile/lower.ts'
import { type Difference, differenceOf } from '../../../../states/plan/difference.ts'
import type { Contents, Outline } from '../../../../states/plan/outline.ts'
import { describeDifference, type Verdict, verdictOf } from '../../../../states/plan/verdict.ts'
import type { Cache, CacheBudget } from '../../../core/pillar/cache-budget.ts'
import type { HostCall } from './confinement.ts'
import { type Highstate, Highstates, refusedWith } from './highstates.ts'
import type { CompiledPillar, Minion, Pillars } from './pillars.ts'
import type { Reach, Stop } from './reach.ts'
import type { Outcome } from './renders.ts'
import type { Revision } from './revision.ts'
import type { Runaways } from './runaways.ts'
import type { StandIns } from './stand-ins.ts'

export interface PlannerParts {
  readonly from: Revision
  readonly to: Revision
  /** What a minion's templates see as `opts`, but for `id`. */
  readonly opts: Dict
  readonly memory: CacheBudget
  readonly pillars: Pillars
  readonly reach: Reach
  readonly standIns: StandIns
  readonly runaways: Runaways
}

export interface Judgement {
  readonly verdict: Verdict
  /** It is `unknown` only for what the minion itself could answer. */
  readonly needsHost?: boolean
}

/** All that one minion compiles to under one revision. */
interface Side {
  readonly pillar: CompiledPillar
  readonly highstate: Highstate
}

type Sides = readonly [from: Side, to: Side]

/** A difference, which every minion with the same renders has. */
interface Known {
  readonly verdict: Verdict
  /** Of the states in it. */
  readonly ids: ReadonlySet<string>
  /** By the key of the real verdict, what is shown for it. */
  readonly shown: Map<string, Verdict>
}

const NO_GRAINS = verdictOf('unknown', Dict.of({ calls: [], note: 'It has not connected yet, so it has no grains.' }))
const DECODED_FACTOR = 8
const VERDICT_BYTES = 4000
const MAX_CALLS = 10
const BROKEN_BEFORE = ['already_broken', 'compiles_again']

/** Says what becomes of each minion between two revisions. */
export class Planner {
  readonly highstates: Highstates
  readonly #decoded: Cache<Dict>
  readonly #known: Cache<Known>
  readonly #changedCode = new WeakMap<object, Promise<HostCall[]>>()

  constructor(private readonly parts: PlannerParts) {
    const { memory, runaways, opts } = parts
    const saltenv = opts.get('saltenv')
    const options = readOptions(STATE_OPTIONS, opts)
    this.highstates = new Highstates(memory, runaways, options, typeof saltenv === 'string' ? saltenv : undefined)
    this.#decoded = memory.newCache()
    this.#known = memory.newCache()
  }

  async judge(minion: Minion): Promise<Judgement> {
    if (minion.grains.keys().every((key) => key === 'id')) return { verdict: NO_GRAINS }
    const { sides, known } = await this.#compare(minion, false)
    const real = await this.#judge(minion, sides, known.verdict)
    if (real.verdict.kind === 'unchanged') return real
    const layers = sides.flatMap(({ pillar }) => [pillar.layer, ...pillar.given])
    if (!layers.some((layer) => this.parts.standIns.hasSecrets(layer))) return real
    let verdict = known.shown.get(real.verdict.key)
    if (verdict === undefined) {
      verdict = await this.#withoutSecrets(minion, real.verdict)
      known.shown.set(real.verdict.key, verdict)
    }
    return { ...real, verdict }
  }

  /**
   * A mask hides a secret, but not what a template makes of one, such as its letters backwards. So what is shown comes
   * from a second compile that never saw the secrets. The real one decides only what compiles and what changes.
   */
  async #withoutSecrets(minion: Minion, real: Verdict): Promise<Verdict> {
    const { sides, known } = await this.#compare(minion, true)
    const { verdict: safe } = await this.#judge(minion, sides, known.verdict)
    if (safe.key === real.key) return safe
    const details = safe.kind === real.kind ? safe.details.copy() : new Dict()
    // A made-up secret may fail a template that the real one does not, and the plan's status depends on these.
    for (const flag of BROKEN_BEFORE) real.details.has(flag) ? details.set(flag, true) : details.delete(flag)
    const wasBroken = BROKEN_BEFORE.some((flag) => details.has(flag))
    return verdictOf(real.kind, details.set('withheld', true), ['withheld', wasBroken, safe.key])
  }

  /** It uses another minion's compile only where what varies between the two has no part in the difference. */
  async #compare(minion: Minion, disguised: boolean, mayVary = true): Promise<{ sides: Sides; known: Known }> {
    const from = await this.#compile(minion, this.parts.from, disguised, mayVary)
    const to = from && (await this.#compile(minion, this.parts.to, disguised, mayVary))
    if (from !== undefined && to !== undefined && varyAlike(from.highstate, to.highstate)) {
      const known = await this.#difference(minion, [from, to], disguised)
      const showsName = to.highstate.variations.some(({ id, argument }) => argument === 'name' && known.ids.has(id))
      if (!showsName) return { sides: [from, to], known }
    }
    return this.#compare(minion, disguised, false)
  }

  async #compile(minion: Minion, revision: Revision, disguised: boolean, mayVary: boolean): Promise<Side | undefined> {
    const { pillars, opts } = this.parts
    const pillar = await pillars.compile(minion, revision, disguised)
    if (pillar.fault !== undefined) return { pillar, highstate: refusedWith([pillar.fault]) }
    const { id, grains, external } = minion
    const values = new RunValues({
      id,
      grains,
      opts,
      pillar: pillar.layer,
      pillarData: () => this.#dataOf(pillar.layer),
    })
    const run = { values, revision, pillarStop: pillar.stops[0]?.call }
    const highstate = await this.highstates.compile(run, external.tops, mayVary)
    return highstate && { pillar, highstate }
  }

  #dataOf(layer: Layer): Dict {
    const data = new Dict()
    for (const piece of layer.values()) {
      let entry = this.#decoded.get(piece.id)
      if (entry === undefined) {
        entry = evaluatePiece(piece)
        this.#decoded.set(piece.id, entry, DECODED_FACTOR * sizeOf(piece))
      }
      data.update(entry)
    }
    return data
  }

  async #judge(minion: Minion, sides: Sides, known: Verdict): Promise<Judgement> {
    if (known.details.has('already_broken') && (await this.#breaksTopFile(sides[1])))
      return { verdict: verdictOf('broken', Dict.of({ errors: known.details.get('errors') })) }
    if (known.kind === 'broken' || known.details.has('compiles_again')) return { verdict: known }
    const [ofMaster, ofHost] = [await this.#openOnMaster(sides), await this.#openOnHost(sides, known)]
    const calls = new Map([...ofMaster, ...ofHost].map((call) => [JSON.stringify(call), { ...call }]))
    if (calls.size === 0) return { verdict: known }
    const shown = fromPlain([...calls.values()].slice(0, MAX_CALLS))
    const details = Dict.of({ calls: this.#secretsIn(minion, sides)([shown]).mask(shown) })
    return { verdict: verdictOf('unknown', details), needsHost: ofMaster.length === 0 }
  }

  /** A branch is an environment of its own, so its top file is read under the old revision too, and fails there too. */
  async #breaksTopFile({ highstate }: Side): Promise<boolean> {
    const top = str(this.parts.opts.get('state_top') ?? '')
    const atFault = highstate.compiled.refusals.flatMap(({ tree, file }) =>
      tree === undefined && file && top.endsWith(file) ? file : [],
    )
    return atFault.length > 0 && (await this.parts.reach.differing()).some((path) => atFault.includes(path))
  }

  /** As far as the renders went. */
  async #difference(minion: Minion, sides: Sides, disguised: boolean): Promise<Known> {
    const key = differenceKey(sides)
    let known = this.#known.get(`${disguised} ${key}`)
    if (known === undefined) {
      const [from, to] = sides
      const difference: Difference =
        key === '' ? { kind: 'unchanged' } : await differenceOf(outlineOf(from.highstate), outlineOf(to.highstate))
      const states = difference.kind === 'changed' ? difference.states : []
      known = {
        verdict: await describeDifference(difference, this.#secretsIn(minion, sides)),
        ids: new Set(states.flatMap(({ before, after }) => (after ?? before)?.id ?? [])),
        shown: new Map(),
      }
      this.#known.set(`${disguised} ${key}`, known, VERDICT_BYTES + 3 * encodeValue(known.verdict.details).length)
    }
    return known
  }

  #secretsIn({ grains }: Minion, sides: Sides) {
    return this.parts.standIns.finder(
      sides.map(({ pillar }) => pillar.layer),
      grains,
    )
  }

  /** What may differ, and is in code that only a deployed revision may run: pillar's, and that of grains and states. */
  async #openOnMaster([from, to]: Sides): Promise<HostCall[]> {
    const { compiled } = to.highstate
    const code = await remember(this.#changedCode, compiled, () => this.#changedCodeFor(compiled.chunks))
    // An SLS that has stopped may use any custom state or renderer.
    const differing = to.highstate.stops.length > 0 ? await this.parts.reach.differing() : []
    const possible = differing.filter((file) => /^_(states|renderers)\//.test(file)).map(changedCodeAt)
    return [...code, ...possible, ...(await openPillarCalls(from.pillar, to.pillar, this.parts.reach))]
  }

  async #changedCodeFor(chunks: readonly Chunk[]): Promise<HostCall[]> {
    const { from, to, reach } = this.parts
    const used = new Set(chunks.map(({ module }) => module))
    const called = chunks
      .filter(({ module }) => module === 'module')
      .flatMap(({ low }) => [...low.keys(), low.get('name')])
    const modules = new Set(called.map((name) => String(name).split('.')[0] ?? ''))
    const code = [from, to].flatMap((revision) => [
      ...[...used].flatMap((name) => revision.stateModules.get(name) ?? []),
      ...[...modules].flatMap((name) => revision.modules.get(name) ?? []),
    ])
    if (code.length === 0 && !from.hasCustomGrains && !to.hasCustomGrains) return []
    return (await reach.differing())
      .filter((file) => code.includes(file) || /^_(grains|utils)\//.test(file))
      .map(changedCodeAt)
  }

  /** The calls after which a template may read something that differs. */
  async #openOnHost([from, to]: Sides, known: Verdict): Promise<HostCall[]> {
    const pillars = [from.pillar.layer, to.pillar.layer] as const
    const stops = [stopsOf(from.highstate), stopsOf(to.highstate)] as const
    const open = await openCalls(stops, (stop) => this.parts.reach.differs(stop, pillars))
    // An SLS that has stopped may extend or watch any state, so what the others show is not the whole difference.
    const wholeFiles = known.kind === 'unchanged' ? [] : to.highstate.stops
    return [...open, ...wholeFiles.map(({ call }) => call)]
  }
}

/** An external source is handed the pillar so far, and may make anything of it. */
export function openPillarCalls(from: CompiledPillar, to: CompiledPillar, reach: Reach): Promise<HostCall[]> {
  return openCalls(
    [from.stops, to.stops],
    async (stop) =>
      (stop.isExternal && layerId(from.layer) !== layerId(to.layer)) || reach.differs(stop, [from.layer, to.layer]),
  )
}

/** Those of the new revision, and those that only the old one has. */
async function openCalls(
  [from, to]: readonly [readonly Stop[], readonly Stop[]],
  differs: (stop: Stop) => Promise<boolean>,
): Promise<HostCall[]> {
  if (from.length + to.length === 0) return []
  const nameOf = ({ start }: Stop): string => JSON.stringify(start)
  const [before, after] = [new Set(from.map(nameOf)), new Set(to.map(nameOf))]
  const open = from.filter((stop) => !after.has(nameOf(stop)))
  for (const stop of to) if (!before.has(nameOf(stop)) || (await differs(stop))) open.push(stop)
  return open.map(({ call }) => call)
}

function changedCodeAt(file: string): HostCall {
  return { call: 'custom code that differs', file }
}

function stopsOf({ stops, fileStops }: Highstate): Stop[] {
  return [...stops, ...fileStops]
}

function varyAlike(from: Highstate, to: Highstate): boolean {
  if (from.compiled.refusals.length + to.compiled.refusals.length > 0) return true
  const textOf = ({ variations }: Highstate): string =>
    JSON.stringify(variations.map(({ id, module, argument, text, model }) => [id, module, argument, text, model.text]))
  return textOf(from) === textOf(to)
}

/** For two compiles, where each consumer of the second is among those of the first. */
const consumerPairs = new WeakMap<object, WeakMap<object, number[]>>()

/** Equal for minions that have the same difference, whatever else their files hold. Empty if there is certainly none. */
function differenceKey([{ highstate: from }, { highstate: to }]: Sides): string {
  const isSame = ({ version }: Outcome<Contents>, index: number): boolean => version === from.contents[index]?.version
  if (from.id === to.id && to.compiled.refusals.length === 0 && to.contents.every(isSame)) return ''
  // A state that is in both and has the same files in both is left out, so that a file of the host's own splits no key.
  const pairs = remember(
    remember(consumerPairs, from.consumers, () => new WeakMap()),
    to.consumers,
    () => {
      const indexes = new Map(from.consumers.map(({ key }, index) => [key, index]))
      return to.consumers.map(({ key }) => indexes.get(key) ?? -1)
    },
  )
  const same = new Set<number>()
  let key = `${from.id} ${to.id}`
  for (const [index, { version }] of to.contents.entries()) {
    const partner = pairs[index] ?? -1
    if (from.contents[partner]?.version === version) same.add(partner)
    else key += ` +${index} ${version}`
  }
  for (const [index, { version }] of from.contents.entries()) if (!same.has(index)) key += ` -${index} ${version}`
  return key
}

function outlineOf({ compiled, consumers, contents }: Highstate): Outline {
  const known = consumers.map(({ chunk }, index): [Chunk, Contents] => {
    const { value, error } = contents[index] ?? {}
    return [chunk, value ?? { files: new Map(), error }]
  })
  return { ...compiled, contents: new Map(known) }
}

function sizeOf(piece: Piece): number {
  if ('bytes' in piece) return piece.bytes.length
  return ('merged' in piece ? piece.merged : piece.contents).reduce((sum, each) => sum + sizeOf(each), 0)
}

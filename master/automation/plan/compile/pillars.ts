import { dirname } from 'node:path'
import type { PillarQuery } from '../../../../modules/api/agent.ts'
import { assemblePillar } from '../../../../modules/pillar/assemble/assemble.ts'
import { digest, EMPTY_LAYER, evaluate, type Layer, layerOf } from '../../../../modules/pillar/assemble/layer.ts'
import { type Failure, labelOf, type Part, type PartSpec } from '../../../../modules/pillar/assemble/parts.ts'
import type { Recorder } from '../../../../modules/pillar/compile/readings.ts'
import { type RenderedPart, renderPart } from '../../../../modules/pillar/compile/render-part.ts'
import { type Subject, subjectOf } from '../../../../modules/pillar/settings.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { isWithin } from '../../../../shared/system/files/paths.ts'
import { silentLogger } from '../../../../shared/system/log/logger.ts'
import { RenderCache } from '../../../../states/cache/render-cache.ts'
import type { Fault } from '../../../../states/plan/outline.ts'
import type { CacheBudget } from '../../../core/pillar/cache-budget.ts'
import { InputValues } from '../../../core/pillar/inputs.ts'
import { Confinement } from './confinement.ts'
import type { Stop } from './reach.ts'
import type { Revision } from './revision.ts'
import type { Runaways } from './runaways.ts'
import type { StandIns } from './stand-ins.ts'

/** What the master's own commands and services say of a minion, in which no revision has a say. It is plain data. */
export interface External {
  /** By the source's place in `ext_pillar`. */
  readonly pillar: ReadonlyMap<number, RenderedPart | Failure>
  /** From `master_tops`: SLS names by environment, or why they are not known. */
  readonly tops: ReadonlyMap<string, readonly string[]> | string
}

export interface Minion {
  readonly id: string
  readonly grains: Dict
  readonly external: External
}

export interface CompiledPillar {
  /** It lacks whatever the `stops` would have given. */
  readonly layer: Layer
  readonly stops: readonly Stop[]
  readonly fault?: Fault
  /** What each part gave, even if a later one has replaced it or failed. */
  readonly given: readonly Layer[]
}

interface PartResult {
  readonly part: Part
  readonly stop?: Stop
  readonly fault?: Fault
  readonly bytes: number
}

const NO_PART: Part = { outline: {}, data: EMPTY_LAYER }
const CUSTOM_SOURCES: Stop['start'] = { tree: 'states', paths: ['_pillar/', '_utils/'] }
const PIECE_BYTES = 500
const LOCATED = /^(?<file>[^\n]+?):(?<line>\d+): (?<reason>.*)/

/** Compiles pillar as a master does, from the same parts, but with each render confined. */
export class Pillars {
  readonly parts: RenderCache<PartResult>

  constructor(
    memory: CacheBudget,
    private readonly query: PillarQuery,
    private readonly standIns: StandIns,
    private readonly runaways: Runaways,
  ) {
    this.parts = new RenderCache(memory, ({ bytes }) => bytes)
  }

  /** With `disguised`, every secret is replaced with a stand-in before another template can see it. */
  async compile(minion: Minion, revision: Revision, disguised = false): Promise<CompiledPillar> {
    const { settings, pins } = revision
    const subject = subjectOf(settings, minion.id, minion.grains, this.query)
    const shown = (layer: Layer): Layer => (disguised ? this.standIns.disguiseLayer(layer) : layer)
    const stops: Stop[] = []
    let fault: Fault | undefined
    const given: Layer[] = []
    const open = async (spec: PartSpec, pillar: Layer): Promise<Part> => {
      const external = spec.kind === 'external' ? minion.external.pillar.get(spec.index) : undefined
      const result = external ? resultOf(external, spec, revision) : await this.#open(spec, subject, pillar, revision)
      // A part that sees the pillar may fail only because of what an earlier one has not given.
      fault = stops.length > 0 && pillar !== EMPTY_LAYER && settings.ext_pillar_first ? undefined : result.fault
      if (fault !== undefined) throw new BrineError('failed', fault.reason)
      if (result.stop !== undefined) stops.push(result.stop)
      given.push(result.part.data)
      return disguised ? { ...result.part, data: shown(result.part.data) } : result.part
    }
    try {
      const view = async (pillar: Layer): Promise<Dict> => evaluate(pillar.values())
      return { layer: shown(await assemblePillar({ settings, pins, subject, open, view })), stops, given }
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      const reason = error.message.replace('Pillar failed to render: ', '')
      return { layer: EMPTY_LAYER, stops, given, fault: fault ?? { tree: 'pillar', reason } }
    }
  }

  async #open(spec: PartSpec, subject: Subject, pillar: Layer, revision: Revision): Promise<PartResult> {
    const key = JSON.stringify(
      spec.kind === 'sls' && spec.defaults ? { ...spec, defaults: digest(spec.defaults) } : spec,
    )
    const values = new InputValues(subject, pillar)
    const known = this.parts.peek(key, values, revision.forPillar)
    if (known !== undefined) return known.result
    const label = `pillar: ${labelOf(spec, revision.settings)} at ${revision.label}`
    const refusal = this.runaways.refusal(label)
    if (refusal !== undefined) return { part: NO_PART, fault: { reason: refusal.message }, bytes: 0 }
    const render = (recorder: Recorder) => this.#render(label, spec, subject, pillar, revision, recorder)
    return (await this.parts.get(key, values, revision.forPillar, render)).result
  }

  async #render(
    label: string,
    spec: PartSpec,
    subject: Subject,
    pillar: Layer,
    revision: Revision,
    recorder: Recorder,
  ): Promise<PartResult> {
    const confinement = new Confinement(revision.functions)
    this.runaways.begin(label)
    const rendered = await renderPart(spec, {
      ...{ subject, recorder },
      settings: revision.settings,
      pins: revision.pins,
      pillar: [...pillar.values()],
      log: silentLogger,
      noteImpure: confinement.noteImpure,
      openExtensions: () => confinement.noteImpure('custom code'),
      restrict: (environment) =>
        confinement.context(environment, (encrypted) => {
          const standIn = this.standIns.of(encrypted)
          environment.noteSecret?.(standIn)
          return standIn
        }),
    })
    const code = 'reason' in rendered ? rendered.code : undefined
    this.runaways.end(label, code)
    const result = resultOf(rendered, spec, revision)
    const call =
      spec.kind === 'external' && leavesItsFolders(recorder, revision)
        ? { call: 'a file outside the pillar tree' }
        : confinement.hostCall(code, result.fault)
    if (call === undefined) return result
    if (spec.kind === 'external') {
      const isModule = revision.settings.externalSources[spec.index]?.kind === 'module'
      const start = isModule
        ? CUSTOM_SOURCES
        : ({ tree: 'pillar', saltenv: subject.pillarenv ?? 'base', paths: [''] } as const)
      const named = { ...call, tree: 'pillar', call: `${labelOf(spec, revision.settings)}: ${call.call}` } as const
      return { part: NO_PART, stop: { call: named, start, isExternal: true }, bytes: 0 }
    }
    const sls = spec.kind === 'names' ? undefined : spec.sls
    const stem = sls?.replaceAll('.', '/')
    const paths = stem === undefined ? [''] : [`${stem}.sls`, `${stem}/init.sls`]
    // It is there, although what it holds is not known.
    const part = { outline: spec.kind === 'sls' ? { file: paths[0] } : {}, data: EMPTY_LAYER }
    return { part, stop: { call, start: { tree: 'pillar', saltenv: spec.saltenv, git: spec.git, paths } }, bytes: 0 }
  }
}

function resultOf(rendered: RenderedPart | Failure, spec: PartSpec, { settings }: Revision): PartResult {
  if ('reason' in rendered) {
    const { file, line, reason } = LOCATED.exec(rendered.reason)?.groups ?? {}
    const fault: Fault =
      reason === undefined
        ? { tree: 'pillar', reason: `${labelOf(spec, settings)}: ${rendered.reason}` }
        : { tree: 'pillar', file, line: Number(line), reason }
    return { part: NO_PART, fault, bytes: 0 }
  }
  const { outline, pieces } = rendered
  const bytes = pieces.reduce((sum, piece) => sum + piece.bytes.length + PIECE_BYTES, outline.top?.length ?? 0)
  return { part: { outline, data: layerOf(pieces) }, bytes }
}

/** A source such as `stack` reads whatever paths its templates give. It keeps to pillar_roots and the folder that it began in. */
function leavesItsFolders(recorder: Recorder, { pins }: Revision): boolean {
  const paths = recorder.readings().files.map(({ path }) => path)
  const roots = pins.roots.flatMap(({ matches }) => matches.map(({ path }) => path))
  const folders = [...roots, dirname(`${paths[0]}x`)]
  return paths.some((path) => path.split('/').includes('..') || !folders.some((folder) => isWithin(path, folder)))
}

import { readAs, text } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import { presentMoment, type Revision } from '../../../shared/system/files/revision.ts'
import { RootsSource } from '../../../shared/system/files/roots.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Top } from '../../../shared/templates/top/top-file.ts'
import type { PillarQuery } from '../../api/agent.ts'
import { assemblePillar } from '../assemble/assemble.ts'
import { evaluate, layerOf, secretsOf } from '../assemble/layer.ts'
import { type Compilation, labelOf, partError } from '../assemble/parts.ts'
import { readTop } from '../assemble/top.ts'
import { readPillarSettings, subjectOf } from '../settings.ts'
import { FileChecks } from './file-checks.ts'
import { fromOneRelease } from './one-release.ts'
import type { PartSetup } from './part-context.ts'
import { Recorder } from './readings.ts'
import { renderPart } from './render-part.ts'

export interface PillarRequest {
  /** The whole configuration, with the minion's `id`. */
  readonly opts: Dict
  readonly grains: Dict
  readonly query: PillarQuery
  /** The run's. Without it, the trees are read as they are now. */
  readonly revision?: Revision
  readonly log: Logger
  readonly fleet?: PartSetup['fleet']
  readonly openExtensions: PartSetup['openExtensions']
  readonly renderMemory?: PartSetup['renderMemory']
  /** Hears of what came out of gpg. */
  noteSecret?(secret: Secret): void
}

/** Compiles one minion's pillar in this thread. Throws if any part of it fails. */
export async function compilePillar(request: PillarRequest): Promise<Dict> {
  const layer = await withCompilation(request, assemblePillar)
  for (const secret of [...layer.values()].flatMap(secretsOf)) request.noteSecret?.(secret)
  return evaluate(layer.values())
}

/** The top files of `pillar_roots`, merged, as they render for one minion. */
export function compilePillarTop(request: PillarRequest): Promise<Top> {
  return withCompilation(request, readTop)
}

async function withCompilation<T>(request: PillarRequest, work: (compilation: Compilation) => Promise<T>): Promise<T> {
  const { opts, grains, query, log, fleet, openExtensions, renderMemory } = request
  const settings = readPillarSettings(opts)
  const subject = subjectOf(settings, readAs(text, opts.get('id') ?? null, "option 'id'"), grains, query)
  const revision = request.revision ?? (await new RootsSource(settings.file_roots, settings).revision())
  return fromOneRelease(revision, new FileChecks(), (pins, used) =>
    work({
      settings,
      pins,
      subject,
      view: async (pillar) => evaluate(pillar.values()),
      async open(spec, pillar) {
        const recorder = new Recorder()
        const setup = { settings, pins, subject, log, fleet, openExtensions, recorder, noteImpure: () => {} }
        const result = await renderPart(spec, { ...setup, renderMemory, pillar: [...pillar.values()] })
        used({ readings: recorder.readings(), finishedAtMs: presentMoment() })
        if ('reason' in result) throw partError(labelOf(spec, settings), result, settings, log)
        return { outline: result.outline, data: layerOf(result.pieces) }
      },
    }),
  )
}

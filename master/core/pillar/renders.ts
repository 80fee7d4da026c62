import { layerOf } from '../../../modules/pillar/assemble/layer.ts'
import { type Failure, labelOf, type Part, type PartSpec } from '../../../modules/pillar/assemble/parts.ts'
import type { FileChecks, Moment } from '../../../modules/pillar/compile/file-checks.ts'
import type { Readings } from '../../../modules/pillar/compile/readings.ts'
import type { RenderedPart } from '../../../modules/pillar/compile/render-part.ts'
import type { PillarSettings } from '../../../modules/pillar/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import { presentMoment } from '../../../shared/system/files/revision.ts'
import { type Logger, writeEntry } from '../../../shared/system/log/logger.ts'
import { ENTRY_BYTES } from './cache-budget.ts'
import { describeInput, type InputValues } from './inputs.ts'
import type { MineDigests, MineReading } from './mine-readings.ts'
import type { RecentProblems } from './recent-problems.ts'
import type { RenderQueue } from './render-queue.ts'
import type { RenderReport } from './tasks.ts'

/** One finished render. It is never changed, so any number of requests can share it. */
export interface Render {
  readonly result: Part | Failure
  readonly impurity?: string
  readonly targetsByPillar?: boolean
  /** Left out if the worker was lost. */
  readonly readings?: Readings
  readonly mine?: readonly MineReading[]
  /** Of `readings.inputs`. */
  readonly fingerprints: readonly string[]
  readonly finishedAt: Moment
  /** The same by the clock. */
  readonly finishedAtMs: number
  readonly costMs: number
  /** The `brine-worker` that did it. */
  readonly worker?: string
  /** Roughly what it takes in memory. */
  readonly bytes: number
}

/** One part, as one request asks for it. */
export interface PartRequest {
  readonly spec: PartSpec
  /** The same for equal specs. */
  readonly key: string
  readonly values: InputValues
  readonly pins: Pins
  readonly arrivedAt: Moment
}

/** How a request came by a render. */
export interface Answer {
  readonly render: Render
  readonly status: 'reused' | 'joined' | 'rendered'
  readonly why: string
}

/** Has parts rendered by the work queue, and judges whether a render holds for a request. */
export class Renders {
  readonly totals = { count: 0, totalMs: 0 }
  readonly #opts: Uint8Array

  constructor(
    opts: Dict,
    private readonly settings: PillarSettings,
    private readonly queue: RenderQueue,
    private readonly files: FileChecks,
    private readonly mineDigests: MineDigests,
    private readonly log: Logger,
    private readonly problems: RecentProblems,
  ) {
    this.#opts = encodeValue(opts)
  }

  async run({ spec, values, pins }: PartRequest, pureOnly: boolean, nested = false): Promise<Render> {
    const { subject, pillar } = values
    const startedAt = performance.now()
    let render: Render
    try {
      const report = await this.queue.run({
        kind: 'pillar.render',
        lane: pureOnly ? 'computing' : nested ? 'nested' : 'waiting',
        deadlineMs: this.settings.pillar_render_timeout * 1000,
        input: {
          spec,
          opts: this.#opts,
          pins,
          subject: { ...subject, grains: encodeValue(subject.grains) },
          pillar: [...pillar.values()],
          pureOnly,
          nested,
          logLevel: this.log.level,
        },
      })
      render = this.#received(await this.#unlessRestricted(report), values, pureOnly)
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      const result = { code: error.code, reason: error.message }
      render = {
        result,
        fingerprints: [],
        finishedAt: this.files.now(),
        finishedAtMs: presentMoment(),
        costMs: performance.now() - startedAt,
        bytes: 0,
      }
    }
    this.totals.count++
    this.totals.totalMs += render.costMs
    this.problems.noteRender(labelOf(spec, this.settings), subject.id, render)
    return render
  }

  /** Undefined if rendering for this request would read just what `render` read. */
  async whyOutdated(render: Render, { values, pins, arrivedAt }: PartRequest): Promise<string | undefined> {
    const { readings, fingerprints, finishedAt } = render
    if (readings === undefined) return 'an earlier render was lost'
    const input = values.firstDiffering(readings.inputs, fingerprints)
    if (input !== undefined) return `${describeInput(input)} changed`
    // A check from before the render may have seen an older file than the render did.
    const path = await this.files.firstChanged(readings, pins, Math.max(arrivedAt, finishedAt))
    if (path !== undefined) return `${path} changed`
    for (const { query, digest } of render.mine ?? [])
      if ((await this.mineDigests(query)) !== digest) return `the mine's '${query.names}' changed`
    return undefined
  }

  /** Where minions may see different parts of the mine, each needs a render of its own, as if the call were impure. */
  async #unlessRestricted(report: RenderReport): Promise<RenderReport> {
    for (const { query } of report.mine ?? []) {
      if ((await this.mineDigests(query)) !== undefined) continue
      const result = { code: 'denied', reason: 'mine.get is not pure' } as const
      return { ...report, result, impurity: 'mine.get', mine: [{ query, digest: undefined }] }
    }
    return report
  }

  #received(
    { result, impurity, targetsByPillar, readings, mine, costMs, worker, logged }: RenderReport,
    values: InputValues,
    pureOnly: boolean,
  ): Render {
    const log = this.log.child({ minion: values.subject.id })
    // A render that was stopped is run again, and logs the same again.
    if (!pureOnly || impurity === undefined) for (const entry of logged) writeEntry(log, entry)
    const readingBytes = (readings.files.length + readings.inputs.length) * ENTRY_BYTES
    return {
      result: 'reason' in result ? result : { outline: result.outline, data: layerOf(result.pieces) },
      impurity,
      targetsByPillar,
      readings,
      mine,
      fingerprints: values.fingerprints(readings.inputs),
      finishedAt: this.files.now(),
      finishedAtMs: presentMoment(),
      costMs,
      worker,
      bytes: ENTRY_BYTES + readingBytes + ('reason' in result ? 0 : sizeOf(result)),
    }
  }
}

/** A top file is also held parsed, with its targets compiled. */
const PARSED_TOP_FACTOR = 20

function sizeOf({ outline: { top, includes = [], names = [] }, pieces }: RenderedPart): number {
  const buffers = [...pieces.map(({ bytes }) => bytes), ...includes.map(({ defaults }) => defaults)]
  const held = buffers.reduce((sum, bytes) => sum + ENTRY_BYTES + (bytes?.length ?? 0), 0)
  return held + (top?.length ?? 0) * PARSED_TOP_FACTOR + names.join().length * 2
}

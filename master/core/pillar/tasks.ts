import type { FleetAccess } from '../../../modules/api/agent.ts'
import { evaluatePiece, type Piece } from '../../../modules/pillar/assemble/layer.ts'
import type { Failure, PartSpec } from '../../../modules/pillar/assemble/parts.ts'
import { type Readings, Recorder } from '../../../modules/pillar/compile/readings.ts'
import { type RenderedPart, renderPart } from '../../../modules/pillar/compile/render-part.ts'
import { readPillarSettings, type Subject } from '../../../modules/pillar/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { MineQuery } from '../../../shared/protocol/mine.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import { createLogger, type LogEntry, type LogLevel } from '../../../shared/system/log/logger.ts'
import { openExtensions } from '../../../states/extensions/open.ts'
import { digestOfFindings, type MineReading } from './mine-readings.ts'

export interface RenderTask {
  readonly spec: PartSpec
  /** The master's configuration, encoded. */
  readonly opts: Uint8Array
  readonly pins: Pins
  readonly subject: Omit<Subject, 'grains'> & { readonly grains: Uint8Array }
  readonly pillar: readonly Piece[]
  /** Stop at the first impure call, before it is made. What comes back can then be shared between minions. */
  readonly pureOnly: boolean
  /** On a `brine-worker`, where there is no master to ask for the mine. */
  readonly remote?: boolean
  /** The master's. One of an earlier release does not send it. */
  readonly logLevel?: LogLevel
}

export interface RenderReport {
  /** A failure where `pureOnly` stopped the render. */
  readonly result: RenderedPart | Failure
  /** The first impure call. */
  readonly impurity?: string
  readonly readings: Readings
  /** Left out by a worker of an earlier release, which never reads the mine. */
  readonly mine?: readonly MineReading[]
  readonly costMs: number
  /** It was `remote` and read the mine, so its result is void. */
  readonly needsMaster: boolean
  /** The `brine-worker` that did it. */
  readonly worker?: string
  readonly logged: readonly LogEntry[]
}

const MAX_LOG_MESSAGES = 1000

/** Asks the master that has this configuration for what `reader` may see of the mine. */
export type MineReader = (
  query: MineQuery & { readonly reader: string },
  opts: Dict,
) => ReturnType<FleetAccess['readMine']>

const refuse = (act: string) => () => Promise.reject(new BrineError('unsupported', `a pillar file cannot ${act}`))

export async function renderTask(task: RenderTask, readMine: MineReader): Promise<RenderReport> {
  const { spec, opts, pins, subject, pillar, pureOnly, remote } = task
  const startedAt = performance.now()
  const recorder = new Recorder()
  const logged: LogEntry[] = []
  const mine: MineReading[] = []
  let impurity: string | undefined
  let needsMaster = false
  const configured = decodeDict(opts)
  const result = await renderPart(spec, {
    settings: readPillarSettings(configured),
    pins,
    fleet: {
      async readMine(query) {
        needsMaster = remote === true
        if (needsMaster) throw new BrineError('unavailable', 'only a master can read the mine')
        const findings = await readMine({ ...query, reader: subject.id }, configured)
        if (pureOnly) mine.push({ query, digest: digestOfFindings(findings) })
        else impurity ??= 'mine.get'
        return findings
      },
      writeMine: refuse('write to the mine'),
      sendEvent: refuse('send an event'),
    },
    subject: { ...subject, grains: decodeDict(subject.grains) },
    pillar,
    recorder,
    openExtensions,
    log: createLogger(task.logLevel ?? 'info', (...entry) => {
      if (logged.length < MAX_LOG_MESSAGES) logged.push(entry)
    }),
    noteImpure(cause) {
      impurity ??= cause
      if (pureOnly) throw new BrineError('denied', `${cause} is not pure`)
    },
  })
  return {
    result,
    impurity,
    readings: recorder.readings(),
    mine,
    costMs: performance.now() - startedAt,
    needsMaster,
    logged,
  }
}

export async function mergeTask(piece: Piece): Promise<Uint8Array> {
  return encodeValue(evaluatePiece(piece))
}

/** All that a worker can be asked to do. Only workers import this for more than its types. */
export const TASKS = {
  'pillar.render': renderTask,
  'pillar.merge': mergeTask,
}

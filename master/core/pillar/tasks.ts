import type { FleetAccess, FleetView } from '../../../modules/api/agent.ts'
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
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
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
  /** It is for a target that another render is waiting for. Its own targets by pillar then match no minion. */
  readonly nested?: boolean
  /** On a `brine-worker`, where there is no master to ask. */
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
  readonly targetsByPillar?: boolean
  /** It was `remote` and needed a master, so its result is void. */
  readonly needsMaster: boolean
  /** The `brine-worker` that did it. */
  readonly worker?: string
  readonly logged: readonly LogEntry[]
}

const MAX_LOG_MESSAGES = 1000

/** What a render may ask of the master that has its configuration. */
export interface MasterAccess extends FleetView {
  /** Gives what `reader` may see of the mine. */
  readMine(query: MineQuery & { readonly reader: string }): ReturnType<FleetAccess['readMine']>
}

const refuse = (act: string) => () => Promise.reject(new BrineError('unsupported', `a pillar file cannot ${act}`))

export async function renderTask(task: RenderTask, masterOf: (opts: Dict) => MasterAccess): Promise<RenderReport> {
  const { spec, opts, pins, subject, pillar, pureOnly, nested, remote } = task
  const startedAt = performance.now()
  const recorder = new Recorder()
  const logged: LogEntry[] = []
  const mine: MineReading[] = []
  let impurity: string | undefined
  let needsMaster = false
  let targetsByPillar = false
  const configured = decodeDict(opts)
  const settings = readPillarSettings(configured)
  function master(): MasterAccess {
    needsMaster = remote === true
    if (needsMaster) throw new BrineError('unavailable', 'only a master can read the mine, or tell of the fleet')
    return masterOf(configured)
  }
  const rendered = await renderPart(spec, {
    settings,
    pins,
    fleet: {
      async readMine(query) {
        const findings = await master().readMine({ ...query, reader: subject.id })
        if (pureOnly) mine.push({ query, digest: digestOfFindings(findings) })
        else impurity ??= 'mine.get'
        return findings
      },
      view: {
        async minions(target) {
          const { needsPillar } = parseTarget(target.target, target.targetType, { nodegroups: settings.nodegroups })
          targetsByPillar ||= needsPillar
          return needsPillar && nested ? [] : master().minions(target)
        },
        grains: (ids) => master().grains(ids),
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
  // A file that cannot do without its matches is left out, or no pillar that has it could ever be matched.
  const isLeftOut = nested && targetsByPillar && 'reason' in rendered
  return {
    result: isLeftOut ? { outline: spec.kind === 'sls' ? { file: spec.sls } : {}, pieces: [] } : rendered,
    impurity,
    targetsByPillar,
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

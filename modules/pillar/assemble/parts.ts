import { BrineError, type ErrorCode } from '../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Gap } from '../../../shared/system/files/file-source.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import type { PillarPlace } from '../../../shared/system/git/environments.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { PillarSettings, Subject } from '../settings.ts'
import type { Layer } from './layer.ts'

/** One unit of rendering, and so of caching. It is plain data. */
export type PartSpec =
  (FileSpec & { readonly git?: PillarPlace }) | { readonly kind: 'external'; readonly index: number }

/** From `pillar_roots`, or with `git`, from that remote of a git pillar. */
type FileSpec =
  /** An environment's top file, or with `sls`, one that it includes. */
  | { readonly kind: 'top'; readonly saltenv: string; readonly sls?: string }
  | { readonly kind: 'sls'; readonly saltenv: string; readonly sls: string; readonly defaults?: Uint8Array }
  /** The dotted names of an environment's files, for wildcards. */
  | { readonly kind: 'names'; readonly saltenv: string }

export interface Include {
  readonly pattern: string
  /** An encoded dict. Set, if only to an empty one, for every entry that has options. */
  readonly defaults?: Uint8Array
  readonly key?: string
}

/** What a part says about how the pillar is put together, apart from its data. It is plain data. */
export interface Outline {
  /** Left out where a top file or SLS does not exist. */
  readonly file?: string
  readonly includes?: readonly Include[]
  /** A top file's document, encoded. */
  readonly top?: Uint8Array
  readonly names?: readonly string[]
  /** Where `names` may be incomplete. */
  readonly gaps?: readonly Gap[]
}

export interface Part {
  readonly outline: Outline
  readonly data: Layer
}

/** One compilation. Where parts come from is all that differs between a master's cache and a plain compile. */
export interface Compilation {
  readonly settings: PillarSettings
  readonly pins: Pins
  readonly subject: Subject
  /** Set while one remote of a git pillar is put together: the only environment that it has. */
  readonly gitEnvironment?: string
  /** `pillar` is what the part sees under that name. */
  open(spec: PartSpec, pillar: Layer): Promise<Part>
  /** For targets in top files that look at pillar. */
  view(pillar: Layer): Promise<Dict>
}

export function labelOf(spec: PartSpec, settings: PillarSettings): string {
  if (spec.kind === 'external') return settings.externalSources[spec.index]?.label ?? 'ext_pillar'
  const remote = spec.git ? ` (ext_pillar ${spec.git.position}, git remote ${spec.git.remote + 1})` : ''
  if (spec.kind === 'names') return `the list of files in '${spec.saltenv}'${remote}`
  if (spec.sls === undefined) return `the top file of '${spec.saltenv}'${remote}`
  return `${spec.kind === 'top' ? 'top file' : 'SLS'} '${spec.sls}' in '${spec.saltenv}'${remote}`
}

/** Why a part has no result, as plain data. */
export interface Failure {
  readonly code: ErrorCode
  readonly reason: string
}

export function pillarError({ code, reason }: Failure): BrineError {
  return new BrineError(code, `Pillar failed to render: ${reason}`)
}

/** The error for a part that failed, with as much of the cause as the minion may know. */
export function partError(label: string, { code, reason }: Failure, settings: PillarSettings, log: Logger): BrineError {
  const error = pillarError({ code, reason: `${label}: ${reason}` })
  if (!settings.pillar_safe_render_error) return error
  log.error(error.message)
  return pillarError({ code, reason: `${label}. The cause is in the log of the machine that renders pillar` })
}

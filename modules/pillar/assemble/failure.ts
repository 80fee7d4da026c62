import { BrineError, type ErrorCode } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { PillarSettings } from '../settings.ts'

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

import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { optional } from '../../shared/data/params/params.ts'
import { decodeArguments } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { APPLY_PARAMS, leavesTreeWhole, names, UNSUPPORTED } from '../../states/commands/params.ts'

/** The master opens no larger result, and every refusal is smaller. */
const MAX_REFUSAL_BYTES = 512
/** How minions that do not send `ownHighstate` word a refusal. */
const REFUSAL =
  /^(The function "\S+" is running as PID|Another state run holds the lock|The state file "highstate" is currently disabled)/

const APPLY = { params: { mods: optional(names, ''), ...APPLY_PARAMS }, unsupported: UNSUPPORTED }
const SIGNATURES = [
  { name: 'state.apply', ...APPLY },
  { name: 'state.test', ...APPLY },
  { name: 'state.highstate', params: APPLY_PARAMS, unsupported: UNSUPPORTED, maxPositional: 2 },
]

export type EncodedCall = NonNullable<Report['call']>

/**
 * Whether a report tells how its minion stands: that of its own, whole highstate, real or dry, which ran to its end or
 * did not compile. A minion knows best. Where it does not say, the call and the result decide.
 */
export function isOwnHighstate({
  call,
  status,
  payload,
  ownHighstate,
}: Pick<Report, 'call' | 'status' | 'payload' | 'ownHighstate'>): boolean {
  if (status === 'interrupted' || call === undefined) return false
  return ownHighstate ?? (asksForOwnHighstate(call) && !(status === 'failed' && isRefusal(payload)))
}

/** The master does not know a minion's environments, so any that the call names counts as another. */
export function asksForOwnHighstate({ fun, args }: EncodedCall): boolean {
  const signature = SIGNATURES.find(({ name }) => name === fun)
  if (signature === undefined) return false
  try {
    const { positional, named } = decodeArguments(args)
    const given = bind<typeof APPLY_PARAMS>(signature, positional, named)
    const namesStates = 'mods' in given && given.mods !== undefined
    return !namesStates && leavesTreeWhole(given) && given.saltenv === undefined && given.pillarenv === undefined
  } catch (error) {
    if (error instanceof BrineError) return false
    throw error
  }
}

function isRefusal(payload: Uint8Array): boolean {
  const result = payload.length > MAX_REFUSAL_BYTES ? null : fromPayload(payload)
  return Array.isArray(result) && typeof result[0] === 'string' && REFUSAL.test(result[0])
}

/** When a run ended, by the master's clock. A report may have waited on its minion, whose clock may be set otherwise. */
export function endOfRun({ endedAt, sentAt }: Report, now: number): number {
  return endedAt === undefined || sentAt === undefined ? now : Math.max(0, now - Math.max(0, sentAt - endedAt))
}

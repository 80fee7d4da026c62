import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { type Args, optional } from '../../shared/data/params/params.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { decodeArguments, encodeArguments } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { APPLY_PARAMS, leavesTreeWhole, names, UNSUPPORTED } from '../../states/commands/params.ts'
import type { NewJob, Outcome } from '../core/store.ts'

/** A page of `owed` ends at this many jobs, or once their arguments pass this size. */
export const OWED_PAGE = { jobs: 100, bytes: 2 ** 20 }

/** The same for a page of the event log. */
export const EVENT_PAGE = { entries: 500, bytes: 2 ** 20 }
/** About what an entry of the log takes up besides its body. */
export const EVENT_OVERHEAD_BYTES = 160
/** How long a job's `once` is remembered, and again if the job is still open then. Only a running master drops one, so it outlasts any outage. */
export const ONCE_MS = 86_400_000

const UNKNOWN_CALL = { fun: 'unknown', args: encodeArguments({ positional: [], named: new Dict() }) }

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

/** The job that is kept for a report whose own the store does not know. */
export function jobFromReport(report: Report, minion: string, now: number): NewJob {
  const { fun, args } = report.call ?? UNKNOWN_CALL
  const sender = { target: minion, targetType: 'list', user: `minion:${minion}` }
  return { fun, args, ...sender, createdAt: now, expiresAt: now, lenient: false }
}

/**
 * Whether a report proves that its job was claimed. A store that has lost the claim, as by a restore, may have let the
 * job expire or cancelled it.
 */
export function provesClaim({ call, status }: Report): boolean {
  return call !== undefined || status === 'interrupted'
}

/** Whether a job applies a top file, with whatever arguments. The reports of these are passed on. */
export function isHighstate({ fun, args }: NewJob): boolean {
  if (fun !== 'state.apply' && fun !== 'state.test') return fun === 'state.highstate'
  try {
    const { positional, named } = decodeArguments(args)
    return (positional[0] ?? named.get('mods') ?? null) === null
  } catch {
    // Arguments that a minion made up must not look like a fault of the store.
    return false
  }
}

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
export function asksForOwnHighstate(call: EncodedCall): boolean {
  const given = highstateArguments(call)
  if (given === undefined || ('mods' in given && given.mods !== undefined)) return false
  return leavesTreeWhole(given) && given.saltenv === undefined && given.pillarenv === undefined
}

/** Whether a highstate never began, for a fault in its arguments or because it may not run now. */
export function wasRefused(call: EncodedCall, { status, payload }: Outcome): boolean {
  return status === 'failed' && (highstateArguments(call) === undefined || (payload !== null && isRefusal(payload)))
}

/** Undefined for another function, or for arguments that a minion would refuse. */
function highstateArguments({ fun, args }: EncodedCall): Args<typeof APPLY_PARAMS> | undefined {
  const signature = SIGNATURES.find(({ name }) => name === fun)
  if (signature === undefined) return undefined
  return unlessRefused(() => {
    const { positional, named } = decodeArguments(args)
    return bind<typeof APPLY_PARAMS>(signature, positional, named)
  })
}

function isRefusal(payload: Uint8Array): boolean {
  const result = payload.length > MAX_REFUSAL_BYTES ? null : fromPayload(payload)
  return Array.isArray(result) && typeof result[0] === 'string' && REFUSAL.test(result[0])
}

/** When a run ended, by the master's clock. A report may have waited on its minion, whose clock may be set otherwise. */
export function endOfRun({ endedAt, sentAt }: Report, now: number): number {
  return endedAt === undefined || sentAt === undefined ? now : Math.max(0, now - Math.max(0, sentAt - endedAt))
}

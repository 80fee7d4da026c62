import { Dict } from '../../shared/data/values/dict.ts'
import { decodeArguments, encodeArguments } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import type { NewJob } from '../core/store.ts'

/** A page of `owed` ends at this many jobs, or once their arguments pass this size. */
export const OWED_PAGE = { jobs: 100, bytes: 2 ** 20 }

const UNKNOWN_CALL = { fun: 'unknown', args: encodeArguments({ positional: [], named: new Dict() }) }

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

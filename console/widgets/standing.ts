import type { HighstateSummary, MinionSummary } from '../../master/api/shapes.ts'
import { counted, figure } from './words.ts'

/** Each with what it means. */
export const STANDINGS = {
  converged: 'Its last highstate had nothing to do',
  changed: 'Its last highstate changed something',
  drifted: 'Its last highstate was a dry run that would change something',
  failed: 'Its last highstate failed, or did not compile',
  offline: 'It is not connected',
  'no highstate': 'It has reported no run of its own highstate',
  connected: 'It is connected, and you may not see how its last highstate went',
}

export type Standing = keyof typeof STANDINGS

export function standingOf({ connected, highstate, highstateHidden }: MinionSummary): Standing {
  if (!connected) return 'offline'
  if (highstateHidden) return 'connected'
  return highstate === undefined ? 'no highstate' : verdictOf(highstate)
}

export function verdictOf({ verdict }: HighstateSummary): Standing {
  return verdict === 'broken' ? 'failed' : verdict
}

export function highstateInWords({ verdict, states, changed, failed }: HighstateSummary): string {
  if (verdict === 'broken') return 'Did not compile'
  if (verdict === 'converged') return `${counted(states, 'state')} in order`
  if (verdict === 'failed') return `${figure(failed)} of ${figure(states)} failed`
  return `${figure(changed)} of ${figure(states)} ${verdict === 'drifted' ? 'would change' : 'changed'}`
}

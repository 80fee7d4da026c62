// Salt's peer interface: a minion has the master run a function on other minions, or a runner.
import type { TargetExpression } from '../targeting/target-types.ts'

/** The argument that tells a function which minion called it. Only the master can set it. */
export const CALLER_ARGUMENT = '__pub_id'

/** The longest that a minion may wait for other minions. */
export const MAX_PEER_TIMEOUT_MS = 24 * 3600 * 1000

export interface PeerCall {
  /** The same in each retry, which then starts nothing. */
  readonly ticket: string
  readonly fun: string
  readonly args: Uint8Array
  /** The job that is calling, if the master sent it. */
  readonly jid?: string
}

export interface PeerJob extends PeerCall, TargetExpression {
  /** How long the caller will wait, and so how long a minion that is away has to take the job. */
  readonly timeoutMs: number
}

export interface PeerJobQuery {
  readonly jid: string
  /** All of the job's if left out. */
  readonly minions?: readonly string[]
  /** How long to wait for the first of them to end. Without it, all that have ended are given at once. */
  readonly waitMs?: number
}

export interface PeerOutcome {
  readonly minion: string
  readonly retcode: number
  /** With its real value. Null where the job ended without a report. */
  readonly payload: Uint8Array | null
}

export interface RunnerOutcome {
  readonly failed: boolean
  /** With its real value. */
  readonly payload: Uint8Array
}

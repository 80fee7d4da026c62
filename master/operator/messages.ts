import type { ErrorCode } from '../../shared/errors/brine-error.ts'
import type { TargetExpression } from '../fleet/resolve-target.ts'
import type { Health } from '../health/monitor.ts'
import type { Following } from '../jobs/follow-job.ts'
import type { KeyDestination } from '../keys/key-ring.ts'
import type { Delivery, JobFilter, JobRecord, KeyRecord, KeyState, Outcome } from '../store/store.ts'

export const OPERATOR_PROTOCOL_VERSION = 1

export interface Submission extends TargetExpression {
  readonly fun: string
  readonly args: Uint8Array
  /** How long a minion that is not connected has to take the job. The master's `timeout`, leniently, if left out. */
  readonly ttlMs?: number
}

export interface PillarQuestion {
  readonly id: string
  readonly saltenv?: string
  readonly pillarenv?: string
}

type Nothing = Readonly<Record<string, never>>

/** What an operator can ask: the request, and what comes back. `follow` answers many times, and all others once. */
export interface OperatorRequests {
  /** There is no `jid` if nothing matched. */
  submit: [
    Submission,
    { readonly jid?: string; readonly minions: readonly string[]; readonly unknown: readonly string[] },
  ]
  follow: [Following, readonly Outcome[]]
  job: [{ readonly jid: string }, { readonly job: JobRecord; readonly deliveries: readonly Delivery[] }]
  jobs: [JobFilter, readonly JobRecord[]]
  /** Asks each matching minion for a heartbeat. */
  presence: [
    TargetExpression & { readonly timeoutMs: number },
    { readonly up: readonly string[]; readonly down: readonly string[] },
  ]
  /** An encoded value. */
  explainPillar: [PillarQuestion, Uint8Array]
  health: [Nothing, Health]
  backup: [{ readonly path: string }, Nothing]
  keys: [Nothing, { readonly masterKey: Uint8Array; readonly keys: readonly KeyRecord[] }]
  addKey: [KeyRecord, KeyState]
  /** Gives those that moved. A key that has changed since it was listed stays where it is. */
  moveKeys: [{ readonly keys: readonly KeyRecord[]; readonly to: KeyDestination }, readonly KeyRecord[]]
}

export type OperatorRequestType = keyof OperatorRequests
export type Question<T extends OperatorRequestType> = OperatorRequests[T][0]
export type Response<T extends OperatorRequestType> = OperatorRequests[T][1]

/** A connection carries one request, then its responses, then `end` or an error. */
export interface OperatorRequest {
  readonly version: number
  readonly token: string
  readonly type: string
  readonly body: unknown
}

export type OperatorReply =
  | { readonly kind: 'response'; readonly body: unknown }
  | { readonly kind: 'working' | 'end' }
  | { readonly kind: 'error'; readonly code: ErrorCode; readonly message: string }

/** The master says `working` this often, so that a command can tell a long wait from a frozen master. */
export const WORKING_INTERVAL_MS = 1000

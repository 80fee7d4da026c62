import type { JobStatus } from '../../shared/protocol/job.ts'
import type { JobOrder, Report } from '../../shared/protocol/messages.ts'
import type { MineFinding, MineUpdate } from '../../shared/protocol/mine.ts'
import type { LogLevel } from '../../shared/system/log/logger.ts'

/** An id has at most one key that is accepted, pending or rejected, and besides it the last different key, denied. */
export const KEY_STATES = ['accepted', 'pending', 'rejected', 'denied'] as const
export type KeyState = (typeof KEY_STATES)[number]

/** A key's algorithm decides which transport its minion can use. */
export type KeyAlgorithm = 'x25519' | 'rsa'
/** That of Brine's own minions, and of a key for which none is given. */
export const DEFAULT_KEY_ALGORITHM: KeyAlgorithm = 'x25519'

export interface MinionKey {
  readonly id: string
  readonly algorithm: KeyAlgorithm
  readonly publicKey: Uint8Array
}

export interface KeyRecord extends MinionKey {
  readonly state: KeyState
}

/** `busy` if a job is running, and `stale` if neither key is the accepted one. Nothing has changed then. */
export type KeyReplacement = 'replaced' | 'busy' | 'stale'

export interface Identity {
  readonly secretKey: Uint8Array
  /** Raised by each restore. */
  readonly epoch: number
}

/** How a job goes out when it does not go to all its minions at once. */
export interface RolloutPlan {
  /** The most minions that may have it at one time. */
  readonly window: number
  /** How long a place in the window stays empty after a minion has ended. */
  readonly waitMs: number
  /** With more failures than this, the rest is not started. No limit if left out. */
  readonly maxFailures?: number
  /** The failures of these are not counted. */
  readonly mayFail?: readonly string[]
  /** Whether a minion that never runs the job counts as a failure. */
  readonly absenceFails?: boolean
  /** Whether the result `False` counts as a failure. */
  readonly falseFails?: boolean
  /** These go first, and all must succeed. */
  readonly canaries: readonly string[]
  /** The job then goes out in whole batches, and `waitMs` passes between each and its check. */
  readonly check?: HealthCheck
}

/** A job that each batch of a rollout must pass before the next one starts. */
export interface HealthCheck {
  readonly fun: string
  /** Encoded arguments, in base64. They may hold secrets, and the store encrypts them. */
  readonly args: string
}

export interface NewJob {
  readonly fun: string
  readonly args: Uint8Array
  readonly target: string
  readonly targetType: string
  readonly user: string
  /** Milliseconds since 1970, like every time in the store. */
  readonly createdAt: number
  /** Until when a minion that is not connected may still take the job. */
  readonly expiresAt: number
  /** Whether that is only the default, which gives way to minions that are returning after the master's restart. */
  readonly lenient: boolean
  /** Its deliveries are then held until they are released, and the time to take it counts from there. */
  readonly rollout?: RolloutPlan
  /** Names the commits that all its minions read, where trees come from git. */
  readonly snapshot?: string
  /** Left out for a job that an operator sent with no metadata. */
  readonly cause?: JobCause
  /** Of the jobs that are given with the same word within a day, the first is stored. */
  readonly once?: string
}

/** What led to a job. */
export interface JobCause {
  /** How many reactions did. Its events carry the number on, which is how a loop shows. */
  readonly depth?: number
  /** The job that sent it: one of the master's, such as an orchestration, or the rollout whose health check it is. */
  readonly parent?: string
  readonly reaction?: ReactionSource
  /** What its sender says of it, such as a ticket's number, as JSON. */
  readonly metadata?: string
  /** The name of an entry of the master's schedule. */
  readonly schedule?: string
  /** That of the command which sent a job to the master. The job's report then has its log. */
  readonly logLevel?: LogLevel
  /** Set if a script sent a job to the master. It may wait for `salt/run/JID/ret`. */
  readonly announced?: boolean
  /** Set if a restricted user sent a job to the master: the groups that they were in. The job then acts on their behalf. */
  readonly groups?: readonly string[]
}

/** An event, and the file of a reactor rule that answers it. */
export interface ReactionSource {
  /** The event's position in the log. */
  readonly event: number
  readonly tag: string
  readonly rule: string
  readonly file: string
}

/** The `targetType` of a job that runs on the master: an orchestration, another runner or a wheel function. */
export const ON_MASTER = 'master'
/** The one delivery of such a job has this in the place of a minion's id. No minion can be called so. */
export const MASTER_ID = '[master]'

export interface JobRecord extends NewJob {
  readonly jid: string
}

/** One minion's part in one job. */
export interface DeliveryKey {
  readonly jid: string
  readonly minion: string
}

export interface Delivery extends DeliveryKey {
  readonly status: JobStatus
  readonly retcode: number | null
  /** Never sent to the minion: a rollout has not come to it, or stopped first. */
  readonly held: boolean
  readonly finishedAt: number | null
}

export interface Outcome extends Delivery {
  /** Null where the job ended without a report. */
  readonly payload: Uint8Array | null
}

/** A minion's last own highstate, with the call that asked for it. It is kept apart from the history, and goes with the key. */
export interface Highstate extends DeliveryKey, Pick<NewJob, 'fun' | 'args' | 'user' | 'createdAt'> {
  readonly status: 'succeeded' | 'failed'
  readonly retcode: number
  /** When its report was stored. */
  readonly finishedAt: number
  /** When the run ended, which is earlier if the report had to wait. */
  readonly endedAt: number
  readonly payload: Uint8Array
}

export interface JobFilter {
  /** The newest this many. */
  readonly limit: number
  /** Only jobs with a lower id, for paging. */
  readonly before?: string
  readonly createdFrom?: number
  readonly createdUntil?: number
  /** Only jobs that this user ran. */
  readonly user?: string
  /** Only jobs that this one sent. */
  readonly parent?: string
  /** Only jobs that were sent to this minion. With `statuses`, it is this minion's that counts. */
  readonly minion?: string
  /** Only jobs that have one of these on some minion. */
  readonly statuses?: readonly JobStatus[]
}

export interface Retention {
  /** Jobs go that were sent, and had ended on all their minions, before this. */
  readonly endedBefore: number
  /** Records go that had expired by this time. */
  readonly expiredBy: number
  readonly maxBytes: number
  /** Events go that were fired before this, and then the oldest while they take more than `maxEventBytes`. */
  readonly firedBefore: number
  readonly maxEventBytes: number
}

export interface NewLogEntry {
  /** The store encrypts it, and does not read it. */
  readonly body: Uint8Array
  /** Nothing is added while the log has an entry with the same word. */
  readonly once?: string
}

/**
 * An event in the log. That of a job, and that of a minion's report on one, only refers to what the history holds.
 *
 * A position is the time in microseconds, or one above the last if that is more. So none is given out twice, even by a
 * store that has lost its last writes.
 */
export type LogEntry = { readonly position: number; readonly firedAt: number } & (
  | { readonly body: Uint8Array }
  | { readonly jid: string; readonly minion?: string }
)

export interface LogPage {
  readonly entries: readonly LogEntry[]
  readonly more: boolean
  /** The position of the last entry that has been dropped. */
  readonly droppedThrough: number
}

export interface Pruned {
  /** Whether there may be more to drop. */
  readonly more: boolean
  /** How many reports were still in the outbox when the cap on size dropped them. */
  readonly unposted: number
}

/** A small value that some part of the master keeps in a collection of its own, such as an API token. It is encrypted. */
export interface StoredRecord {
  readonly key: string
  readonly value: Uint8Array
  readonly expiresAt: number | null
}

export interface RecordTerms {
  /** From then on the record counts as absent. It lasts for ever if left out. */
  readonly expiresAt?: number
  /** Only if the record has this value now, or with null, only if there is none. */
  readonly expected?: Uint8Array | null
}

export interface StoreOptions {
  /** Whether each report of a highstate that succeeded or failed also enters the outbox, in the same write. */
  readonly outbox?: boolean
}

/** Operations that change nothing. */
export interface StoreReads {
  identity(): Identity
  keys(): KeyRecord[]
  keysOf(ids: readonly string[]): KeyRecord[]
  allGrains(): { id: string; grains: Uint8Array }[]
  grainsOf(ids: readonly string[]): { id: string; grains: Uint8Array }[]
  job(jid: string): JobRecord | undefined
  /** Newest first. */
  jobs(filter: JobFilter): JobRecord[]
  /** In the order of the minions' ids. */
  deliveries(jid: string): Delivery[]
  outcomes(jid: string, minions: readonly string[]): Outcome[]
  /** A page of a minion's queued and running jobs, oldest first. */
  owed(minion: string, after: string): { jobs: JobOrder[]; more: boolean }
  /** Queued deliveries whose time is up. */
  overdue(now: number): (DeliveryKey & { lenient: boolean })[]
  /** Rollouts that have not yet come to all their minions. */
  openRollouts(): JobRecord[]
  /** For each accepted minion, the last run of its own highstate, real or dry. The history may no longer have the job. */
  latestHighstates(): DeliveryKey[]
  /** Those runs, in the order of the minions' ids. */
  highstatesOf(minions: readonly string[]): Highstate[]
  /** When each minion that ever connected was last known to be. */
  sightings(): { id: string; seenAt: number }[]
  /** All their entries, unless `names` are given. */
  mine(minions: readonly string[], names?: readonly string[]): MineFinding[]
  record(collection: string, key: string): StoredRecord | undefined
  /** In the order of their keys' bytes. A page shorter than `limit` is the last. */
  records(collection: string, page: { readonly after?: string; readonly limit: number }): StoredRecord[]
  /** The reports that are yet to be passed on, by job and minion. Their jobs are dropped for size, but never for age. */
  outbox(limit: number): { size: number; oldest: DeliveryKey[] }
  /** The oldest entries after a position. */
  events(after: number): LogPage
  /** The position of the newest entry that the log has had, or 0. */
  lastEvent(): number
  size(): { usedBytes: number; fileBytes: number }
}

/** Operations that are durable when they resolve. All can be repeated with no further effect, but `addJob` and `addEvent` only with `once`. */
export interface StoreWrites {
  /** Records a key in `state` if the id is new, or as denied if the id has another. Gives the state that the key has. */
  offerKey(id: string, publicKey: Uint8Array, state: KeyState, algorithm?: KeyAlgorithm): KeyState
  /** Moves exactly this key to another state, and false if it is no longer as given. A key that stops being accepted loses its grains, mine, last highstate and open jobs. `event` is logged if it moves. */
  moveKey(
    key: KeyRecord,
    to: Exclude<KeyState, 'denied'> | 'deleted',
    event?: Uint8Array,
  ): { moved: boolean; closed: DeliveryKey[] }
  /**
   * Puts `to` in the place of the accepted key `from`, for the same host: it keeps its grains, mine, last highstate and
   * queued jobs. A running job could no longer report, so it prevents the change, or with `interrupt`, is ended.
   */
  replaceKey(from: MinionKey, to: MinionKey, interrupt: boolean): { result: KeyReplacement; closed: DeliveryKey[] }
  /** False, and nothing is kept, unless the id has an accepted key. */
  putGrains(id: string, grains: Uint8Array): boolean
  /** Gives the job an id above all earlier ones, queues it for those of `minions` whose key is accepted, or for the master, and logs its event. */
  addJob(job: NewJob, minions: readonly string[]): { jid: string; minions: string[]; repeated?: true }
  putSightings(ids: readonly string[], seenAt: number): void
  /** False, and nothing changes, if the id has no accepted key or would have too many entries. */
  updateMine(id: string, update: MineUpdate): boolean
  /** Lets held deliveries be taken. Gives the minions that were held. */
  release(jid: string, minions: readonly string[], expiresAt: number): string[]
  /** Ends what is queued, and marks what is running, which ends as cancelled once its minion has stopped it. */
  cancel(jid: string): { withdrawn: DeliveryKey[]; stopping: DeliveryKey[] }
  /** Turns queued into running. True if the job is now running, and so may start; if `exclusive`, only if this call turned it. */
  claim(delivery: DeliveryKey, exclusive?: boolean): boolean
  /** Ends those that are still queued, and gives them. */
  withdraw(deliveries: readonly DeliveryKey[], status: 'expired' | 'cancelled'): DeliveryKey[]
  /**
   * Keeps the first report of a delivery, and logs its event. One for a job that the store does not know brings that job into it.
   * `ignored` is a repeat or a latecomer; `refused` is for a job that was not sent to this minion. The master's own
   * jobs have no event but `event`.
   */
  addReport(minion: string, report: Report, now: number, event?: Uint8Array): { jid: string } | 'ignored' | 'refused'
  /** False, and nothing changes, if the record is not as `expected`. */
  putRecord(collection: string, key: string, value: Uint8Array, terms?: RecordTerms): boolean
  /** False if there was none, or it was not as `expected`. */
  deleteRecord(collection: string, key: string, expected?: Uint8Array): boolean
  addEvent(entry: NewLogEntry): void
  clearOutbox(deliveries: readonly DeliveryKey[]): void
  /** Drops expired records, and some of the events and jobs that are past a limit: of jobs, those that ended first, and never one that is open. */
  prune(retention: Retention): Pruned
}

export type StoreOperations = StoreReads & StoreWrites

export type Asynchronous<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer A) => infer R ? (...args: A) => Promise<R> : never
}

/**
 * All that a master keeps. A write resolves when it is durable, or rejects as `unavailable`: in SQLite it was then
 * certainly not applied, and in Redis it may have been. Any other fault rejects `failed`, and the master must stop.
 */
export interface Store extends Asynchronous<StoreOperations> {
  readonly failed: Promise<never>
  /** Changes whenever acknowledged writes may have been lost: with the epoch, and with Redis's primary. */
  generation(): string
  /** Writes a consistent copy to a new file, while the store goes on working. */
  backup(path: string): Promise<void>
  close(): Promise<void>
}

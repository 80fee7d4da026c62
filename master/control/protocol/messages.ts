import type { KeyTrace } from '../../../modules/pillar/assemble/origins.ts'
import type { ErrorCode } from '../../../shared/base/errors/brine-error.ts'
import type { OwnEnvironments } from '../../../shared/protocol/grains-report.ts'
import type { Answer, Report } from '../../../shared/protocol/messages.ts'
import type { MineFinding, MineQuery, MineUpdate } from '../../../shared/protocol/mine.ts'
import type { SentEvent } from '../../../shared/secrets/events.ts'
import type { Snapshot } from '../../../shared/system/files/git-pins.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import type { EventBatch, Listening } from '../../core/events/follow-events.ts'
import type { Sighting } from '../../core/fleet/presence.ts'
import type { RolloutStop } from '../../core/jobs/batches.ts'
import type { Following } from '../../core/jobs/follow-job.ts'
import type { MasterSubmission, OpenJob } from '../../core/jobs/master-jobs.ts'
import type { RolloutRequest, Submission, Submitted } from '../../core/jobs/submit.ts'
import type { ProgressUpdate } from '../../core/jobs/watch-job.ts'
import type { JoinTerms, JoinTokenInfo } from '../../core/keys/join-tokens.ts'
import type { KeyDestination } from '../../core/keys/key-ring.ts'
import type { MasterKeys } from '../../core/keys/listing.ts'
import type { FetchResult } from '../../core/peer-messages.ts'
import type {
  Delivery,
  DeliveryKey,
  Highstate,
  JobFilter,
  JobRecord,
  KeyRecord,
  KeyReplacement,
  KeyState,
  MinionKey,
  Outcome,
  RecordTerms,
  StoredRecord,
} from '../../core/store.ts'
import type { ImportReport, SaltImport } from '../../transports/salt/import-keys.ts'
import type { Health } from './health.ts'

export const OPERATOR_PROTOCOL_VERSION = 1

export type { RolloutRequest, Submission }

/** `data` is an encoded dict. */
type FiredEvent = SentEvent & { readonly depth?: number }

export interface PillarQuestion {
  readonly id: string
  readonly saltenv?: string
  readonly pillarenv?: string
}

interface RecordPlace {
  readonly collection: string
  readonly key: string
}

type Nothing = Readonly<Record<string, never>>

/** What an operator can ask: the request, and what comes back. `follow`, `progress`, `grains`, `events` and `masterJobs` answer many times, and all others once. */
export interface OperatorRequests {
  submit: [Submission, Submitted]
  /** Gives the job's id. */
  submitToMaster: [MasterSubmission, string]
  /** These three are for the process that runs the master's own jobs. A claim is granted once. */
  masterJobs: [Nothing, readonly OpenJob[]]
  claimMasterJob: [{ readonly jid: string }, boolean]
  /** `event` is fired if the report is stored, in the same write. */
  endMasterJob: [Pick<Report, 'jid' | 'status' | 'retcode' | 'payload'> & { readonly event?: FiredEvent }, Nothing]
  follow: [Following, readonly Outcome[]]
  /** Minions send word of a job only while this is open. It ends with the job. */
  progress: [{ readonly jid: string }, ProgressUpdate]
  /** `stopping` are running it, and have been told to stop. */
  cancel: [{ readonly jid: string }, { readonly withdrawn: readonly string[]; readonly stopping: readonly string[] }]
  /**
   * The minions that a target matches, with no job sent. `forPillar` says that a pillar render is waiting for the answer. The
   * asker may not see how the last highstate of `hiddenHighstates` went.
   */
  minions: [
    TargetExpression & { readonly forPillar?: boolean },
    {
      readonly minions: readonly Sighting[]
      readonly unknown: readonly string[]
      readonly hiddenHighstates?: readonly string[]
    },
  ]
  /** The grains, encoded, that the matching minions last reported. It answers a page at a time. */
  grains: [
    TargetExpression,
    readonly { readonly id: string; readonly grains: Uint8Array; readonly environments?: OwnEnvironments }[],
  ]
  latestHighstates: [Nothing, readonly DeliveryKey[]]
  /** The last own highstates of a few minions, which outlive the history. */
  highstatesOf: [{ readonly minions: readonly string[] }, readonly Highstate[]]
  /** The first answer is empty, and says where listening begins. */
  events: [Listening, EventBatch]
  /** An event that repeats the `once` of one in the log is not fired. */
  fireEvent: [FiredEvent & { readonly once?: string }, Nothing]
  /** With `reader`, only what that minion may see. */
  readMine: [MineQuery & { readonly reader?: string }, readonly MineFinding[]]
  wholeMine: [TargetExpression, readonly MineFinding[]]
  /** Drops what `pillar_cache` keeps for the matching minions, and these of their entries in the mine. */
  clearCache: [TargetExpression & { readonly pillar?: boolean; readonly mine?: MineUpdate['remove'] }, Nothing]
  /** What the file server offers: a packed `Manifest`. */
  manifest: [{ readonly saltenv: string }, Answer<'manifest'>]
  environments: [Nothing, readonly string[]]
  /** The commits that are served now, or those of an earlier snapshot. Null where no tree comes from git. */
  gitSnapshot: [{ readonly name?: string }, Snapshot | null]
  /** Has every master fetch these mirrors, or all. */
  updateGit: [{ readonly mirrors?: readonly string[] }, { readonly remotes: readonly FetchResult[] }]
  /** `stop` is for a rollout that did not pass all its health checks. */
  job: [
    { readonly jid: string },
    { readonly job: JobRecord; readonly deliveries: readonly Delivery[]; readonly stop?: RolloutStop },
  ]
  jobs: [JobFilter, readonly JobRecord[]]
  /** Asks each matching minion for a heartbeat. */
  presence: [
    TargetExpression & { readonly timeoutMs: number },
    { readonly up: readonly string[]; readonly down: readonly string[] },
  ]
  /** An encoded value. */
  explainPillar: [PillarQuestion, Uint8Array]
  /** What each part gave for one top-level key. It holds real values. */
  tracePillar: [PillarQuestion & { readonly key: string }, KeyTrace]
  record: [RecordPlace, StoredRecord | null]
  records: [{ readonly collection: string; readonly after?: string; readonly limit: number }, readonly StoredRecord[]]
  putRecord: [RecordPlace & RecordTerms & { readonly value: Uint8Array }, boolean]
  deleteRecord: [RecordPlace, boolean]
  /** The oldest reports that the webhook has yet to take; null if another master of the cluster posts them. */
  outbox: [{ readonly limit: number }, readonly DeliveryKey[] | null]
  clearOutbox: [{ readonly deliveries: readonly DeliveryKey[] }, Nothing]
  health: [Nothing, Health]
  backup: [{ readonly path: string }, Nothing]
  /** Only `withSaltMasterKey` reads the store, so the rest can be listed while that is away. */
  keys: [{ readonly withSaltMasterKey?: boolean }, MasterKeys & { readonly keys: readonly KeyRecord[] }]
  addJoinToken: [JoinTerms, { readonly token: string; readonly masterKey: Uint8Array }]
  joinTokens: [Nothing, readonly JoinTokenInfo[]]
  /** False if there is none of that name. */
  revokeJoinToken: [{ readonly name: string }, boolean]
  importSalt: [SaltImport, ImportReport]
  /** For `migrate.minions`: one key of a host takes the place of the other. */
  replaceKey: [{ readonly from: MinionKey; readonly to: MinionKey; readonly interrupt: boolean }, KeyReplacement]
  addKey: [KeyRecord, KeyState]
  /** Gives those that moved. A key that has changed since it was listed stays where it is. */
  moveKeys: [{ readonly keys: readonly KeyRecord[]; readonly to: KeyDestination }, readonly KeyRecord[]]
}

export type OperatorRequestType = keyof OperatorRequests
export type Question<T extends OperatorRequestType> = OperatorRequests[T][0]
export type Response<T extends OperatorRequestType> = OperatorRequests[T][1]

/** A restricted user, for whom one of the master's own processes is working. */
export interface Principal {
  /** As jobs record them, such as `ldap:ada`. */
  readonly user: string
  readonly groups: readonly string[]
  /** Set within a runner or wheel function that the user is granted. As in Salt, it acts with the master's rights. */
  readonly delegated: boolean
}

/** What the request `signIn` takes, on the socket for `--auth`. That socket also has `signOut`. */
export interface Credentials {
  readonly eauth?: string
  readonly username: string
  readonly password: string
}

export interface SignedIn {
  readonly token: string
  readonly expiresAt: number
}

/** A connection carries one request, then its responses, then `end` or an error. */
export interface OperatorRequest {
  readonly version: number
  readonly token: string
  /** Only the master's own user may speak for another. */
  readonly onBehalfOf?: Principal
  readonly type: string
  readonly body: unknown
}

export type OperatorReply =
  | { readonly kind: 'response'; readonly body: unknown }
  | { readonly kind: 'working' | 'end' }
  | { readonly kind: 'error'; readonly code: ErrorCode; readonly message: string }

/** The master says `working` this often, so that a command can tell a long wait from a frozen master. */
export const WORKING_INTERVAL_MS = 1000

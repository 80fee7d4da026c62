// What the routes under /v1 take and give. This file imports nothing, so that the console can share it.
// Times are milliseconds since 1970. Each answer holds only what the caller's permissions cover.

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json }

/** The body of every answer with a status of 400 or more, on Salt's routes too. */
export interface Problem {
  readonly status: number
  readonly error: string
}

/** GET /login/methods */
export interface SignInMethods {
  /** The back ends that take a password, in the order of `external_auth`. */
  readonly passwords: readonly ('brine' | 'ldap' | 'pam')[]
  /** What the OpenID provider is called, if there is one. */
  readonly oidc?: string
}

/** What `?failed=` says when the console is opened after a sign-in at the OpenID provider that came to nothing. */
export type OidcFailure = 'unavailable' | 'expired' | 'refused' | 'ungranted'

/** GET /v1/whoami */
export interface Whoami {
  readonly user: string
  readonly eauth: string
  /** Those of the user's groups that `external_auth` names. */
  readonly groups: readonly string[]
  readonly expiresAt: number | null
  readonly version: string
  /** As `external_auth` has them. */
  readonly perms: readonly Json[]
  /** For deciding what to offer; the master decides again on each request. */
  readonly may: Readonly<
    Record<'runJobs' | 'listKeys' | 'acceptKeys' | 'rejectKeys' | 'plan' | 'readReactions' | 'readHealth', boolean>
  >
}

/** `broken` did not compile, and `drifted` is a dry run that would change something. */
export type Verdict = 'converged' | 'changed' | 'drifted' | 'failed' | 'broken'

export interface HighstateSummary {
  readonly jid: string
  readonly finishedAt: number
  readonly verdict: Verdict
  readonly states: number
  /** Changed, or would change. */
  readonly changed: number
  readonly failed: number
  /** The ids of those that it read, where trees come from git. */
  readonly commits?: readonly string[]
}

export interface MinionSummary {
  readonly id: string
  readonly kind: MinionKind
  readonly connected: boolean
  /** Only for one that is not connected, and ever was. */
  readonly seenAt?: number
  readonly highstate?: HighstateSummary
  /** The caller may not see whether it has one. */
  readonly highstateHidden?: true
}

/** GET /v1/fleet: every accepted minion, by id. */
export interface FleetSummary {
  readonly minions: readonly MinionSummary[]
}

/** GET /v1/targets?tgt=&tgt_type= (`compound` if left out), or POST with those as JSON. No job is sent. */
export interface TargetPreview {
  readonly minions: readonly string[]
  /** Named outright, but with no accepted key. */
  readonly unknown: readonly string[]
}

/** GET /v1/minions/ID. No job is sent, so it works for a minion that is away. */
export interface MinionDetail extends MinionSummary {
  readonly grains: { readonly [name: string]: Json }
  readonly grainsHidden?: true
}

/** One minion's part in one job. */
export interface Run {
  readonly jid: string
  readonly minion: string
}

export interface DriftedState {
  readonly id: string
  readonly function: string
  readonly sls: string | null
  readonly verdict: 'failed' | 'would change' | 'changed'
  readonly minions: readonly Run[]
}

/** GET /v1/drift?tgt=&tgt_type=, from each minion's last highstate. The state with the most minions comes first. */
export interface Drift {
  readonly states: readonly DriftedState[]
  /** These did not compile. */
  readonly broken: readonly Run[]
  readonly converged: number
  readonly unreported: number
  /** The caller may not read their reports. */
  readonly hidden: number
}

/** `tree` is `states` or `pillar`. */
export type Commit = Readonly<Record<'tree' | 'environment' | 'remote' | 'commit', string>>

export interface Rollout {
  /** How many minions have the job at a time. */
  readonly window: number
  readonly waitMs: number
  readonly maxFailures?: number
  readonly canaries: readonly string[]
  /** Its health check: a function, and then its arguments, masked. */
  readonly check?: readonly string[]
}

/** An event, and the file of a reactor rule that answers it. */
export interface ReactionSource {
  /** Its id. */
  readonly event: number
  readonly tag: string
  readonly rule: string
  readonly file: string
}

export type Status = 'queued' | 'running' | 'succeeded' | 'failed' | 'interrupted' | 'expired' | 'cancelled'

export interface JobSummary {
  readonly jid: string
  readonly fun: string
  /** Masked. Keywords come last, in an object that has `__kwarg__`. */
  readonly arguments: readonly Json[]
  /** The same as they would be typed. Unlike JSON, they tell 2.0 from 2. */
  readonly words: readonly string[]
  readonly dryRun: boolean
  readonly repeatable: boolean
  readonly target: string
  readonly targetType: string
  /** `api:NAME` for a user of the API. */
  readonly user: string
  readonly createdAt: number
  /** How long a minion that is away has to take it, unless that is the master's default. */
  readonly ttlMs?: number
  readonly rollout?: Rollout
  /** What sent it, if not a person: another job, a reaction or an entry of the master's schedule. */
  readonly parent?: string
  readonly reaction?: ReactionSource
  readonly schedule?: string
  /** In lists only: the commits that one of its minions read. */
  readonly commits?: readonly Commit[]
  /** In lists only, for a dry run with up to 100 reports: how many of those that succeeded would change something. */
  readonly wouldChange?: number
  /** With `minion` in the query, only that minion is counted. */
  readonly counts: Readonly<Partial<Record<Status, number>>>
}

export interface JobNode {
  readonly job: JobSummary
  readonly children: readonly JobNode[]
}

/** GET /v1/jobs/JID/children: the jobs that it has sent, oldest first. */
export interface JobTree {
  readonly children: readonly JobNode[]
  /** False if there are more than the 500 that are given. */
  readonly isWhole: boolean
}

/** GET /v1/jobs?minion=&fun=&status=&user=&since=&until=&before=&limit= (50 unless given, and at most 200). Newest first. */
export interface JobPage {
  readonly jobs: readonly JobSummary[]
  /** The `before` of the next page, or null at the end. A page may be short although more follow. */
  readonly next: string | null
}

/** POST /v1/jobs, as JSON. */
export interface JobRequest {
  readonly tgt: string
  /** `glob` if left out, as in Salt. */
  readonly tgt_type?: string
  readonly fun: string
  /** Text is read as on the command line: `test=True` is a keyword, and `5` a number. */
  readonly arg?: readonly Json[]
  readonly kwarg?: { readonly [name: string]: Json }
  /** A count, or a share such as `10%`. */
  readonly batch?: string
  /** In seconds. */
  readonly batch_wait?: number
  /** A count, a share or a compound target. */
  readonly canary?: string
  readonly max_failures?: string
  /** Unless the target matches exactly these, the answer is status 409 and no job is sent. */
  readonly minions?: readonly string[]
  /** With `batch`, a function that must succeed on each batch before the next one starts. */
  readonly check?: string
  readonly check_arg?: readonly Json[]
  readonly check_kwarg?: { readonly [name: string]: Json }
}

/** GET /v1/jobs/JID/repeat: what would be sent. For a dry run, that is the call that applies it. */
export interface JobDraft {
  readonly job: JobSummary
  /** The job's own if that matches just its minions, or else a list of them. */
  readonly tgt: string
  readonly tgt_type: string
  readonly fun: string
  /** Masked. */
  readonly arg: readonly string[]
}

/** POST /v1/jobs/JID/repeat, as JSON. What is left out stays as it is stored, and empty text stands for none. */
export interface RepeatRequest
  extends Partial<
    Pick<JobRequest, 'tgt' | 'tgt_type' | 'fun' | 'batch' | 'batch_wait' | 'canary' | 'max_failures' | 'minions'>
  > {
  readonly arg?: readonly string[]
  /** Whether it is to be a dry run. */
  readonly test?: boolean
}

/** The answer to both, with status 202. A target that matches nothing is refused. */
export interface JobReceipt {
  readonly jid: string
  readonly minions: readonly string[]
}

/** POST /v1/jobs/JID/cancel */
export interface Cancellation {
  readonly withdrawn: readonly string[]
  readonly stopping: readonly string[]
}

export interface MinionOutcome {
  readonly minion: string
  readonly status: Status
  readonly retcode: number | null
  readonly finishedAt: number | null
  /** Minions that said the same have the same `group`. */
  readonly group: string
}

export interface OutcomeGroup {
  readonly group: string
  /** The status; or for a state run that succeeded, `unchanged`, `changed` or `would change`. */
  readonly verdict: string
  /** Where trees come from git: the commits that its minions read. */
  readonly commits?: readonly Commit[]
  /** For a state run: one member's states that failed, changed or would change. */
  readonly states?: readonly ReportState[]
  /** For anything else: the result, or why there is none. */
  readonly value?: Json
}

export interface Outcomes {
  readonly outcomes: readonly MinionOutcome[]
  /** In a stream, only the groups that have not been sent before. */
  readonly groups: readonly OutcomeGroup[]
}

/** GET /v1/jobs/JID: how it stands now, with an outcome for every minion, open ones too. */
export interface JobDetail extends Outcomes {
  readonly job: JobSummary
  /** For a rollout that did not pass all its health checks. `check` is the job that failed, on `minions`. */
  readonly stop?: { readonly reason: string; readonly check?: string; readonly minions: readonly string[] }
}

export interface Progress {
  /** `held` wait for a rollout to reach them, and `absent` are not connected. */
  readonly counts: Readonly<Partial<Record<Status | 'held' | 'absent', number>>>
  readonly slowest: readonly {
    readonly minion: string
    readonly forMs: number
    /** No master remembers its start, so it may have been longer. */
    readonly atLeast?: true
    readonly state?: { readonly id: string; readonly index: number; readonly total: number }
  }[]
  /** What commands have written since the last update. */
  readonly output: readonly { readonly minion: string; readonly text: string }[]
}

/**
 * GET /v1/jobs/JID/live: server-sent events with these names and data. Each connection starts from the beginning,
 * gives every minion's outcome once, and lasts while the job is open.
 * Close it at `end` or `problem`, or a browser will connect again.
 */
export interface LiveEvents {
  readonly job: JobSummary
  readonly progress: Progress
  readonly outcomes: Outcomes
  readonly end: Pick<JobDetail, 'stop'>
  readonly problem: Problem
}

export interface ReportState {
  /** Salt's `module_|-id_|-name_|-function`. */
  readonly key: string
  readonly id: string
  readonly name: string
  readonly function: string
  readonly sls: string | null
  /** Null in a dry run that would change something. */
  readonly result: boolean | null
  readonly comment: string
  /** Null if there are none. A file's diff is at `changes.diff`. */
  readonly changes: Json
  readonly warnings: readonly string[]
  /** Since the first state began. */
  readonly startMs: number
  readonly durationMs: number
  /** The states that it depended on in this run. `kind` is `require`, `watch`, `onchanges` and so on, never an `_in`. */
  readonly requisites: readonly { readonly kind: string; readonly key: string }[]
}

/** GET /v1/jobs/JID/minions/ID */
export interface Report extends Omit<MinionOutcome, 'group'> {
  readonly job: JobSummary
  /** Where trees come from git: the commits that the run read. */
  readonly commits?: readonly Commit[]
  /** For a state run: all its states, in the order that they ran. */
  readonly states?: readonly ReportState[]
  /** For anything else: the result, or why there is none. */
  readonly value?: Json
}

/** GET /v1/trees?env= (`base` unless given, and it may be repeated): what the master serves now. */
export interface Trees {
  readonly fromGit: boolean
  /** The branch that is `base`, in the first remote. */
  readonly base?: string
  readonly commits: readonly Commit[]
  /** Empty for one who may not plan. */
  readonly branches: readonly string[]
}

/** POST /v1/plans, as JSON. The answer is server-sent events: `begun`, and then `plan` or `problem`. */
export interface PlanRequest {
  readonly from: string
  readonly to: string
  readonly tgt?: string
  readonly tgt_type?: string
}

export interface PlannedState extends Readonly<Record<'id' | 'name' | 'function' | 'sls', string>> {
  /** `added`, `removed`, `changed` or `triggered`. */
  readonly change: string
  /** What differs apart from its files, a line for each. */
  readonly details: readonly string[]
  readonly files: readonly Readonly<Record<'path' | 'change' | 'note' | 'diff', string>>[]
}

export interface PlanGroup {
  /** Those that are `still broken` did not compile under `from` either. */
  readonly kind: 'broken' | 'still broken' | 'unknown' | 'changed'
  readonly minions: readonly string[]
  readonly headline: string
  readonly notes: readonly string[]
  readonly states: readonly PlannedState[]
}

export interface Plan {
  readonly commits: Readonly<Record<'from' | 'to', readonly Commit[]>>
  readonly unchanged: readonly string[]
  readonly groups: readonly PlanGroup[]
}

export interface Reaction extends ReactionSource {
  readonly jobs: readonly JobSummary[]
  /** How many more it sent, which the caller may not see. */
  readonly hiddenJobs: number
  readonly errors: readonly string[]
}

/** GET /v1/reactions?tag=&failed=: the newest 50, newest first. */
export interface ReactionList {
  readonly reactions: readonly Reaction[]
}

/** GET /v1/events/ID, masked as for any listener. */
export interface EventDetail {
  readonly tag: string
  readonly firedAt: number
  readonly data: Json
}

/** Whether a host runs brine-minion or a stock salt-minion. */
export type MinionKind = 'brine' | 'salt'

export interface KeySummary {
  readonly id: string
  readonly state: 'accepted' | 'pending' | 'rejected' | 'denied'
  readonly kind: MinionKind
  readonly fingerprint: string
}

/** `replace` accepts a denied key in the place of the one that its id has. */
export type KeyAction = 'accept' | 'reject' | 'replace' | 'delete'

/** GET /v1/keys?state= (all if left out) */
export interface KeyList {
  readonly masterFingerprint: string
  /** For a Salt minion's `master_finger`, if the master has a key pair for them. */
  readonly saltMasterFingerprint?: string
  /** Of all keys, whatever state was asked for. */
  readonly counts: Readonly<Partial<Record<KeySummary['state'], number>>>
  /** Each with what the caller may do to it. */
  readonly keys: readonly (KeySummary & { readonly actions: readonly KeyAction[] })[]
}

/**
 * POST /v1/keys/ACTION, as JSON. The answer is the key's `KeySummary`, or status 404 if no key that the action is for
 * has both that id and that fingerprint.
 */
export type KeyChoice = Pick<KeySummary, 'id' | 'fingerprint'>

/** Counts are for the time since the sample before. */
export interface HealthSample {
  readonly at: number
  readonly connected: number
  readonly accepted: number
  readonly memoryBytes: number
  readonly eventLoopDelayMs: number
  readonly lanes: {
    readonly [lane: string]: {
      readonly waiting: number
      readonly running: number
      readonly served: number
      readonly busy: number
      /** The 99th percentile since the master started. */
      readonly waitMs: number
    }
  }
  readonly pillar: {
    readonly requests: number
    readonly renders: number
    /** The mean, or null if nothing was rendered. */
    readonly renderMs: number | null
    /** From 0 to 1, or null if nothing was asked for. */
    readonly hitRate: number | null
  }
}

/**
 * GET /v1/health?since=&member= (only later samples, unless another member answers). It is of the master that answers, and
 * covers up to an hour.
 */
export interface HealthHistory {
  /** Its name in a cluster. */
  readonly member?: string
  readonly intervalMs: number
  readonly uptimeSeconds: number
  readonly samples: readonly HealthSample[]
  /** What `brine-run doctor` shows. */
  readonly checks: readonly {
    readonly name: string
    readonly ok: boolean
    readonly reading: string
    readonly remedy: string
  }[]
  readonly slowestRenders: readonly { readonly part: string; readonly ms: number }[]
}

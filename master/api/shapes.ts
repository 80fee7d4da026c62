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
  readonly may: Readonly<Record<'runJobs' | 'listKeys' | 'acceptKeys' | 'rejectKeys' | 'readHealth', boolean>>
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
}

export interface MinionSummary {
  readonly id: string
  readonly kind: MinionKind
  readonly connected: boolean
  /** Only for one that is not connected, and ever was. */
  readonly seenAt?: number
  readonly highstate?: HighstateSummary
}

/** GET /v1/fleet: every accepted minion, by id. */
export interface FleetSummary {
  readonly minions: readonly MinionSummary[]
}

/** GET /v1/targets?tgt=&tgt_type= (`compound` if left out). No job is sent. */
export interface TargetPreview {
  readonly minions: readonly string[]
  /** Named outright, but with no accepted key. */
  readonly unknown: readonly string[]
}

/** GET /v1/minions/ID. No job is sent, so it works for a minion that is away. */
export interface MinionDetail extends MinionSummary {
  readonly grains: { readonly [name: string]: Json }
}

export type Status = 'queued' | 'running' | 'succeeded' | 'failed' | 'interrupted' | 'expired' | 'cancelled'

export interface JobSummary {
  readonly jid: string
  readonly fun: string
  /** Masked. Keywords come last, in an object that has `__kwarg__`. */
  readonly arguments: readonly Json[]
  readonly target: string
  readonly targetType: string
  /** `api:NAME` for a user of the API. */
  readonly user: string
  readonly createdAt: number
  /** With `minion` in the query, only that minion is counted. */
  readonly counts: Readonly<Partial<Record<Status, number>>>
}

/** GET /v1/jobs?minion=&before=&limit= (50 unless given, and at most 200). Newest first. */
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
  /** With `batch`, a function that must succeed on each batch before the next one starts. */
  readonly check?: string
  readonly check_arg?: readonly Json[]
  readonly check_kwarg?: { readonly [name: string]: Json }
}

/** Its answer, with status 202. A target that matches nothing is refused. */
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
    readonly state?: { readonly id: string; readonly index: number; readonly total: number }
  }[]
  /** What commands have written since the last update. */
  readonly output: readonly { readonly minion: string; readonly text: string }[]
}

/**
 * GET /v1/jobs/JID/live: server-sent events with these names and data. Each connection starts from the beginning,
 * and gives every minion's outcome once. Close it at `end` or `problem`, or a browser will connect again.
 */
export interface LiveEvents {
  readonly job: JobSummary
  readonly progress: Progress
  readonly outcomes: Outcomes
  readonly end: Readonly<Record<string, never>>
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
  /** Where trees come from git: the commits that the run read. `tree` is `states` or `pillar`. */
  readonly commits?: readonly Readonly<Record<'tree' | 'environment' | 'remote' | 'commit', string>>[]
  /** For a state run: all its states, in the order that they ran. */
  readonly states?: readonly ReportState[]
  /** For anything else: the result, or why there is none. */
  readonly value?: Json
}

/** Whether a host runs brine-minion or a stock salt-minion. */
export type MinionKind = 'brine' | 'salt'

export interface KeySummary {
  readonly id: string
  readonly state: 'accepted' | 'pending' | 'rejected' | 'denied'
  readonly kind: MinionKind
  readonly fingerprint: string
}

/** GET /v1/keys?state= (all if left out) */
export interface KeyList {
  readonly masterFingerprint: string
  /** For a Salt minion's `master_finger`, if the master has a key pair for them. */
  readonly saltMasterFingerprint?: string
  readonly keys: readonly KeySummary[]
}

/**
 * POST /v1/keys/accept and /v1/keys/reject, as JSON, for a pending key. The answer is its `KeySummary`, or status 404
 * if no pending key has both that id and that fingerprint.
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

/** GET /v1/health?since= (only later samples). It is of the master that answers, and covers up to an hour. */
export interface HealthHistory {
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

import type { ErrorCode } from '../base/errors/brine-error.ts'
import type { SentEvent } from '../secrets/events.ts'
import type { Secret } from '../secrets/forms.ts'
import type { FileEntry, Gap } from '../system/files/file-source.ts'
import type { Commit } from '../system/files/git-pins.ts'
import type { MineFinding, MineQuery, MineUpdate } from './mine.ts'
import type { PeerCall, PeerJob, PeerJobQuery, PeerOutcome, RunnerOutcome } from './peer-calls.ts'

/** Part of every header and of the sign-in proof. docs/protocol.md describes this version. */
export const PROTOCOL_VERSION = 1

/** The bus greets each subscriber with this, followed by the master's public key in hex. */
export const WELCOME_PREFIX = `brine/${PROTOCOL_VERSION} `

/** A daemon's session receives jobs. A client's only makes requests. */
export type SessionRole = 'daemon' | 'client'

export interface SignIn {
  readonly id: string
  readonly publicKey: Uint8Array
  readonly role: SessionRole
  /** Random for each process, which tells a daemon that dials again from a clone of it. */
  readonly instance: string
  readonly heartbeatMs: number
  readonly challenge: Uint8Array
  /** `transcript(...)`, boxed from the minion's key to the master's. */
  readonly proof: Uint8Array
  /** Gets the key accepted, where it would otherwise be left pending. */
  readonly joinToken?: string
}

export interface Granted {
  readonly outcome: 'accepted'
  readonly token: string
  readonly epoch: number
  /** Changes when the store may have lost reports that it had acknowledged. Only equality means anything. */
  readonly generation: string
  /** The master's options that decide how minions compile states: an encoded dict. */
  readonly settings: Uint8Array
  readonly topic: Uint8Array
  readonly busKey: Uint8Array
}

export type Refusal = 'pending' | 'rejected' | 'denied' | 'duplicate'

export interface JobOrder {
  readonly jid: string
  readonly fun: string
  readonly args: Uint8Array
  /** Whether the master already has this job as running here. */
  readonly claimed: boolean
  /** An operator wants the running job ended. */
  readonly cancel?: boolean
  /** An operator wants to hear how it is going. */
  readonly watched?: boolean
}

/** How a running job is going. */
export interface JobProgress {
  readonly state?: { readonly id: string; readonly index: number; readonly total: number }
  /** What its command has written since the last word. */
  readonly output?: string
}

export interface Report {
  readonly jid: string
  /** `minion` for a run that the minion began by itself, under an id of its own making. */
  readonly origin: 'master' | 'minion'
  readonly status: 'succeeded' | 'failed' | 'interrupted'
  readonly retcode: number
  /** Lets a master that has no record of the job keep the report all the same. */
  readonly call?: { readonly fun: string; readonly args: Uint8Array }
  /** Whether a state function ran the minion's own, whole highstate, or found that it does not compile. */
  readonly ownHighstate?: boolean
  /** By the minion's clock, when that run ended and when this was sent. Only their difference means anything. */
  readonly endedAt?: number
  readonly sentAt?: number
  readonly payload: Uint8Array
}

type Nothing = Readonly<Record<string, never>>

/** Every request that a minion can make: its body, and the body of its answer. All can safely be repeated. */
export interface Requests {
  challenge: [Nothing, { readonly challenge: Uint8Array }]
  /** `standby` marks a `pending` key that waits for a migration, and that no operator can accept. */
  signIn: [SignIn, Granted | { readonly outcome: Refusal; readonly standby?: true }]
  signOut: [Nothing, Nothing]
  /**
   * `spreadMs` is the time over which this many minions should come back, if the master goes away.
   * `move` asks the minion to sign in to another master, and to stay only if none takes it.
   */
  heartbeat: [
    Nothing,
    {
      readonly published: number
      readonly renew: boolean
      readonly move: boolean
      readonly spreadMs: number
      readonly generation: string
    },
  ]
  grains: [{ readonly grains: Uint8Array }, Nothing]
  owed: [
    { readonly after: string },
    { readonly published: number; readonly jobs: readonly JobOrder[]; readonly more: boolean },
  ]
  claim: [{ readonly jid: string }, { readonly granted: boolean }]
  /** `payload` is the piece at `offset` of `size` bytes. The report is durable once `received` equals `size`. */
  report: [
    Report & { readonly offset: number; readonly size: number },
    { readonly received: number; readonly generation: string },
  ]
  pillar: [
    {
      /** The same in each retry, which then joins the render that is already running. */
      readonly ticket: string
      readonly grains: Uint8Array
      readonly saltenv?: string
      readonly pillarenv?: string
      readonly refresh?: boolean
      readonly revision?: string
      /** The digests of parts that the minion has kept. */
      readonly held?: readonly string[]
    },
    /** Encoded dicts, to be laid over each other in order, and what in them came out of gpg. */
    {
      readonly parts: readonly Uint8Array[]
      /** The parts that are left empty, since the minion holds them. */
      readonly omitted?: readonly (readonly [index: number, digest: string])[]
      readonly secrets: readonly Secret[]
      readonly commits?: readonly Commit[]
    },
  ]
  /** The SLS names that `master_tops` assigns, by environment. Asked only of a master whose settings have `has_master_tops`. */
  tops: [{ readonly grains: Uint8Array }, { readonly assigned: readonly (readonly [string, readonly string[]])[] }]
  /** The answer says whether anyone still watches. */
  progress: [JobProgress & { readonly jid: string }, { readonly watched: boolean }]
  /** `data` is an encoded dict. A repeat with the same `ticket` fires nothing. `jid` is the job that sends it. */
  event: [SentEvent & { readonly ticket: string; readonly jid?: string }, Nothing]
  readMine: [MineQuery, { readonly findings: readonly MineFinding[] }]
  writeMine: [MineUpdate, Nothing]
  /** For `cp.push`: the piece at `offset` of a file of at least `size` bytes. The piece that reaches `size` is the last. */
  pushFile: [
    { readonly path: readonly string[]; readonly offset: number; readonly size: number; readonly data: Uint8Array },
    Nothing,
  ]
  /** There is no `jid` if the target matches no minion. */
  peerPublish: [PeerJob, { readonly jid?: string; readonly minions: readonly string[] }]
  peerResults: [PeerJobQuery, { readonly outcomes: readonly PeerOutcome[] }]
  peerRun: [PeerCall, RunnerOutcome]
  /**
   * Takes the revision of the trees that a run will read, and lists `saltenv` or `all` environments at once. A request
   * for pillar, a manifest or files that names no revision is answered from the trees as they are.
   */
  revision: [
    { readonly saltenv?: string; readonly all?: boolean; readonly jid?: string },
    {
      readonly revision: string
      readonly environments: readonly string[]
      /** Of the manifests that were listed, by environment. A minion that has one need not ask for it. */
      readonly digests: readonly (readonly [string, string])[]
      readonly tops?: Tops
      /** The environment that the job's `revision=` has moved. */
      readonly rolledBack?: string
    },
  ]
  /** The manifest is left out if its digest is `known`. */
  manifest: [
    { readonly saltenv: string; readonly known?: string; readonly revision?: string },
    {
      readonly environments: readonly string[]
      readonly digest: string
      readonly manifest?: Uint8Array
      readonly commits?: readonly Commit[]
    },
  ]
  /** A piece is null if the tree no longer has those contents. */
  files: [
    {
      readonly saltenv: string
      readonly revision?: string
      readonly wanted: readonly { readonly hash: string; readonly offset: number; readonly length: number }[]
    },
    { readonly pieces: readonly (Uint8Array | null)[] },
  ]
}

export type RequestType = keyof Requests
export type Body<T extends RequestType> = Requests[T][0]
export type Answer<T extends RequestType> = Requests[T][1]

/** The first frame of a request; the body is the second. */
export interface Header {
  readonly version: number
  readonly id: number
  readonly type: string
  /** How long the sender will wait in silence. */
  readonly timeoutMs: number
  readonly token?: string
}

export type Reply = { readonly id: number } & (
  | { readonly status: 'ok'; readonly body: unknown }
  | { readonly status: 'error'; readonly code: ErrorCode; readonly message: string }
  | { readonly status: 'busy'; readonly retryMs: number }
  | { readonly status: 'working' | 'noSession' }
)

/** Sent unasked on the request socket: "make your next heartbeat or sign-in attempt now". */
export interface Nudge {
  readonly status: 'nudge'
}

/** Sealed for one minion on the bus. Without a job it means "ask what you are owed". */
export interface Publication {
  readonly number: number
  readonly job?: JobOrder
}

/** The file at `path` in environments that come from git alone, grouped by what it is. Without `file`, they have none. */
export interface Tops {
  readonly path: string
  readonly groups: readonly { readonly file?: FileEntry; readonly saltenvs: readonly string[] }[]
}

/** One environment's files as `[path, hash, size, mode]`, its folders, and its links as `[path, target]`; all sorted. */
export interface Manifest {
  readonly files: readonly (readonly [string, string, number, number])[]
  readonly directories: readonly string[]
  readonly symlinks: readonly (readonly [string, string])[]
  readonly gaps?: readonly Gap[]
}

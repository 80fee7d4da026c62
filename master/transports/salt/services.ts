import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call, Result } from '../../../shared/protocol/job.ts'
import type { FileEntry, Listing } from '../../../shared/system/files/file-source.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'

/** What Salt's transport needs of the master. Every `id` that it passes has been proved, except in `keys.offer`. */
export interface SaltServices {
  readonly keys: SaltKeys
  readonly presence: Presence
  readonly mine: Mine
  /** Minions send their grains with each request for pillar, and at no other time. */
  updateGrains(id: string, grains: Dict): MaybePromise<void>
  /** A BrineError that this throws is shown to the minion as the pillar's `_errors`. */
  pillar(id: string, request: PillarRequest): MaybePromise<Dict>
  /** The revision to answer from. It is asked for with each request, except in the middle of a download. */
  tree(sender: Sender): MaybePromise<Tree>
  /** What `master_tops` adds to the top file: lists of SLS names by environment. */
  tops(id: string, grains: Dict): MaybePromise<Dict>
  /** Resolves once it is stored. It can come twice, and for a job that the minion was never sent. */
  storeReturn(id: string, report: SaltReturn): Promise<void>
  /** Resolves once it is stored. The tag is the minion's own word, and must be confined. */
  storeEvent(id: string, event: SaltEvent): Promise<void>
}

export interface Sender {
  /** Empty for a minion of protocol 2, which asks for files without a name. */
  readonly id: string
  readonly address: string
  /** No request names its job, but each process of a minion asks for files on connections of its own. */
  readonly connection: number
}

export interface KeyOffer {
  readonly id: string
  /** An RSA public key, in the form that `cleanPem` gives. */
  readonly publicKey: string
  readonly address: string
  readonly autosignGrains: Dict | undefined
}

export interface SaltKeys {
  /** Files a key unless it is known. A minion that is `refused` exits, so a passing failure must throw instead. */
  offer(offer: KeyOffer): MaybePromise<'accepted' | 'pending' | 'refused'>
  /** The accepted RSA key of an id, as `cleanPem` gives it. It is asked for with every request. */
  accepted(id: string): string | undefined
  /** Changes whenever an accepted RSA key is withdrawn. The same on all masters, and across restarts. */
  generation(): number
  /** A minion asks for its own key to be deleted. False if the master does not allow that. */
  revoke(id: string): Promise<boolean>
}

export interface Presence {
  /** Jobs can be delivered now. It is said again after each change of keys, with no `gone` between. */
  ready(id: string, address: string): void
  gone(id: string): void
}

export interface PillarRequest {
  readonly grains: Dict
  readonly saltenv: string | undefined
  readonly pillarenv: string | undefined
  /** From `pillar=` on a command line, to be laid over the result. */
  readonly override: Dict | undefined
  readonly refresh: boolean
}

/** One revision of the state tree. Paths are a minion's text: they are to be looked up, never joined to a folder. */
export interface Tree {
  environments(): MaybePromise<readonly string[]>
  list(saltenv: string): MaybePromise<Listing>
  stat(path: string, saltenv: string): MaybePromise<FileEntry | undefined>
  /** Throws if the file can no longer be served as it was listed. */
  read(path: string, saltenv: string, offset: number, length: number): MaybePromise<Uint8Array>
}

export interface SaltReturn extends Result {
  /** Undefined for a run that the minion began: `salt-call`, or its schedule. */
  readonly jid: string | undefined
  readonly call: Call
  readonly success: boolean
  /** The name of the schedule's entry that ran it. */
  readonly schedule: string | undefined
  /** Salt's name for the outputter, such as `highstate`. */
  readonly outputter: string | undefined
}

export interface SaltEvent {
  /** The same if a recorded request is replayed, but not when the minion itself tries again. */
  readonly ticket: string
  readonly tag: string
  readonly data: Value
  /** Sent in a list, as beacons' events are. Salt fires their data as it is, and wraps that of any other. */
  readonly batched: boolean
  /** Those of `start_event_grains`. */
  readonly grains: Dict | undefined
}

export interface MineItem {
  readonly name: string
  readonly value: Value
  /** The minions that may read it; all, if left out. */
  readonly readers?: TargetExpression
}

export interface Mine {
  /** The removal is done first. */
  write(id: string, update: { put: readonly MineItem[]; remove: readonly string[] | 'all' }): Promise<void>
  /** Only what `reader` may see. */
  read(
    reader: string,
    query: TargetExpression & { names: readonly string[] },
  ): Promise<readonly { minion: string; name: string; value: Value }[]>
}

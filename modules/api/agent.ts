import type { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import type { Body } from '../../shared/protocol/messages.ts'
import type { MineFinding, MineQuery, MineUpdate } from '../../shared/protocol/mine.ts'
import type { TargetExpression } from '../../shared/targeting/target-types.ts'

/** What a function shares with other machines, through the master. */
export interface FleetAccess {
  sendEvent(tag: string, data: Dict): Promise<void>
  readMine(query: MineQuery): Promise<readonly MineFinding[]>
  writeMine(update: MineUpdate): Promise<void>
  /** Only a minion has these two. */
  pushFile?(piece: Body<'pushFile'>): Promise<void>
  readonly peer?: PeerAccess
  /** Only a master has it. */
  readonly view?: FleetView
  /** The same, but not for pillar. */
  readonly clients?: ClientService
}

/** What a master knows of its accepted minions. Unlike a minion's own targets, these may look at pillar. */
export interface FleetView {
  minions(target: TargetExpression): Promise<readonly { readonly id: string; readonly connected: boolean }[]>
  /** By id. */
  grains(ids: readonly string[]): Promise<Dict>
}

/** What stands behind Python's `salt.client`, `salt.runner`, `salt.wheel` and `salt.utils.event`. */
export interface ClientService {
  /** Whose rights it has. */
  readonly user: string
  answer(request: string, details: Dict): Promise<Value>
  /** Whether it is built in. */
  hasRunner(name: string): boolean
}

export interface PeerResult {
  /** With no masks. The run has been told which parts of it are secret. */
  readonly value: Value
  readonly failed: boolean
}

/** The calls that the master's `peer` and `peer_run` allow. Any other throws `denied`. */
export interface PeerAccess {
  /** Has every minion that the target matched, and undefined for one that gave no result in time. */
  publish(call: Call, target: TargetExpression, timeoutMs: number): Promise<Map<string, PeerResult | undefined>>
  run(call: Call): Promise<PeerResult>
}

/** The folders of a tree that hold a minion's code, such as `_modules`. `_utils` is for what the others share. */
export const EXTENSION_KINDS = [
  'modules',
  'states',
  'grains',
  'utils',
  'beacons',
  'engines',
  'renderers',
  'returners',
  'sdb',
  'serializers',
] as const
export type ExtensionKind = (typeof EXTENSION_KINDS)[number]

export interface PillarQuery {
  readonly saltenv?: string
  readonly pillarenv?: string
  /** Runs the impure parts again even where `pillar_cache` would keep them. */
  readonly refresh?: boolean
}

export type Progress =
  | { readonly kind: 'state'; readonly id: string; readonly index: number; readonly total: number }
  | { readonly kind: 'output'; readonly stream: 'stdout' | 'stderr'; readonly text: string }
  /**
   * Comes twice for each `state`: as it begins, with a failure that stands if it never ends, and as it ends. `read` gives
   * the tag and the result, and is called only if they are needed.
   */
  | { readonly kind: 'result'; readonly state: object; readonly ended: boolean; read(): [string, Dict] }
  /** A state is about to change the host. */
  | { readonly kind: 'changing' }

/** What only a minion can do, with or without a master. A pillar render has no agent. */
export interface Agent {
  readonly jid: string
  /** Private and kept between runs: the state lock, pending triggers, backups, downloads. */
  readonly dataDirectory: string
  /** Throws if any part fails to render. */
  fetchPillar(query: PillarQuery): Promise<Dict>
  /** The SLS names that the master's `master_tops` assigns, by environment. Missing on a master. */
  fetchTops?(): Promise<ReadonlyMap<string, readonly string[]>>
  /** What `syncExtensions` would give, for the kinds in which anything would change. Missing on a master. */
  pendingSync?(kinds: readonly ExtensionKind[], saltenvs?: readonly string[]): Promise<Map<ExtensionKind, string[]>>
  /** Gives the modules that changed, as `modules.name`. The catalogs see them at once. All environments by default. */
  syncExtensions(kinds: readonly ExtensionKind[], saltenvs?: readonly string[]): Promise<Map<ExtensionKind, string[]>>
  /** Collects grains again, updates the context's `grains` in place, and tells the master. Throws if any fail. */
  refreshGrains(): Promise<void>
  /**
   * Throws unless the grains are whole. Any that failed before are synced and collected again first, and so are any that
   * a sync may have outdated. Gives whether they were. Missing on a master, which has no custom grains.
   */
  settleGrains?(): Promise<boolean>
  /** Why each synced module of these kinds that fails to load does. Missing on a master, which syncs nothing. */
  loadFaults?(kinds: readonly ExtensionKind[]): Promise<string[]>
  /** Where no secrets are kept from earlier jobs, learns those of the pillar, if the job has not loaded one. */
  learnSecrets?(): Promise<void>
  /** Edits the static grains file, then refreshes. */
  editStaticGrains(edit: (grains: Dict) => void): Promise<void>
  /** Cheap. For an operator who is watching, and for the report of a job that dies. */
  report(progress: Progress): void
}

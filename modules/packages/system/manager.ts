import type { CompareVersions } from '../versions/constraint.ts'

/** Versions by package name. Some packages, such as kernels, are installed in several versions at once. */
export type Versions = ReadonlyMap<string, readonly string[]>

export interface Inventory {
  readonly installed: Versions
  /** Packages that are neither whole nor gone: removed but for their configuration, or half installed. */
  readonly remnants: Versions
}

/** Which repositories count. Each manager reads the fields that it knows. */
export interface Selection {
  readonly fromrepo?: string
  readonly enablerepo?: readonly string[]
  readonly disablerepo?: readonly string[]
  readonly disableexcludes?: string
  readonly setopt?: readonly string[]
}

export interface TransactionOptions extends Selection {
  readonly skip_verify?: boolean
  readonly install_recommends?: boolean
  readonly only_upgrade?: boolean
  readonly force_conf_new?: boolean
  readonly force_yes?: boolean
  readonly reinstall?: boolean
  readonly downloadonly?: boolean
  readonly dist_upgrade?: boolean
  readonly env?: NodeJS.ProcessEnv
}

export interface Offer {
  /** The version that an install would choose. */
  readonly candidate: string | undefined
  /** Newest first. */
  readonly versions: readonly string[]
}

/** One package to install: an exact version, the manager's choice, or a file on this host. */
export interface Choice {
  readonly name: string
  readonly version?: string
  readonly file?: string
}

/** One thing that a transaction would do. `add` puts a version beside those that are installed, as for a kernel. */
export interface Operation {
  readonly action: 'add' | 'replace' | 'remove'
  readonly name: string
  /** Left out of a removal, it means every version. */
  readonly version?: string
}

export interface Refreshed {
  /** True for an index that was fetched, null for one that was current, and false for one that was not to be had. */
  readonly indexes: ReadonlyMap<string, boolean | null>
  /** Those whose loss is an error, though not one that stops the package manager. */
  readonly unreachable: readonly string[]
}

export const NOTHING_REFRESHED: Refreshed = { indexes: new Map(), unreachable: [] }

/** What every package manager tells. None of these refreshes an index. */
interface PackageQueries {
  readonly compareVersions: CompareVersions
  /** The name as the inventory has it: with an architecture only if that is a foreign one. */
  normalizeName(name: string): string
  inventory(): Promise<Inventory>
  /** Changes whenever the inventory or the holds do, and costs next to nothing. */
  stamp?(): string
  holds(): Promise<ReadonlySet<string>>
  /** Names may be globs. Those that no repository knows are left out. */
  offers(names: readonly string[], selection: Selection): Promise<ReadonlyMap<string, Offer>>
  upgrades(options: TransactionOptions): Promise<ReadonlyMap<string, string>>
  /** What `install` would do, dependencies included. `held` are those of the choices whose hold would be lifted. */
  simulateInstall(
    choices: readonly Choice[],
    held: readonly string[],
    options: TransactionOptions,
  ): Promise<Operation[]>
  simulateRemove(choices: readonly Choice[], purge: boolean, options: TransactionOptions): Promise<Operation[]>
  /** What `upgrade` would do. `names` are installed, and there is at least one. */
  simulateUpgrade(names: readonly string[] | undefined, options: TransactionOptions): Promise<Operation[]>
  /** The packages, installed or not, that supply a virtual name. */
  providers(capability: string, selection: Selection): Promise<string[]>
  describeFile(path: string): Promise<{ name: string; version: string }>
  /** The output of `rpm --verify`, whose format dpkg shares. */
  verify(name: string, options: readonly string[]): Promise<string>
  ownerOf(path: string): Promise<string | undefined>
}

/** What every package manager does. None of these prompts, and all wait for another program's lock. */
interface PackageActions {
  refresh(selection: Selection): Promise<Refreshed>
  /** Fetches the indexes that an install would fetch by itself, so that questions see what it will see. */
  completeIndex?(selection: Selection): Promise<void>
  install(choices: readonly Choice[], options: TransactionOptions): Promise<void>
  remove(choices: readonly Choice[], purge: boolean, options: TransactionOptions): Promise<void>
  /** Every package if `names` is undefined. */
  upgrade(names: readonly string[] | undefined, options: TransactionOptions): Promise<void>
  autoremove(purge: boolean): Promise<void>
  setHold(names: readonly string[], held: boolean): Promise<void>
}

export interface PackageManager extends PackageQueries, PackageActions {
  readonly family: Family
  /** Undefined where the manager keeps its indexes fresh by its own rules. */
  secondsSinceRefresh(): number | undefined
}

export type Family = 'apt' | 'dnf' | 'zypper'

export function addVersion(versions: Map<string, string[]>, name: string, version: string): void {
  const known = versions.get(name) ?? []
  if (!known.includes(version)) versions.set(name, [...known, version])
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type CompareVersions, versionMatcher } from '../versions/constraint.ts'
import type {
  Choice,
  Family,
  Inventory,
  Offer,
  Operation,
  PackageManager,
  Selection,
  TransactionOptions,
} from './manager.ts'
import {
  compareInventories,
  type InstallOptions,
  inventoryAfter,
  type Request,
  type Transaction,
  type VersionChanges,
} from './transaction.ts'

/** A file that differs from its package: what differs, and its kind if it has one. */
type Alteration = { type?: string; missing?: boolean; mismatch?: string[] }

const FILE_TYPES = new Map(Object.entries({ c: 'config', d: 'doc', g: 'ghost', l: 'license', r: 'readme' }))
const ATTRIBUTES = new Map(
  Object.entries({
    S: 'size',
    M: 'mode',
    5: 'md5sum',
    D: 'device major/minor number',
    L: 'readlink path',
    U: 'user',
    G: 'group',
    T: 'mtime',
    P: 'capabilities',
  }),
)

/** Asks the package manager once what is installed and held, until told to forget. */
export class PackageReader {
  #inventory: Promise<Inventory> | undefined
  #holds: Promise<ReadonlySet<string>> | undefined

  #stamp: string | undefined

  constructor(private readonly manager: PackageManager) {
    this.#stamp = manager.stamp?.()
  }

  get family(): Family {
    return this.manager.family
  }

  get compareVersions(): CompareVersions {
    return this.manager.compareVersions
  }

  normalizeName(name: string): string {
    return this.manager.normalizeName(name)
  }

  /** A fault is not remembered, since its cause may be mended with no change to the database. */
  inventory(): Promise<Inventory> {
    this.#inventory ??= this.manager.inventory().catch((error: unknown) => {
      this.forget()
      throw error
    })
    return this.#inventory
  }

  /** Oldest first; empty if the package is not installed. */
  async versionsOf(name: string): Promise<readonly string[]> {
    return (await this.inventory()).installed.get(this.normalizeName(name)) ?? []
  }

  holds(): Promise<ReadonlySet<string>> {
    this.#holds ??= this.manager.holds()
    return this.#holds
  }

  offers(names: readonly string[], selection: Selection): Promise<ReadonlyMap<string, Offer>> {
    return this.manager.offers(names, selection)
  }

  /** The candidate of each package that is missing or out of date, by the name given. */
  async newerVersions(names: readonly string[], selection: Selection): Promise<Map<string, string>> {
    const offers = await this.offers(names, selection)
    const newer = new Map<string, string>()
    for (const name of names) {
      const candidate = offers.get(this.normalizeName(name))?.candidate
      const installed = await this.versionsOf(name)
      if (candidate && installed.every((version) => this.compareVersions(version, candidate) < 0))
        newer.set(name, candidate)
    }
    return newer
  }

  upgrades(options: TransactionOptions): Promise<ReadonlyMap<string, string>> {
    return this.manager.upgrades(options)
  }

  /** Turns each constraint into the manager's own candidate if that meets it, and else the newest version that does. */
  async choose(requests: readonly Request[], options: InstallOptions): Promise<Choice[]> {
    const isConstrained = ({ version, file }: Request) => version !== undefined && file === undefined
    const offers = await this.offers(
      requests.filter(isConstrained).map(({ name }) => name),
      options,
    )
    return requests.map((request) => {
      const { name, version } = request
      if (version === undefined || !isConstrained(request)) return request
      const { versions = [], candidate } = offers.get(this.normalizeName(name)) ?? {}
      const fitting = versions.filter(
        versionMatcher(version, this.compareVersions, { ignoreEpoch: options.ignore_epoch }),
      )
      const best = fitting.find((each) => each === candidate) ?? fitting[0]
      if (best !== undefined) return { name, version: best }
      throw new BrineError(
        'not_found',
        `No version of ${name} matches '${version}' (available: ${versions.join(', ') || 'none'})`,
      )
    })
  }

  /** What an install would change, by the index as it is. `held` are the packages whose hold would be lifted for it. */
  async predictInstall(requests: readonly Request[], held: readonly string[], options: InstallOptions) {
    const operations = await this.manager.simulateInstall(await this.choose(requests, options), held, options)
    const { changes } = await this.#outcomeOf(operations)
    if (options.reinstall) await this.noteReinstalled(changes, requests)
    return changes
  }

  async predictRemove(choices: readonly Choice[], purge: boolean, options: TransactionOptions): Promise<Transaction> {
    return this.#outcomeOf(await this.manager.simulateRemove(choices, purge, options))
  }

  /** Of every package if `names` is undefined. Those of them that are not installed are passed over. */
  async predictUpgrade(names: readonly string[] | undefined, options: TransactionOptions): Promise<VersionChanges> {
    const { installed } = await this.inventory()
    const present = names?.map((name) => this.normalizeName(name)).filter((name) => installed.has(name))
    if (present?.length === 0) return new Map()
    return (await this.#outcomeOf(await this.manager.simulateUpgrade(present, options))).changes
  }

  async #outcomeOf(operations: readonly Operation[]): Promise<Transaction> {
    const before = await this.inventory()
    return compareInventories(before, inventoryAfter(before, operations, this.compareVersions))
  }

  /** A package that is installed again is reported, although its version stays the same. */
  async noteReinstalled(changes: VersionChanges, requests: readonly Request[]): Promise<void> {
    for (const { name } of requests) {
      const version = (await this.versionsOf(name)).join()
      if (!changes.has(name)) changes.set(name, { old: version, new: version })
    }
  }

  /** The real package behind a name: itself, a provider that is installed, or the only provider. */
  async resolveCapability(name: string, selection: Selection): Promise<string> {
    const { installed } = await this.inventory()
    if (installed.has(name) || (await this.offers([name], selection)).has(name)) return name
    const providers = await this.manager.providers(name, selection)
    return providers.find((provider) => installed.has(provider)) ?? (providers.length === 1 ? providers.join('') : name)
  }

  describeFile(path: string): Promise<{ name: string; version: string }> {
    return this.manager.describeFile(path)
  }

  ownerOf(path: string): Promise<string | undefined> {
    return this.manager.ownerOf(path)
  }

  async alteredFiles(name: string, ignoredTypes: readonly string[], options: readonly string[]) {
    const altered = new Map<string, Alteration>()
    const report = await this.manager.verify(name, options)
    for (const [, flags = '', letter = '', path = ''] of report.matchAll(
      /^(missing|\S{8,9}) +(?:([a-z]) )?(\/.*)$/gm,
    )) {
      const type = FILE_TYPES.get(letter)
      if (type !== undefined && ignoredTypes.includes(type)) continue
      const mismatch = [...flags].flatMap((flag) => ATTRIBUTES.get(flag) ?? [])
      altered.set(path, flags === 'missing' ? { type, missing: true } : { type, mismatch })
    }
    return altered
  }

  /** This follows every change and every command of a run, and few of those touch a package. */
  forgetIfChanged(): void {
    if (this.#stamp === undefined || this.#stamp !== this.manager.stamp?.()) this.forget()
  }

  forget(): void {
    this.#stamp = this.manager.stamp?.()
    this.#inventory = undefined
    this.#holds = undefined
  }
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { versionMatcher } from '../versions/constraint.ts'
import { holdsToLift } from './holds.ts'
import {
  type Choice,
  NOTHING_REFRESHED,
  type PackageManager,
  type Refreshed,
  type Selection,
  type TransactionOptions,
  type Versions,
} from './manager.ts'
import type { PackageReader } from './reader.ts'

/** A package as a user asks for it. `version` may be a glob or a comparison. */
export type Request = Choice

export type VersionChanges = Map<string, { old: string; new: string }>

/** What a transaction did, which may be something even if it failed. */
export interface Transaction {
  readonly changes: VersionChanges
  /** How it changed `Inventory.remnants`. */
  readonly remnants: VersionChanges
  readonly error?: BrineError
}

export interface RefreshPolicy extends Selection {
  /** Left out, the index is refreshed unless this run has done that already. */
  readonly refresh?: boolean
  readonly cache_valid_time?: number
}

interface InstallOptions extends TransactionOptions {
  readonly ignore_epoch?: boolean
  readonly update_holds?: boolean
}

export class PackageWriter {
  #index: 'unknown' | 'fresh' | 'outdated' = 'unknown'
  /** The selections of repositories that have been fetched in this run. */
  readonly #complete = new Set<string>()

  constructor(
    private readonly manager: PackageManager,
    private readonly read: PackageReader,
    private readonly forgetFacts: () => void,
  ) {}

  async refresh({ refresh, cache_valid_time, ...selection }: RefreshPolicy): Promise<Refreshed> {
    const age = this.manager.secondsSinceRefresh()
    const recent = this.#index !== 'outdated' && age !== undefined && cache_valid_time && age < cache_valid_time
    const needed = !recent && (refresh ?? this.#index !== 'fresh')
    const key = JSON.stringify([selection.fromrepo, selection.enablerepo, selection.disablerepo])
    const outcome = needed ? await this.manager.refresh(selection) : NOTHING_REFRESHED
    if (needed) this.#index = 'fresh'
    else if (!this.#complete.has(key)) await this.manager.completeIndex?.(selection)
    this.#complete.add(key)
    return outcome
  }

  /** After the list of repositories has changed. */
  outdateIndex(): void {
    this.#index = 'outdated'
    this.#complete.clear()
  }

  async install(requests: readonly Request[], options: InstallOptions): Promise<Transaction> {
    const held = await holdsToLift(this.read, requests, options.update_holds)
    const transaction = await this.#transact(async () => {
      await this.setHold(held, false)
      try {
        await this.manager.install(await this.#choose(requests, options), options)
      } finally {
        await this.setHold(held, true)
      }
    })
    if (options.reinstall && transaction.error === undefined)
      for (const { name } of requests) {
        const version = (await this.read.versionsOf(name)).join()
        if (!transaction.changes.has(name)) transaction.changes.set(name, { old: version, new: version })
      }
    return transaction
  }

  remove(choices: readonly Choice[], purge: boolean, options: TransactionOptions): Promise<Transaction> {
    return this.#transact(async () => {
      if (choices.length > 0) await this.manager.remove(choices, purge, options)
    })
  }

  upgrade(names: readonly string[] | undefined, options: TransactionOptions): Promise<Transaction> {
    return this.#transact(() => this.manager.upgrade(names, options))
  }

  autoremove(purge: boolean): Promise<Transaction> {
    return this.#transact(() => this.manager.autoremove(purge))
  }

  async setHold(names: readonly string[], held: boolean): Promise<void> {
    if (names.length === 0) return
    this.read.forget()
    await this.manager.setHold(names, held)
  }

  /** Turns each constraint into the newest version on offer that meets it. */
  async #choose(requests: readonly Request[], options: InstallOptions): Promise<Choice[]> {
    const isConstrained = ({ version, file }: Request) => version !== undefined && file === undefined
    const offers = await this.read.offers(
      requests.filter(isConstrained).map(({ name }) => name),
      options,
    )
    return requests.map((request) => {
      const { name, version } = request
      if (version === undefined || !isConstrained(request)) return request
      const { versions = [] } = offers.get(this.read.normalizeName(name)) ?? {}
      const best = versions.find(
        versionMatcher(version, this.read.compareVersions, { ignoreEpoch: options.ignore_epoch }),
      )
      if (best !== undefined) return { name, version: best }
      throw new BrineError(
        'not_found',
        `No version of ${name} matches '${version}' (available: ${versions.join(', ') || 'none'})`,
      )
    })
  }

  /** Reads the inventory afresh on both sides, so that another program's earlier work is not reported as ours. */
  async #transact(work: () => Promise<void>): Promise<Transaction> {
    this.read.forget()
    const before = await this.read.inventory()
    let error: BrineError | undefined
    try {
      await work()
    } catch (caught) {
      if (!(caught instanceof BrineError)) throw caught
      error = caught
    } finally {
      // A package brings users, services and files of its own.
      this.forgetFacts()
    }
    const after = await this.read.inventory()
    return {
      changes: compare(before.installed, after.installed),
      remnants: compare(before.remnants, after.remnants),
      error,
    }
  }
}

function compare(before: Versions, after: Versions): VersionChanges {
  const changes: VersionChanges = new Map()
  for (const name of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const change = { old: before.get(name)?.join() ?? '', new: after.get(name)?.join() ?? '' }
    if (change.old !== change.new) changes.set(name, change)
  }
  return changes
}

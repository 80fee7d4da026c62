import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { holdsToLift } from './holds.ts'
import {
  type Choice,
  NOTHING_REFRESHED,
  type PackageManager,
  type Refreshed,
  type Selection,
  type TransactionOptions,
} from './manager.ts'
import type { PackageReader } from './reader.ts'
import { compareInventories, type InstallOptions, type Request, type Transaction } from './transaction.ts'

export interface RefreshPolicy extends Selection {
  /** Left out, the index is refreshed unless this run has done that already. */
  readonly refresh?: boolean
  readonly cache_valid_time?: number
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
        await this.manager.install(await this.read.choose(requests, options), options)
      } finally {
        await this.setHold(held, true)
      }
    })
    if (options.reinstall && transaction.error === undefined)
      await this.read.noteReinstalled(transaction.changes, requests)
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
    return { ...compareInventories(before, await this.read.inventory()), error }
  }
}

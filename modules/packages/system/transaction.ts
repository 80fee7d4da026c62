import type { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type CompareVersions, versionMatcher } from '../versions/constraint.ts'
import type { Choice, Inventory, Operation, TransactionOptions, Versions } from './manager.ts'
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

export interface InstallOptions extends TransactionOptions {
  readonly ignore_epoch?: boolean
  readonly update_holds?: boolean
}

export function compareInventories(before: Inventory, after: Inventory): Transaction {
  return { changes: compare(before.installed, after.installed), remnants: compare(before.remnants, after.remnants) }
}

function compare(before: Versions, after: Versions): VersionChanges {
  const changes: VersionChanges = new Map()
  for (const name of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const change = { old: before.get(name)?.join() ?? '', new: after.get(name)?.join() ?? '' }
    if (change.old !== change.new) changes.set(name, change)
  }
  return changes
}

/** It does not know which removals leave remnants, since only those that a purge clears are reported. */
export function inventoryAfter(before: Inventory, operations: readonly Operation[], order: CompareVersions): Inventory {
  const installed = new Map(before.installed)
  const remnants = new Map(before.remnants)
  for (const { action, name, version } of operations) {
    const replacesAll = action === 'replace' || version === undefined
    const kept = replacesAll ? [] : (installed.get(name) ?? []).filter((each) => each !== version)
    installed.set(name, action === 'remove' || version === undefined ? kept : [...kept, version].sort(order))
    remnants.delete(name)
  }
  return { installed, remnants }
}

/** What there is to remove: nothing for a package that is absent, or is at another version than the one named. */
export async function findRemovable(
  read: PackageReader,
  requests: readonly Request[],
  purge: boolean,
  ignoreEpoch?: boolean,
): Promise<Choice[]> {
  const { installed, remnants } = await read.inventory()
  return requests.flatMap(({ name: given, version }) => {
    const name = read.normalizeName(given)
    const present = installed.get(name) ?? (purge ? remnants.get(name) : undefined) ?? []
    if (version === undefined) return present.length > 0 ? [{ name }] : []
    return present
      .filter(versionMatcher(version, read.compareVersions, { ignoreEpoch }))
      .map((match) => ({ name, version: match }))
  })
}

/** Salt reports a purge by apt in two parts. */
export function describeRemoval(read: PackageReader, { changes, remnants }: Transaction, purge: boolean) {
  const anything = changes.size + remnants.size > 0
  return purge && read.family === 'apt' && anything ? { removed: remnants, installed: changes } : changes
}

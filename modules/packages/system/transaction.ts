import type { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { CompareVersions } from '../versions/constraint.ts'
import type { Choice, Inventory, Operation, TransactionOptions, Versions } from './manager.ts'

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

import type { ErrorCode } from '../../shared/base/errors/brine-error.ts'
import type { StoreOperations, StoreOptions } from '../core/store.ts'

export interface ThreadSetup {
  readonly path: string
  readonly options: StoreOptions
}

export interface Operation {
  readonly id: number
  readonly name: keyof StoreOperations | 'nextExpiry' | 'backup' | 'close'
  readonly args: readonly unknown[]
}

export type OperationResult =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly code: ErrorCode; readonly message: string }

/** The reply has the results of all its operations, except for a backup, whose result follows as a notice. */
export interface Batch {
  readonly operations: readonly Operation[]
  /** The master's time, which need not be the system's. */
  readonly now: number
}

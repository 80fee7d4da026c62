import type { LogEntry, LogLevel } from '../../../shared/system/log/logger.ts'

/** The first message to a child: the master's configuration, as encoded dicts. */
export interface Start {
  readonly kind: 'start'
  readonly opts: Uint8Array
  readonly settings: Uint8Array
  readonly logLevel: LogLevel
  /** Whether it replaces a child of this master that had got as far as `ready`. */
  readonly isRestart: boolean
}

/** A child answers `start` with `ready` or `failed`. */
export type FromChild =
  | { readonly kind: 'ready' | 'alive' }
  | { readonly kind: 'failed'; readonly message: string }
  | { readonly kind: 'log'; readonly entry: LogEntry }

/** How often a child says `alive`. */
export const HEARTBEAT_MS = 5000

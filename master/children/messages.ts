import type { Logger } from '../../shared/log/logger.ts'

/** The first message to a child: the master's configuration, as encoded dicts. */
export interface Start {
  readonly kind: 'start'
  readonly opts: Uint8Array
  readonly settings: Uint8Array
}

/** A child answers `start` with `ready` or `failed`. */
export type FromChild =
  | { readonly kind: 'ready' | 'alive' }
  | { readonly kind: 'failed'; readonly message: string }
  | { readonly kind: 'log'; readonly level: keyof Logger; readonly message: string }

/** How often a child says `alive`. */
export const PULSE_MS = 5000

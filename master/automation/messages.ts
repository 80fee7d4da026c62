import type { Logger } from '../../shared/log/logger.ts'
import type { BusEvent } from '../events/event.ts'

/** From the master to its automation process. `start` comes first and once, and each `events` waits for `ready`. */
export type ToAutomation =
  | { readonly kind: 'start'; readonly opts: Uint8Array; readonly settings: Uint8Array }
  | { readonly kind: 'events'; readonly events: readonly BusEvent[] }

export type FromAutomation =
  { readonly kind: 'ready' } | { readonly kind: 'log'; readonly level: keyof Logger; readonly message: string }

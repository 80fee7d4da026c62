import type { BusEvent } from '../events/event.ts'

/** From the master to its automation process, each time that has said `ready`. */
export interface ToAutomation {
  readonly kind: 'events'
  readonly events: readonly BusEvent[]
}

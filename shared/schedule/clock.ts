import { bootId } from '../system/process/process-identity.ts'

/** A moment by both clocks. The monotonic one is the same for all processes, and means nothing after a reboot. */
export interface Stamp {
  readonly wall: number
  readonly monotonic: number
  readonly boot: string
}

export function monotonicNow(): number {
  return Number(process.hrtime.bigint() / 1_000_000n)
}

/** Changes only when the clock is set, or the machine wakes from sleep. */
export function clockOffset(): number {
  return Date.now() - monotonicNow()
}

export function stampOf(monotonic: number): Stamp {
  return { wall: monotonic + clockOffset(), monotonic, boot: bootId }
}

/** Places a past moment on this machine's monotonic clock. The wall clock is trusted only across a reboot. */
export function monotonicOf({ wall, monotonic, boot }: Stamp): number {
  return Math.min(boot === bootId ? monotonic : wall - clockOffset(), monotonicNow())
}

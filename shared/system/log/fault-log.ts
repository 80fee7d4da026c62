import type { Logger, Severity } from './logger.ts'

/** So that faults whose wording never repeats cannot fill memory. */
const MAX_REMEMBERED = 100

/** Logs a fault that lasts, such as a full disk, once rather than at every attempt. */
export class FaultLog {
  readonly #logged = new Set<string>()

  constructor(
    private readonly log: Logger,
    private readonly level: Severity = 'error',
  ) {}

  /** Logs `message`, unless `fault` has been reported since the last `clear`. False if it has. */
  report(fault: string, message = fault): boolean {
    if (this.#logged.has(fault)) return false
    if (this.#logged.size >= MAX_REMEMBERED) this.clear()
    this.#logged.add(fault)
    this.log[this.level](message)
    return true
  }

  /** Call it when the work succeeds, so that a fault which comes back is logged again. */
  clear(): void {
    this.#logged.clear()
  }
}

import { BrineError } from '../../../base/errors/brine-error.ts'

const MAX_CALL_DEPTH = 250
const MAX_STEPS = 3_000_000
const MAX_BUSY_SECONDS = 20
const MAX_MEMORY_MIB = 512

const TICKS_BETWEEN_CHECKS = 8
const MS_BETWEEN_MEMORY_CHECKS = 50

/** What one render may spend. Steps and depth stop most runaways; time and memory stop few steps that each do much. */
export class Budget {
  #depth = 0
  #steps = 0
  #ticks = 0
  #busyMs = 0
  #lastCheck: number | undefined
  #nextMemoryCheckMs = MS_BETWEEN_MEMORY_CHECKS
  #memoryAtStart: number | undefined

  /** Counts one turn of a loop, or one call of a macro, block or template. */
  step(): void {
    if (++this.#steps > MAX_STEPS) throw exceeded(`${MAX_STEPS} loop steps and calls`)
    this.tick()
  }

  /** Counts work that is no step, but may take long or much memory. */
  tick(): void {
    if (++this.#ticks % TICKS_BETWEEN_CHECKS === 0) this.#checkTimeAndMemory()
  }

  enter(): void {
    this.step()
    if (++this.#depth > MAX_CALL_DEPTH) throw exceeded(`${MAX_CALL_DEPTH} nested calls, imports and includes`)
  }

  leave(): void {
    this.#depth--
  }

  /** Time spent waiting for the host is not the template's. */
  resumeAfterWait(): void {
    this.#lastCheck = undefined
  }

  #checkTimeAndMemory(): void {
    const now = process.uptime() * 1000
    this.#busyMs += now - (this.#lastCheck ?? now)
    this.#lastCheck = now
    if (this.#busyMs > MAX_BUSY_SECONDS * 1000) throw exceeded(`${MAX_BUSY_SECONDS} seconds of computing`)
    if (this.#busyMs < this.#nextMemoryCheckMs) return
    this.#nextMemoryCheckMs = this.#busyMs + MS_BETWEEN_MEMORY_CHECKS
    const { heapUsed, external } = process.memoryUsage()
    this.#memoryAtStart ??= heapUsed + external
    if (heapUsed + external - this.#memoryAtStart > MAX_MEMORY_MIB * 2 ** 20)
      throw exceeded(`${MAX_MEMORY_MIB} MiB of memory`)
  }
}

function exceeded(limit: string): BrineError {
  return new BrineError('limit', `the template went past the limit of ${limit}`)
}

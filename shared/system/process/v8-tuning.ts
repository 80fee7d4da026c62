// docs/performance.md says what each of these saves.

import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const COLLECT_EVERY_MS = 30_000
/** The newest release of Node that these flags have been tried with. */
const NEWEST_NODE = 26

/** V8's flags come and go, and one that it does not know is reported on standard error. */
function setFlag(flag: string, { from = 0, through = NEWEST_NODE } = {}): void {
  const node = Number.parseInt(process.versions.node, 10)
  if (from <= node && node <= through) setFlagsFromString(flag)
}

/** Call it after the imports: once a flag is set, V8 refuses the bytecode of each of Node's own modules that has yet to load. */
export function tuneForShortLife(): void {
  // Most jobs end before optimised code repays the compiling of it, so only what stays hot for long is optimised.
  setFlag('--interrupt-budget=4000000', { through: 20 })
  setFlag('--invocation-count-for-maglev=5000', { from: 24 })
  // Marking in steps avoids pauses that nobody here would notice, and starts so early that a short run pays for it.
  setFlag('--no-incremental-marking')
}

/** V8 would optimise undici's HTTP parser at its first use, which takes 30 MB and holds up the process's exit. */
export function delayWasmOptimisation(): void {
  setFlag('--wasm-tiering-budget=2000000000')
}

/** For a daemon that holds and computes little, on a host that has better uses for memory. */
export function tuneForLongLife(): void {
  // V8 lets a heap swell for hours to save on collections.
  setFlag('--optimize-for-size')
  // Sooner or later every function has run often enough to be optimised, and the compilers' threads keep what they used.
  setFlag('--no-opt')
  setFlag('--no-maglev')
  // Dead sockets and buffers hold native memory that V8 does not count, so it would be slow to
  // collect them. A full collection of so small a heap takes about 10 ms.
  setFlagsFromString('--expose-gc')
  setInterval(runInNewContext('gc'), COLLECT_EVERY_MS).unref()
}

import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const COLLECT_EVERY_MS = 30_000

export function tuneForShortLife(): void {
  // Most jobs end before optimised code repays the compiling of it, so only what stays hot for long is optimised.
  setFlagsFromString('--interrupt-budget=4000000')
  // Marking in steps avoids pauses that nobody here would notice, and starts so early that it costs a run a seventh.
  setFlagsFromString('--no-incremental-marking')
}

/** For a daemon that holds and computes little, on a host that has better uses for memory. */
export function tuneForLongLife(): void {
  // V8 lets a heap swell for hours to save on collections.
  setFlagsFromString('--semi-space-growth-factor=1')
  setFlagsFromString('--heap-growing-percent=10')
  setFlagsFromString('--optimize-for-size')
  // Sooner or later every function has run often enough to be optimised, and the compilers' threads keep what they used.
  setFlagsFromString('--no-opt')
  setFlagsFromString('--no-maglev')
  // Dead sockets and buffers hold native memory that V8 does not count, so it would wait until they had doubled the
  // daemon's own. A full collection of so small a heap takes about 10 ms.
  setFlagsFromString('--expose-gc')
  setInterval(runInNewContext('gc'), COLLECT_EVERY_MS).unref()
}

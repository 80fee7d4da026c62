import { setFlagsFromString } from 'node:v8'

/** Most jobs end before optimised code repays the compiling of it, so only what stays hot for long is optimised. */
export function tuneForShortLife(): void {
  setFlagsFromString('--interrupt-budget=4000000')
}

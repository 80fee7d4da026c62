import { flag } from '../params/types.ts'
import type { Dict } from '../values/dict.ts'

/** Whether a job's result is left as it is, for its caller alone. Other modules have an `unmask` of another meaning. */
export function asksToUnmask(fun: string, named: Dict): boolean {
  return fun.startsWith('pillar.') && flag.read(named.get('unmask') ?? false) === true
}

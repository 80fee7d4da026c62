import { flag } from '../data/params/types.ts'
import type { Dict } from '../data/values/dict.ts'

const STATE_RUNS =
  /^state\.(apply|highstate|sls|sls_id|single|high|low|template|template_str|top|test|(run_|check_)?request)$/

/** Whether a job's result is left as it is, for its caller alone. Other modules have an `unmask` of another meaning. */
export function asksToUnmask(fun: string, named: Dict): boolean {
  return fun.startsWith('pillar.') && flag.read(named.get('unmask') ?? false) === true
}

/** Its result is a report on what was done, and is masked for its caller in every format. */
export function isStateRun(fun: string): boolean {
  return STATE_RUNS.test(fun)
}

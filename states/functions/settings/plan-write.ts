import type { Plain } from '../../../shared/values/convert.ts'
import { change, type Plan } from '../../api/plan.ts'
import type { Host } from '../../api/state.ts'

/** A change that is known in full beforehand. `comment` is what a dry run says, and `done` what a real run says. */
export function planWrite(
  { comment, done, changes }: { comment: string; done: string; changes: Plain },
  write: (host: Host) => Promise<unknown>,
): Plan {
  return change({ comment, changes, apply: (host) => write(host).then(() => ({ comment: done })) })
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'

/** These manage accounts, or open the store and the master's files themselves, where no guard stands in their way. */
const LOCAL_RUNNERS = /^(api\.|store\.|cluster\.recover$)/

/** For a runner that a user of the API has set going, whether by name or from within another. */
export function refuseLocalRunner(fun: string): void {
  if (LOCAL_RUNNERS.test(fun))
    throw new BrineError('denied', `${fun} can be run only on a master, with brine-run, and not through the API`)
  if (fun === 'state.event') throw new BrineError('unsupported', 'for events, use GET /events')
}

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { refuseLocalRunner } from '../../control/access/local-runners.ts'
import { WHO_MAY_UNMASK } from '../../display/outcomes.ts'
import { dataFor } from '../results.ts'
import { acting, type RunnerCaller, type RunnerContext } from '../runner.ts'
import { RUNNERS } from './catalog.ts'

const MAX_NESTING = 10

export interface RunnerResult {
  readonly value: Value
  /** An exit status. */
  readonly status: number
  /** Why a program has been left with masks in `value`. The status is then a failure. */
  readonly withheld?: string
  readonly format: string
  readonly text?: string
  /** Set by a runner that has the rest of its work to do while it prints. */
  readonly show?: Parameters<RunnerContext['takeOver']>[0]
}

/** Calls a runner where there is no terminal: what it would have printed is its result. */
export async function callRunner(
  call: Call,
  caller: RunnerCaller,
): Promise<Pick<RunnerResult, 'value' | 'status' | 'withheld'>> {
  const { value, status, withheld, show } = await startRunner(call, caller)
  if (show === undefined) return { value, status, withheld }
  // JSON is printed as one document.
  let printed: Value = new Dict()
  function print(data: Value): void {
    printed = data
  }
  const ending = await show(async () => ({ format: 'json', color: false, print, note() {} }))
  return { value: printed, status: ending, withheld: ending === Exit.denied ? WHO_MAY_UNMASK : undefined }
}

/** Calls a built-in runner, or else one of the tree's `_runners`. */
export async function startRunner(call: Call, outer: RunnerCaller): Promise<RunnerResult> {
  const caller = { ...outer, nesting: (outer.nesting ?? 0) + 1 }
  if (caller.nesting > MAX_NESTING)
    throw new BrineError(
      'limit',
      `runners call each other more than ${MAX_NESTING} deep; ${call.fun} may be calling itself`,
    )
  if (caller.master.onBehalfOf !== undefined) refuseLocalRunner(call.fun)
  const runner = RUNNERS.get(call.fun)
  if (runner === undefined) return callCustomRunner(call, caller)
  const manner: Omit<RunnerResult, 'value'> = { status: Exit.success, format: 'nested' }
  const result = await runner.run(bind(runner, call.positional, call.named), {
    ...caller,
    fail: (status = Exit.failed) => Object.assign(manner, { status }),
    withhold: (withheld) => Object.assign(manner, { withheld, status: manner.status || Exit.denied }),
    preferFormat: (format) => Object.assign(manner, { format }),
    preferText: (text) => Object.assign(manner, { text }),
    takeOver: (show) => Object.assign(manner, { show }),
  })
  return { ...manner, value: fromPlain(result) }
}

async function callCustomRunner({ fun, positional, named }: Call, outer: RunnerCaller): Promise<RunnerResult> {
  const { withRuntime } = await import('../orchestration/runtime.ts')
  const caller = acting(outer)
  caller.secrets.addUnderKeys([...positional, named])
  return withRuntime(caller, async ({ runners, context }) => {
    const suggestion = (await runners.find(fun)) === undefined && didYouMean(fun, RUNNERS.keys())
    if (suggestion) throw new BrineError('not_found', `'${fun}' is not available.${suggestion}`)
    const runner = await runners.require(fun)
    const real = fromPlain(await runner.run(bind(runner, positional, named), context))
    const { value, withheld } = dataFor(real, caller.secrets, outer)
    const status = context.retcode === 0 ? Exit.success : Exit.failed
    return { value, withheld, status: withheld === undefined ? status : status || Exit.denied, format: 'nested' }
  })
}

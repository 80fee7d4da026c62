import { withCaller } from '../../../modules/api/function.ts'
import { describe } from '../../../modules/core/meta/describe.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { needsCommandLine, refuseLocalRunner } from '../../control/access/master-call-rules.ts'
import { WHO_MAY_UNMASK } from '../../display/outcomes.ts'
import { dataFor } from '../results.ts'
import type { RunnerCaller } from '../runner.ts'
import { acting, type RunnerAccess, type RunnerContext, type RunnerReturn } from '../runner.ts'
import { RUNNERS } from './catalog.ts'
import { refuseUnsupportedRunner } from './unsupported.ts'

const MAX_NESTING = 10

export const RUNNER_ACCESS: RunnerAccess = { builtIn: RUNNERS, call: callRunner }

/** How to print what a runner returned. */
interface Presentation {
  format: string
  text?: string
  /** Set by a runner that has the rest of its work to do while it prints. */
  show?: Parameters<RunnerContext['takeOver']>[0]
}

type RunnerResult = RunnerReturn & Presentation

/** Calls a runner where there is no terminal: what it would have printed is its result. */
export async function callRunner(call: Call, caller: RunnerCaller): Promise<RunnerReturn> {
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
  caller.log.debug(() => `calling the runner ${call.fun}`)
  const runner = RUNNERS.get(call.fun)
  if (runner === undefined) return callCustomRunner(call, caller)
  const args = bind(runner, call.positional, call.named)
  if (caller.job === undefined && caller.nesting === 1 && runner.isJob?.(args)) {
    const { followOnMaster, sendToMaster } = await import('../master-job.ts')
    return followOnMaster(await sendToMaster('runner', call, caller, { logLevel: caller.log.level }), caller)
  }
  const presentation: Presentation = { format: 'nested' }
  let status: number = Exit.success
  let withheld: string | undefined
  const result = await runner.run(args, {
    ...caller,
    runners: RUNNER_ACCESS,
    fail(given = Exit.failed) {
      status = given
    },
    withhold(reason) {
      withheld = reason
      status ||= Exit.denied
    },
    preferFormat(format) {
      presentation.format = format
    },
    preferText(text) {
      presentation.text = text
    },
    takeOver(show) {
      presentation.show = show
    },
  })
  return { ...presentation, status, withheld, value: fromPlain(result) }
}

/** Hands a runner to the master as a job, and gives its id. */
export async function startInBackground(call: Call, caller: RunnerCaller): Promise<string> {
  if (needsCommandLine(call.fun)) throw new BrineError('unsupported', `${call.fun} cannot run in the background`)
  const runner = RUNNERS.get(call.fun)
  // A mistake in the arguments is told at once.
  if (runner !== undefined) bind(runner, call.positional, call.named)
  return (await import('../master-job.ts')).sendToMaster('runner', call, caller, { logLevel: caller.log.level })
}

async function callCustomRunner({ fun, positional, named }: Call, outer: RunnerCaller): Promise<RunnerResult> {
  const { withRuntime } = await import('../orchestration/runtime.ts')
  const caller = acting(outer)
  caller.secrets.addUnderKeys([...positional, named])
  return withRuntime(caller, RUNNER_ACCESS, async ({ customRunners, context }) => {
    if ((await customRunners.findOwn(fun)) === undefined) refuseUnsupportedRunner(fun)
    const suggestion = (await customRunners.find(fun)) === undefined && didYouMean(fun, RUNNERS.keys())
    if (suggestion) throw new BrineError('not_found', `'${fun}' is not available.${suggestion}`)
    const runner = await customRunners.require(fun)
    const given = caller.peer === undefined ? named : withCaller(runner, named, caller.peer)
    const real = fromPlain(await runner.run(bind(runner, positional, given), context))
    const { value, withheld } = dataFor(real, caller.secrets, outer)
    const status = context.retcode === 0 ? Exit.success : Exit.failed
    return { value, withheld, status: withheld === undefined ? status : status || Exit.denied, format: 'nested' }
  })
}

/** Describes the built-in runners whose name begins so, or else the tree's. Only those need a master's configuration. */
export async function documentation(name: string, openCaller: () => Promise<RunnerCaller>): Promise<string> {
  const builtIn = [...RUNNERS.values()].filter((runner) => runner.name.startsWith(name))
  const found = builtIn.length > 0 ? builtIn : await customRunners(name, await openCaller())
  if (found.length === 0)
    throw new BrineError('not_found', `'${name}' is not available.${didYouMean(name, RUNNERS.keys())}`)
  return found.map((runner) => `${runner.name}\n\n${describe(runner)}\n`).join('\n\n')
}

async function customRunners(name: string, caller: RunnerCaller) {
  const { withRuntime } = await import('../orchestration/runtime.ts')
  return withRuntime(caller, RUNNER_ACCESS, async (runtime) => runtime.customRunners.under(name))
}

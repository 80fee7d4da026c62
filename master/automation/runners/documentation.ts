import { describe } from '../../../modules/core/meta/describe.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import type { RunnerCaller } from '../runner.ts'
import { RUNNER_ACCESS } from './call.ts'
import { RUNNERS } from './catalog.ts'

/** Describes the built-in runners whose name begins so, or else the tree's. Only those need a master's configuration. */
export async function documentation(name: string, openCaller: () => RunnerCaller): Promise<string> {
  const builtIn = [...RUNNERS.values()].filter((runner) => runner.name.startsWith(name))
  const found = builtIn.length > 0 ? builtIn : await customRunners(name, openCaller())
  if (found.length === 0)
    throw new BrineError('not_found', `'${name}' is not available.${didYouMean(name, RUNNERS.keys())}`)
  return found.map((runner) => `${runner.name}\n\n${describe(runner)}\n`).join('\n\n')
}

async function customRunners(name: string, caller: RunnerCaller) {
  const { withRuntime } = await import('../orchestration/runtime.ts')
  return withRuntime(caller, RUNNER_ACCESS, async (runtime) => runtime.customRunners.under(name))
}

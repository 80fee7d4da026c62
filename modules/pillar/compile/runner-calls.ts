import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { anything, dict, listOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Catalog, Provider } from '../../api/catalog.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

/** Salt's manual has pillar read the mine through this runner, which takes the arguments of the function of that name. */
const MINE_RUNNER = 'mine.get'

/** Adds the `saltutil.runner` of a pillar render. */
export function withRunnerCalls(
  functions: Provider<ExecutionFunction>,
  runners: () => Promise<Catalog<ExecutionFunction>>,
): Provider<ExecutionFunction> {
  return {
    ...functions,
    load: async (module) => [
      ...(module === 'saltutil' ? [runnerCall(runners)] : []),
      ...(await functions.load(module)),
    ],
  }
}

function runnerCall(runners: () => Promise<Catalog<ExecutionFunction>>): ExecutionFunction {
  return defineFunction({
    name: 'saltutil.runner',
    summary: "Call a function of the tree's `_runners` or of Salt's, or `mine.get`.",
    effect: 'writes',
    params: {
      name: required(text, 'The runner function'),
      arg: defaulted(listOf(anything), [], 'Its positional arguments'),
      kwarg: defaulted(dict, new Dict(), 'Its keyword arguments'),
      kwargs: keywords('More keyword arguments'),
    },
    async run({ name, arg, kwarg, kwargs }, context) {
      const catalog = name === MINE_RUNNER ? context.environment.functions : await runners()
      const runner = await catalog.require(name)
      return runner.run(bind(runner, arg, kwarg.copy().update(kwargs)), context)
    },
  })
}

import { bind } from '../../shared/params/bind.ts'
import { defaulted, keywords, required } from '../../shared/params/params.ts'
import { anything, dict, listOf, text } from '../../shared/params/types.ts'
import { Dict } from '../../shared/values/dict.ts'
import { Catalog, type Provider } from '../api/catalog.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'

/** Adds `saltutil.runner` wherever the tree's `_runners` were synced, which is where pillar renders. */
export function withRunnerCalls(
  functions: Provider<ExecutionFunction>,
  runners: Provider<ExecutionFunction>,
): Provider<ExecutionFunction> {
  return {
    ...functions,
    async load(module) {
      const offered = module === 'saltutil' && (await runners.moduleNames()).length > 0
      return [...(offered ? [runnerCall(new Catalog([runners]))] : []), ...(await functions.load(module))]
    },
  }
}

function runnerCall(runners: Catalog<ExecutionFunction>): ExecutionFunction {
  return defineFunction({
    name: 'saltutil.runner',
    summary: "Call a function of the tree's `_runners`.",
    effect: 'writes',
    params: {
      name: required(text, 'The runner function'),
      arg: defaulted(listOf(anything), [], 'Its positional arguments'),
      kwarg: defaulted(dict, new Dict(), 'Its keyword arguments'),
      kwargs: keywords('More keyword arguments'),
    },
    async run({ name, arg, kwarg, kwargs }, context) {
      const runner = await runners.require(name)
      return runner.run(bind(runner, arg, kwarg.copy().update(kwargs)), context)
    },
  })
}

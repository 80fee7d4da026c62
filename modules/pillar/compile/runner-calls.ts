import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { anything, dict, listOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { get as getMine } from '../../agent/mine.ts'
import type { Catalog, Provider } from '../../api/catalog.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

/** Salt's manual has pillar read the mine through this runner, which takes the arguments of the function of that name. */
const MINE_RUNNER = 'mine.get'

/** Whoever gives a render the mine records what it reads there, as for a file. */
const recordedMine: ExecutionFunction = {
  ...getMine,
  effect: 'pure',
  run(args: Parameters<typeof getMine.run>[0], context) {
    if (context.environment.fleet === undefined) context.environment.noteImpure?.(MINE_RUNNER)
    return getMine.run(args, context)
  },
}

/** Adds the `saltutil.runner` and the `mine.get` of a pillar render. */
export function withRunnerCalls(
  functions: Provider<ExecutionFunction>,
  runners: () => Promise<Catalog<ExecutionFunction>>,
): Provider<ExecutionFunction> {
  return {
    ...functions,
    load: async (module) => [
      ...(module === 'saltutil' ? [runnerCall(runners)] : []),
      ...(module === 'mine' ? [recordedMine] : []),
      ...(await functions.load(module)),
    ],
  }
}

function runnerCall(runners: () => Promise<Catalog<ExecutionFunction>>): ExecutionFunction {
  return defineFunction({
    name: 'saltutil.runner',
    summary: "Call a function of the tree's `_runners` or of Salt's, or `mine.get`.",
    // Only to leave the verdict to the call, which knows the runner.
    effect: 'pure',
    params: {
      name: required(text, 'The runner function'),
      arg: defaulted(listOf(anything), [], 'Its positional arguments'),
      kwarg: defaulted(dict, new Dict(), 'Its keyword arguments'),
      kwargs: keywords('More keyword arguments'),
    },
    async run({ name, arg, kwarg, kwargs }, context) {
      const { functions, noteImpure } = context.environment
      const own = name === MINE_RUNNER ? await functions.require(name) : undefined
      if (own !== recordedMine) noteImpure?.('saltutil.runner')
      const runner = own ?? (await (await runners()).require(name))
      return runner.run(bind(runner, arg, kwarg.copy().update(kwargs)), context)
    },
  })
}

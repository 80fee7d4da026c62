import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { anything, dict, listOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import { get as getMine } from '../../agent/mine.ts'
import { targetText } from '../../agent/mine-entries.ts'
import type { Catalog, Provider } from '../../api/catalog.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { FLEET_RUNNERS } from './fleet-runners.ts'

/** Salt's manual has pillar read the mine through this runner, which takes the arguments of the function of that name. */
const MINE_RUNNER = 'mine.get'

/**
 * Whoever gives a render the mine records what it reads there, as for a file. A target by pillar is resolved here, since
 * the mine takes none from a minion.
 */
function recordedMine(nodegroups: Dict): ExecutionFunction {
  return {
    ...getMine,
    effect: 'pure',
    async run(args: Parameters<typeof getMine.run>[0], context) {
      const { fleet, noteImpure } = context.environment
      if (fleet === undefined) noteImpure?.(MINE_RUNNER)
      const [target, targetType] = [targetText(args.tgt), args.tgt_type]
      if (fleet?.view === undefined || !parseTarget(target, targetType, { nodegroups }).needsPillar)
        return getMine.run(args, context)
      noteImpure?.(MINE_RUNNER)
      const ids = (await fleet.view.minions({ target, targetType })).map(({ id }) => id)
      return ids.length === 0 ? new Dict() : getMine.run({ ...args, tgt: ids, tgt_type: 'list' }, context)
    },
  }
}

/** Adds the `saltutil.runner` and the `mine.get` of a pillar render. */
export function withRunnerCalls(
  functions: Provider<ExecutionFunction>,
  runners: () => Promise<Catalog<ExecutionFunction>>,
  nodegroups = new Dict(),
): Provider<ExecutionFunction> {
  const mine = recordedMine(nodegroups)
  return {
    ...functions,
    load: async (module) => [
      ...(module === 'saltutil' ? [runnerCall(runners, mine)] : []),
      ...(module === 'mine' ? [mine] : []),
      ...(await functions.load(module)),
    ],
  }
}

function runnerCall(runners: () => Promise<Catalog<ExecutionFunction>>, mine: ExecutionFunction): ExecutionFunction {
  return defineFunction({
    name: 'saltutil.runner',
    summary: "Call a function of the tree's `_runners` or of Salt's, or one that reads about the fleet.",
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
      const own = name === MINE_RUNNER ? await functions.require(name) : FLEET_RUNNERS.get(name)
      if (own !== mine) noteImpure?.('saltutil.runner')
      const runner = own ?? (await (await runners()).require(name))
      return runner.run(bind(runner, arg, kwarg.copy().update(kwargs)), context)
    },
  })
}

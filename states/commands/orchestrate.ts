import { defineFunction } from '../../modules/api/function.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { required } from '../../shared/data/params/params.ts'
import { orchestrating } from './local-salt-state.ts'
import { APPLY_PARAMS, names } from './params.ts'
import { resultsOf } from './running.ts'
import { compileOrRefuse, orMessages, Tree } from './tree.ts'

const { saltenv, test, exclude, pillar, pillarenv } = APPLY_PARAMS

export const orchestrate = defineFunction({
  name: 'state.orchestrate',
  summary: 'On a masterless minion, run an orchestration, each `salt.state` of which is a state run of its own here.',
  params: { mods: required(names, 'SLS names, separated by commas.'), saltenv, test, exclude, pillar, pillarenv },
  examples: ['state.orchestrate stages.all'],
  effect: 'writes',
  async run(args, context) {
    if (context.environment.fleet !== undefined)
      throw new BrineError('unsupported', 'with a master, an orchestration is run there: brine-run state.orchestrate')
    // It takes no lock, since the runs within it do.
    const results = await orMessages(context, async () => {
      const tree = await Tree.open(args, orchestrating(context))
      return resultsOf(compileOrRefuse(await tree.render(args.mods), args.exclude), tree, context)
    })
    return {
      data: new Map([[context.opts.get('id') ?? '', results]]),
      outputter: 'highstate',
      retcode: context.retcode,
    }
  },
})

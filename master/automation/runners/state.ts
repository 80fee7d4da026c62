import { defaulted, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { APPLY_PARAMS, names } from '../../../states/commands/params.ts'
import { defineRunner, type Runner } from '../runner.ts'

const { test, exclude, pillar, pillarenv } = APPLY_PARAMS

export const orchestrate = defineRunner({
  name: 'state.orchestrate',
  summary: 'Apply SLS files on the master, where the `salt` states direct minions.',
  params: {
    mods: required(names, 'SLS names or globs, separated by commas.'),
    saltenv: defaulted(text, 'base', 'The environment to take them from.'),
    ...{ test, exclude },
    pillar: { ...pillar, doc: "Data to merge over the master's pillar for this run." },
    pillarenv,
  },
  unsupported: ['pillar_enc', 'orchestration_jid'],
  resumable: true,
  isJob: (args) => !args.test,
  async run(args, context) {
    const { runOrchestration } = await import('../orchestration/orchestrate.ts')
    const { data, retcode } = await runOrchestration(args, context, context.runners)
    if (retcode !== 0) context.fail()
    context.preferFormat('highstate')
    return { data, outputter: 'highstate', retcode }
  },
})

const alias = (name: string): Runner => ({ ...orchestrate, name, summary: 'Another name for `state.orchestrate`.' })

export const orch = alias('state.orch')
export const sls = alias('state.sls')

export { plan } from './plan.ts'

import { defaulted, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { APPLY_PARAMS, names } from '../../../states/commands/params.ts'
import { giveData } from '../results.ts'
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

export const orchestrateShowSls = defineRunner({
  name: 'state.orchestrate_show_sls',
  summary: 'Show the states that the SLS files of an orchestration render to, and run none.',
  params: {
    mods: orchestrate.params.mods,
    saltenv: orchestrate.params.saltenv,
    test,
    pillar: orchestrate.params.pillar,
    pillarenv,
  },
  unsupported: ['pillar_enc'],
  async run({ mods, ...options }, context) {
    const { withRuntime } = await import('../orchestration/runtime.ts')
    return withRuntime(context, context.runners, async ({ context: onMaster, id, secrets }) => {
      const high = await onMaster.invoke('state.show_sls', [mods], Dict.of(options))
      if (onMaster.retcode !== 0) context.fail()
      return giveData(new Dict([[id, high]]), secrets, context)
    })
  },
})

export const orchShowSls: Runner = {
  ...orchestrateShowSls,
  name: 'state.orch_show_sls',
  summary: 'Another name for `state.orchestrate_show_sls`.',
}

export { plan } from './plan.ts'

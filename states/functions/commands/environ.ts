import { readVariable, SETENV_PARAMS, variableValue, wantedVariables } from '../../../modules/core/host/variables.ts'
import { required } from '../../../shared/data/params/params.ts'
import { either, mapOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { change, converged } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

export const setenv = defineState({
  name: 'environ.setenv',
  summary: 'Sets environment variables for the states that follow.',
  examples: ['http_proxy:\n  environ.setenv:\n    - value: http://proxy.example.com:3128'],
  params: {
    name: required(text, 'The variable, unless `value` is a dict.'),
    value: required(either(variableValue, mapOf(variableValue)), 'Its value, or a dict of names and values.'),
    ...SETENV_PARAMS,
  },
  plan(args, probe) {
    if (args.update_minion) probe.warn('update_minion has no effect: the variables last only until the job ends')
    const wanted = wantedVariables(args.value instanceof Map ? args.value : new Map([[args.name, args.value]]), args)
    const changes = new Dict([...wanted].filter(([name, value]) => (readVariable(name) ?? null) !== value))
    if (changes.size === 0) return converged('Environ values were already set with the correct values')
    return change({
      comment: 'Environ values will be changed',
      changes,
      async apply({ context }) {
        await context.call('environ.setenv', [
          new Dict(Array.from(changes, ([name, value]) => [name, value ?? false])),
          true,
        ])
        return { comment: 'Environ values were set' }
      },
    })
  },
})

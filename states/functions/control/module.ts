import { type Args, keywords, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { converged, type Plan } from '../../api/plan.ts'
import { defineRepeatingState, defineState, type Probe } from '../../api/state.ts'
import { listedCalls, planListedCalls, planNamedCall } from './module-calls.ts'

const PARAMS = {
  name: required(text, 'The function to call, unless the other arguments name functions.'),
  kwargs: keywords(
    "Functions to call, each with a list of its arguments. Or the arguments of `name`, with `m_` before any that is a state's own word, as in `m_name`.",
  ),
}

export const run = defineRepeatingState({
  name: 'module.run',
  summary: 'Call execution functions on every run.',
  params: PARAMS,
  unsupported: ['returner'],
  examples: [
    'greet: {module.run: [{test.echo: [{text: hello}]}]}',
    'greet: {module.run: [{name: test.echo}, {text: hello}]}',
  ],
  plan: planCalls,
})

export const wait = defineState({
  name: 'module.wait',
  summary: 'Call execution functions when a watched state changes.',
  params: PARAMS,
  unsupported: ['returner'],
  plan: () => converged(''),
  react: planCalls,
})

export const watch = defineState({ ...wait, name: 'module.watch', summary: 'Another name for `module.wait`.' })

function planCalls({ name, kwargs }: Args<typeof PARAMS>, probe: Probe): Promise<Plan> {
  return listedCalls(kwargs) ? planListedCalls(kwargs, probe) : planNamedCall(name, kwargs, probe)
}

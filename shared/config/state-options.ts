import { defaulted, optional, type Params } from '../data/params/params.ts'
import { either, flag, integer, listOf, oneOf, text } from '../data/params/types.ts'

const TOP_MERGING_STRATEGIES = ['merge', 'same', 'merge_all'] as const
export type TopMergingStrategy = (typeof TOP_MERGING_STRATEGIES)[number]

/** The options of the state system. */
export const STATE_OPTIONS = {
  state_top: defaulted(text, 'top.sls', 'The top file, relative to the file roots.'),
  state_top_saltenv: optional(text, 'Read the top file of this environment alone.'),
  top_file_merging_strategy: defaulted(
    oneOf(...TOP_MERGING_STRATEGIES),
    'merge',
    'How the top files of several environments combine.',
  ),
  env_order: defaulted(listOf(text), [], 'The environments whose top files are read, in order. All, if empty.'),
  default_top: defaulted(text, 'base', 'With the `same` strategy, whose top file serves an environment that has none.'),
  master_tops_first: defaulted(flag, false, "Put the states from `master_tops` before the top files'."),
  state_auto_order: defaulted(flag, true, 'Run states in the order in which they are written.'),
  failhard: defaulted(flag, false, 'Stop a run at the first state that fails.'),
  autoload_dynamic_modules: defaulted(flag, true, "Sync the tree's modules, states and grains before a highstate."),
  state_queue: defaulted(either(flag, integer), false, 'Wait for a state run that is in progress, rather than fail.'),
  strict_arguments: defaulted(flag, false, 'Run nothing if any state has an unknown argument.'),
  state_remember_triggers: defaulted(
    flag,
    true,
    'Fire a `watch`, `onchanges` or `listen` again on the next run if its state failed or never ran.',
  ),
} satisfies Params

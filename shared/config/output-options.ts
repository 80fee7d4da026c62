import { type Args, defaulted, type Params } from '../data/params/params.ts'
import { flag, oneOf, oneOrMore, refine, text } from '../data/params/types.ts'

const STATE_OUTPUTS = ['full', 'terse', 'mixed', 'changes', 'filter'].flatMap((mode) => [mode, `${mode}_id`])

const results = refine(oneOrMore(text), 'results (True, False, None) in a list or between commas', (items) =>
  items.flatMap((item) => item.split(',')),
)

/** The options that shape what a command prints. */
export const OUTPUT_OPTIONS = {
  state_output: defaulted(oneOf(...STATE_OUTPUTS), 'full', 'Which states are shown in full, and which on one line.'),
  state_verbose: defaulted(flag, true, 'Show states that succeeded and changed nothing.'),
  state_output_diff: defaulted(flag, false, 'Hide states that succeeded and changed nothing.'),
  state_output_profile: defaulted(flag, true, 'Show when each state started and how long it took.'),
  state_output_pct: defaulted(flag, false, 'Add the shares of success and failure to the summary.'),
  state_output_terse: defaulted(results, [], 'With `state_output: filter`, the results to show on one line.'),
  state_output_exclude: defaulted(results, [], 'With `state_output: filter`, the results to hide.'),
  state_tabular: defaulted(flag, false, 'Align one-line results in columns.'),
} satisfies Params

export interface OutputOptions extends Partial<Args<typeof OUTPUT_OPTIONS>> {
  readonly color?: boolean
  /** `--out-indent`, for json, yaml and nested. Negative puts json and yaml on one line. */
  readonly indent?: number
  /** Whether the job failed; nested output then shows its keys in red. */
  readonly failed?: boolean
}

import { type Args, defaulted, optional, type Params } from '../../shared/data/params/params.ts'
import { anything, dict, either, flag, integer, listOf, refine, text } from '../../shared/data/params/types.ts'

const commaSeparated = refine(text, 'names separated by commas', (names) =>
  names.split(',').flatMap((name) => name.trim() || []),
)

export const names = either(commaSeparated, listOf(text))

/** What every function that renders the tree takes. */
export const SESSION_PARAMS = {
  test: optional(flag, 'Report what would change, and change nothing.'),
  queue: optional(either(flag, integer), 'Wait for a state run that is in progress, rather than fail.'),
  concurrent: defaulted(flag, false, 'Run even while another state run is in progress.'),
  saltenv: optional(text, 'Take states from this environment alone.'),
  pillarenv: optional(text, 'Take pillar from this environment alone.'),
  pillar: optional(dict, "Data to merge over the minion's pillar for this call."),
} satisfies Params

export const mock = defaulted(
  flag,
  false,
  'Compile and order the states, and call none: each succeeds with no changes.',
)

/** What every function that applies SLS files takes. */
export const APPLY_PARAMS = {
  ...SESSION_PARAMS,
  exclude: optional(either(commaSeparated, listOf(anything)), 'SLS names to leave out, or a list of `id:` and `sls:`.'),
  sync_mods: optional(either(flag, names), 'Sync first: `all`, or any of modules, states, grains and utils.'),
  revision: optional(text, 'Apply the environment as it was at this earlier commit in git. Commas separate several.'),
  terse: defaulted(flag, false, 'Return only the states that changed or failed.'),
  mock,
} satisfies Params

/** Whether a call leaves out no state, and brings no pillar data or revision of its own. */
export function leavesTreeWhole({ exclude, pillar, revision, mock }: Args<typeof APPLY_PARAMS>): boolean {
  return !mock && !exclude?.length && !pillar?.size && revision === undefined
}

export const UNSUPPORTED = ['cache', 'cache_name', 'force', 'localconfig', 'pillar_enc', 'state_events', 'whitelist']

import type { Dict } from '../../shared/data/values/dict.ts'
/** The requisites that decide when a state runs, in the order in which their targets are run. */
export const ORDERING_REQUISITES = [
  'require',
  'require_any',
  'watch',
  'watch_any',
  'prereq',
  'onfail',
  'onfail_any',
  'onfail_all',
  'onchanges',
  'onchanges_any',
  'prerequired',
] as const

export type OrderingRequisite = (typeof ORDERING_REQUISITES)[number]

/** `extend` appends to these, and replaces every other argument. */
export const REQUISITES: ReadonlySet<string> = new Set([...ORDERING_REQUISITES, 'listen'])

/** The requisites that the compiler turns around, each with what it adds to its targets. */
export const INVERSE_REQUISITES: ReadonlyMap<string, string> = new Map([
  ['require_in', 'require'],
  ['watch_in', 'watch'],
  ['onfail_in', 'onfail'],
  ['onchanges_in', 'onchanges'],
  ['prereq_in', 'prereq'],
])

/** What any state may be given, which the compiler or the runner acts on. */
export const GLOBAL_ARGUMENTS: ReadonlySet<string> = new Set([
  ...REQUISITES,
  ...INVERSE_REQUISITES.keys(),
  'aggregate',
  'check_cmd',
  'cmd_opts_exclude',
  'creates',
  'failhard',
  'fire_event',
  'force_reload_modules',
  'listen_in',
  'names',
  'onfail_stop',
  'onlyif',
  'order',
  'parallel',
  'reload_grains',
  'reload_modules',
  'reload_pillar',
  'retry',
  'runas',
  'runas_password',
  'saltenv',
  'umask',
  'unless',
  'use',
  'use_in',
])

/** The arguments of a state that the commands of its `onlyif` and `unless` inherit. */
export const COMMAND_OPTIONS: readonly string[] = [
  'cwd',
  'root',
  'runas',
  'env',
  'prepend_path',
  'umask',
  'timeout',
  'success_retcodes',
  'shell',
]

export function hasConditions(low: Dict): boolean {
  return low.has('onlyif') || low.has('unless')
}

import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { either, flag, listOf, mapOf, nonEmptyText, oneOf, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MERGE_STRATEGIES } from '../../../shared/data/values/merge.ts'
import type { Value } from '../../../shared/data/values/value.ts'

/** As in Salt, a dict gives keywords, a list gives positional arguments, and anything else is the only one. */
export function splitConfig(config: Value): [positional: Value[], named: Dict] {
  return config instanceof Dict ? [[], config] : [Array.isArray(config) ? config : [config], new Dict()]
}

export function bindConfig<P extends Params>(name: string, params: P, config: Value): Args<P> {
  return bind({ name, params }, ...splitConfig(config))
}

export const COMMAND_PARAMS = { command: required(text, "The command line, where `%s` is the minion's id.") }

export const CLASSIFIER_PARAMS = {
  command: required(nonEmptyText, "The command line. The minion's id is added to it."),
}

const credentials = refine(listOf(text), 'a user name and a password', (pair) => (pair.length === 2 ? pair : undefined))

export const HTTP_PARAMS = {
  url: required(text, "The address, where `%s` is the minion's id."),
  with_grains: defaulted(flag, false, 'Replace `<name>` in the address with that grain.'),
  header_dict: optional(mapOf(text), 'More request headers.'),
  auth: optional(credentials, 'The same as `username` and `password`.'),
  username: optional(text, 'For basic authentication.'),
  password: optional(text, 'For basic authentication.'),
  namespace: optional(text, 'A key to put the data under.'),
}

export const FILE_TREE_PARAMS = {
  root_dir: required(nonEmptyText, "Holds `hosts` and `nodegroups`. A relative one is in the `pillarenv`'s roots."),
  follow_dir_links: defaulted(flag, false, 'Read the folders that links lead to. Otherwise each is an empty dict.'),
  debug: defaulted(flag, false, 'Has no effect.'),
  keep_newline: defaulted(either(listOf(text), flag), false, 'Keep the final newline of all files, or of these globs.'),
  render_default: optional(text, 'With `template`, the renderers of a file that has no `#!` line.'),
  template: defaulted(flag, false, 'Render each file.'),
}

export const NODEGROUPS_PARAMS = { pillar_name: optional(text, 'The key of the list. By default `nodegroups`.') }

const vaultPath = refine(
  text,
  'text such as path=secret/minions/{minion}',
  (conf) => /(?:^|\s)path=(\S+)/.exec(conf)?.[1],
)

export const VAULT_PARAMS = {
  conf: required(vaultPath, 'The path, which may name `{minion}` and `{pillar[key]}`.'),
  nesting_key: optional(text, 'A key to put the data under.'),
  merge_strategy: optional(
    oneOf(...MERGE_STRATEGIES),
    'For a path that stands for several. By default that of pillar.',
  ),
  merge_lists: optional(flag, 'Likewise.'),
}

import { defaulted, optional, type Params } from '../data/params/params.ts'
import { dict, either, flag, text } from '../data/params/types.ts'

/** The options that single functions, states and grains read. A master runs those too, in pillar and orchestrations. */
export const FUNCTION_OPTIONS = {
  pillar_raise_on_missing: defaulted(flag, false, 'Make `pillar.get` fail on a missing key, unless it has a default.'),
  backup_mode: defaulted(either(flag, text), '', '`minion` keeps a copy of each file that a state replaces.'),
  obfuscate_templates: defaulted(flag, false, 'Show no diff for a file that is rendered from a template.'),
  enable_fqdns_grains: defaulted(flag, false, "Look up the names of the host's addresses, for the `fqdns` grain."),
  providers: optional(dict, 'Picks the package manager, as in `pkg: aptpkg`.'),
} satisfies Params

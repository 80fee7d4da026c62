import { defaulted, optional, type Params } from '../data/params/params.ts'
import { anything, dict, flag, listOf, mapOf, oneOf, oneOrMore, refine, text } from '../data/params/types.ts'
import { isTruthy } from '../data/values/compare.ts'
import { Dict } from '../data/values/dict.ts'
import { positive, zeroOrMore } from './common-options.ts'

const off = refine(anything, 'off, because Brine does not support it', (value) => (isTruthy(value) ? undefined : false))

/** The options of pillar, on a master or a masterless minion. */
export const PILLAR_OPTIONS = {
  pillar_roots: defaulted(
    mapOf(oneOrMore(text)),
    Dict.of({ base: ['/srv/pillar'] }),
    'The folders that hold pillar, by environment.',
  ),
  pillarenv: optional(text, 'Take pillar from this environment alone.'),
  pillarenv_from_saltenv: defaulted(flag, false, 'Where no `pillarenv` is asked for, use the `saltenv`.'),
  pillar_source_merging_strategy: defaulted(
    oneOf('smart', 'recurse', 'aggregate', 'overwrite', 'none'),
    'smart',
    'How a key that two sources define is combined.',
  ),
  pillar_merge_lists: defaulted(flag, false, "Add a later source's list items to an earlier list."),
  pillar_includes_override_sls: defaulted(flag, false, 'Included files win over the file that includes them.'),
  pillar_safe_render_error: defaulted(flag, false, 'Tell a minion only which source failed, and log the cause.'),
  ext_pillar: defaulted(
    listOf(dict),
    [],
    'External sources: `cmd_yaml`, `cmd_json`, `http_json` or a `_pillar` module.',
  ),
  ext_pillar_first: defaulted(flag, false, 'Run external sources first, so that files can read and override them.'),
  exclude_ext_pillar: defaulted(oneOrMore(text), [], 'Names of external sources to skip.'),
  extension_modules: optional(text, 'A folder whose `pillar`, `modules`, `runners` and `utils` pillar may use too.'),
  pillar_render_timeout: defaulted(positive, 300, 'Seconds that one file or external source may take.'),
  pillar_cache: defaulted(flag, false, 'Also keep, for each minion, what came from commands and external sources.'),
  pillar_cache_ttl: defaulted(zeroOrMore, 3600, 'Seconds for which `pillar_cache` keeps it.'),
  pillar_cache_megabytes: defaulted(positive, 256, "The most memory that a master's pillar cache takes."),
  decrypt_pillar: optional(off, 'Not supported: put `gpg` in the shebang of the file instead.'),
  pillar_opts: optional(off, "Not supported: it would send the master's configuration to every minion."),
} satisfies Params

import { defaulted, optional, type Params } from '../data/params/params.ts'
import { dict, either, flag, integer, mapOf, number, oneOf, oneOrMore, refine, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { LOG_FORMATS } from '../system/log/formats.ts'
import { LOG_LEVELS } from '../system/log/logger.ts'
import { OUTPUT_OPTIONS } from './output-options.ts'
import { PROXY_OPTIONS } from './proxy-options.ts'
import { SECRET_OPTIONS } from './secret-options.ts'

export const port = refine(integer, 'a port number', (value) => (value >= 1 && value <= 65535 ? value : undefined))
export const count = refine(integer, 'a whole number above zero', (value) => (value > 0 ? value : undefined))
export const positive = refine(number, 'a number above zero', (value) => (value > 0 ? value : undefined))
export const zeroOrMore = refine(number, 'a number, zero or more', (value) => (value >= 0 ? value : undefined))

/** `git` is Salt's older name for `gitfs`. */
const backends = refine(oneOrMore(oneOf('roots', 'gitfs', 'git')), "a list of 'roots' and 'gitfs'", (names) =>
  names.map((name) => (name === 'git' ? 'gitfs' : name)),
)

/** What a master and a minion both take. */
export const COMMON_OPTIONS = {
  vault: optional(dict, 'Where Vault is, and how to sign in to it.'),
  root_dir: optional(
    text,
    'Moves all data below this folder: `/` for root, and `~/.local/state/brine` for anyone else.',
  ),
  user: optional(
    text,
    'The user that the daemon must be started as. Brine does not switch users, so on a minion that names another, root cannot run `brine-call`.',
  ),
  include: optional(oneOrMore(text), 'More configuration files, by path or wildcard.'),
  default_include: optional(text, 'Where drop-in files are: `master.d/*.conf` or `minion.d/*.conf` unless set.'),
  pidfile: optional(text, 'A file to write the process id to.'),
  log_level: defaulted(oneOf(...LOG_LEVELS), 'warning', 'How much is logged to standard error.'),
  log_format: defaulted(
    oneOf(...LOG_FORMATS),
    'text',
    '`json` writes one object to a line: time, level, pid, message.',
  ),
  log_file: optional(text, 'A file to log to as well.'),
  log_level_logfile: optional(oneOf(...LOG_LEVELS), 'How much is logged to `log_file`; `log_level` unless set.'),
  ipv6: defaulted(flag, false, 'Prefer IPv6 addresses.'),
  file_roots: defaulted(
    mapOf(oneOrMore(text)),
    Dict.of({ base: ['/srv/salt'] }),
    'The folders behind `salt://`, by environment.',
  ),
  fileserver_backend: defaulted(backends, ['roots'], '`roots` and `gitfs`. The first that has a file serves it.'),
  nodegroups: defaulted(dict, new Dict(), 'Named compound targets.'),
  output: optional(text, 'The outputter to use when `--out` is not given.'),
  color: defaulted(flag, true, 'Colour output on a terminal.'),
  ...OUTPUT_OPTIONS,
  ...SECRET_OPTIONS,
} satisfies Params

/** Options that Brine lacks and must not ignore, because they choose what is applied or restrict access. */
export const COMMON_REFUSED = [
  'external_nodes',
  'disable_modules',
  'whitelist_modules',
  'extmod_whitelist',
  'extmod_blacklist',
  'renderer_whitelist',
  'renderer_blacklist',
  'cmd_whitelist_glob',
  'cmd_blacklist_glob',
  'disabled_requisites',
  'global_state_conditions',
  'lock_saltenv',
  'fileserver_ignoresymlinks',
  'fips_mode',
  'ssl',
]

/** The options that single functions, states and grains read. A master runs those too, in pillar and orchestrations. */
export const FUNCTION_OPTIONS = {
  pillar_raise_on_missing: defaulted(flag, false, 'Make `pillar.get` fail on a missing key, unless it has a default.'),
  backup_mode: defaulted(either(flag, text), '', '`minion` keeps a copy of each file that a state replaces.'),
  obfuscate_templates: defaulted(flag, false, 'Show no diff for a file that is rendered from a template.'),
  enable_fqdns_grains: defaulted(flag, false, "Look up the names of the host's addresses, for the `fqdns` grain."),
  x509_signing_policies: optional(dict, 'The signing policies of this minion, by name, unless its pillar has them.'),
  providers: optional(dict, 'Picks the package manager, as in `pkg: aptpkg`.'),
  ...PROXY_OPTIONS,
} satisfies Params

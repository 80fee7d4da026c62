import { defaulted, optional, type Params } from '../data/params/params.ts'
import { dict, flag, integer, oneOf, oneOrMore, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { COMMON_OPTIONS, COMMON_REFUSED, count, port, positive, zeroOrMore } from './common-options.ts'
import { readOptions } from './read-options.ts'

export const MINION_OPTIONS = {
  ...COMMON_OPTIONS,
  id: optional(text, "This minion's name. Otherwise the file `minion_id`, or else the host's full name."),
  master: optional(oneOrMore(text), 'A host, `host:port`, or a list of them. The port is the request port.'),
  master_port: defaulted(port, 4606, "The master's request port, where `master` gives none."),
  publish_port: optional(port, "The master's bus port; one below the request port unless set."),
  master_finger: optional(
    text,
    "The fingerprint that the master's key must have. Otherwise the first key seen is pinned.",
  ),
  master_type: defaulted(
    oneOf('str', 'failover', 'disable'),
    'str',
    '`disable` means masterless. A list of masters always fails over.',
  ),
  file_client: defaulted(oneOf('remote', 'local'), 'remote', '`local` means masterless.'),
  pki_dir: defaulted(text, '/etc/brine/pki/minion', "Holds the minion's key and the pinned master key."),
  cachedir: defaulted(text, '/var/cache/brine/minion', 'Holds files and modules from the master. Safe to delete.'),
  data_dir: defaulted(text, '/var/lib/brine/minion', 'Holds the job journal, spooled reports and pending triggers.'),
  render_cache: defaulted(
    flag,
    true,
    "Keep rendered templates and the master's pillar in `cachedir`, encrypted, and reuse them while they are sure to be the same.",
  ),
  grains: defaulted(dict, new Dict(), 'Static grains. They win over the `grains` file, custom grains and core grains.'),
  saltenv: optional(text, 'Pins state runs to one environment.'),
  test: defaulted(flag, false, 'Makes every state run a dry run unless it is given `test=False`.'),
  pub_ret: defaulted(flag, true, "Keep the results of `brine-call` in the master's history."),
  startup_states: defaulted(
    oneOf('', 'highstate', 'sls', 'top'),
    '',
    'What to apply when the daemon has started and signed in.',
  ),
  sls_list: defaulted(oneOrMore(text), [], 'The SLS names for `startup_states: sls`.'),
  top_file: defaulted(text, '', 'The top file for `startup_states: top`.'),
  schedule: defaulted(dict, new Dict(), 'Functions to run at set times, by name.'),
  return: defaulted(oneOrMore(text), [], "Returners of Salt's that are given every job's result. Needs `salt_python`."),
  beacons: defaulted(dict, new Dict(), 'What to watch on the host and send events about, by name.'),
  mine_functions: defaulted(dict, new Dict(), 'Functions whose results are shared through the mine.'),
  mine_enabled: defaulted(flag, true, 'Run `mine.update` at the start and every `mine_interval`.'),
  mine_interval: defaulted(positive, 60, 'Minutes between updates of the mine.'),
  mine_return_job: defaulted(flag, false, "Keep the reports of those updates in the master's history."),
  pillar_at_start: defaulted(
    flag,
    true,
    'Fetch pillar when the daemon starts, for the schedule, beacons and mine functions in it, and to mask its secrets.',
  ),
  process_count_max: defaulted(
    integer,
    8,
    'The most jobs that run at once; others wait, but read-only calls and job control pass. No limit if below 1.',
  ),
  heartbeat_interval: defaulted(positive, 10, 'Seconds between heartbeats. Three missed mean that the link is dead.'),
  auth_timeout: defaulted(positive, 5, 'Seconds of silence after which a sign-in is given up.'),
  acceptance_wait_time: defaulted(positive, 10, 'Seconds before a minion that is not yet accepted asks again.'),
  acceptance_wait_time_max: defaulted(
    zeroOrMore,
    0,
    'Seconds to which that wait grows; 0 means six times the first wait.',
  ),
  request_channel_timeout: defaulted(positive, 60, 'Seconds of silence after which a request is tried again.'),
  request_channel_tries: defaulted(count, 3, 'How often a job tries a request for files or pillar.'),
  return_retry_timer: defaulted(positive, 5, 'Seconds before a report that the master refused is offered again.'),
  return_retry_timer_max: defaulted(positive, 60, 'Seconds to which that wait grows. A report is never given up.'),
  recon_default: defaulted(positive, 1000, 'Milliseconds before the first new attempt to reach the master.'),
  recon_max: defaulted(positive, 10000, 'Milliseconds to which that wait grows.'),
  recon_randomize: defaulted(flag, true, 'Add jitter to those waits.'),
  random_reauth_delay: defaulted(
    zeroOrMore,
    10,
    'Seconds over which minions spread their return after the master went away. A master with over 2,500 asks for longer.',
  ),
} satisfies Params

export const MINION_REFUSED = [
  ...COMMON_REFUSED,
  'master_tops',
  'verify_master_pubkey_sign',
  'always_verify_signature',
  'sudo_user',
  'grains_blacklist',
  'file_ignore_glob',
  'file_ignore_regex',
]

/** Salt's defaults for options that Brine has no use for, but that trees read through `opts` and `config.get`. */
export const MINION_FACTS = Dict.of({ hash_type: 'sha256', transport: 'zeromq', __role: 'minion' })

export function isMasterless(opts: Dict): boolean {
  const { file_client, master_type } = MINION_OPTIONS
  const given = readOptions({ file_client, master_type }, opts)
  return given.file_client === 'local' || given.master_type === 'disable'
}

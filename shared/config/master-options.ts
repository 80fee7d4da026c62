import { defaulted, optional, type Params } from '../data/params/params.ts'
import { anything, dict, flag, listOf, mapOf, oneOrMore, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { API_OPTIONS, WEBHOOK_OPTIONS } from './api-options.ts'
import { CLUSTER_OPTIONS } from './cluster-options.ts'
import { COMMON_OPTIONS, COMMON_REFUSED, count, port, positive, zeroOrMore } from './common-options.ts'
import { RETURNER_OPTIONS } from './returner-options.ts'
import { SALT_MINION_OPTIONS } from './salt-minion-options.ts'

export const MASTER_OPTIONS = {
  ...COMMON_OPTIONS,
  ...CLUSTER_OPTIONS,
  interface: defaulted(text, '0.0.0.0', 'The address that minions reach the master on.'),
  publish_port: defaulted(port, 4605, 'The port of the bus.'),
  ret_port: defaulted(port, 4606, 'The port of the request socket.'),
  data_dir: defaulted(
    text,
    '/var/lib/brine/master',
    "Holds the store: the master's key, minion keys, grains, jobs and reports.",
  ),
  cachedir: defaulted(
    text,
    '/var/cache/brine/master',
    'Holds modules from the tree, which are safe to delete, and the files of `cp.push`.',
  ),
  sock_dir: defaulted(text, '/var/run/brine/master', "Holds the operators' socket and token."),
  worker_threads: defaulted(count, 5, 'The most threads that render pillar. They start when needed.'),
  worker_memory_mb: defaulted(count, 512, 'The heap that one of those threads may use.'),
  timeout: defaulted(positive, 5, 'Seconds that a job waits for a minion that is not connected.'),
  auto_accept: defaulted(flag, false, 'Accept every new key.'),
  autosign_file: optional(text, 'A file of ids, wildcards or regular expressions whose new keys are accepted.'),
  autoreject_file: optional(text, 'The same, for keys to reject. It wins over the other two.'),
  publisher_acl: defaulted(
    mapOf(oneOrMore(anything)),
    new Dict(),
    'The functions that other users and groups may run, and on which minions.',
  ),
  publisher_acl_blacklist: defaulted(
    mapOf(oneOrMore(text)),
    new Dict(),
    '`users` who may send no job, and `modules`: functions that nobody may run.',
  ),
  peer: defaulted(
    mapOf(oneOrMore(anything)),
    new Dict(),
    'For each pattern of minion ids, the functions that those minions may run on others. None by default.',
  ),
  file_recv: defaulted(flag, false, 'Take the files of `cp.push`, into `cachedir/minions/ID/files`.'),
  file_recv_max_size: defaulted(positive, 100, 'Megabytes that one such file may take.'),
  file_recv_quota: defaulted(positive, 1024, "Megabytes that all of one minion's may take."),
  peer_run: defaulted(
    mapOf(oneOrMore(anything)),
    new Dict(),
    'For each pattern of minion ids, the runners that those minions may call. None by default.',
  ),
  max_pending_keys: defaulted(count, 10000, 'The most keys that may wait for acceptance.'),
  max_sign_ins_per_second: defaulted(count, 1000, 'Sign-ins past this rate are told to come back.'),
  publish_session: defaulted(positive, 86400, 'Seconds after which a minion renews its session keys.'),
  presence_events: defaulted(
    flag,
    false,
    'Fire `salt/presence/change` as minions come and go, and `salt/presence/present` each minute.',
  ),
  id: optional(text, "The master's name in orchestrations and in the pillar top file; `HOSTNAME_master` unless set."),
  saltenv: optional(text, 'Pins orchestrations to one environment.'),
  reactor: defaulted(
    listOf(mapOf(oneOrMore(text))),
    [],
    'Wildcards on event tags, each with the reaction files to render, as `salt://` URLs or absolute paths.',
  ),
  reactor_max_depth: defaulted(count, 10, 'The longest chain of reactions, each set off by the one before.'),
  reactor_rate_limit: defaulted(
    zeroOrMore,
    60,
    "How often in a minute a rule acts on one minion's events before it pauses to test for a loop; with 0 it never does.",
  ),
  reactor_worker_threads: defaulted(count, 10, 'The most runners that reactions may have running at once.'),
  reactor_worker_hwm: defaulted(count, 10000, 'The most events that one rule sets aside while it tests for loops.'),
  schedule: defaulted(dict, new Dict(), 'Runners and fleet jobs to start at set times, by name.'),
  zmq_backlog: defaulted(count, 4096, 'Connections that may wait to be accepted on each port.'),
  lane_capacity: defaulted(count, 8192, 'Requests that may wait in each lane before it answers "busy".'),
  health_window: defaulted(positive, 300, 'The seconds that `doctor` looks back over.'),
  keep_jobs_seconds: defaulted(
    zeroOrMore,
    86400,
    'How long a job and its reports are kept after it has ended on its last minion; 0 means no age limit.',
  ),
  keep_jobs_megabytes: defaulted(
    positive,
    2048,
    'The size past which the oldest finished jobs are dropped, even if the webhook has yet to take their reports.',
  ),
  keep_events_seconds: defaulted(
    positive,
    86400,
    'How long events are kept, for the reactor and for listeners that resume.',
  ),
  keep_events_megabytes: defaulted(positive, 256, 'The size past which the oldest events are dropped.'),
  file_ignore_glob: defaulted(oneOrMore(text), [], 'Files that match one of these wildcards are not served.'),
  file_ignore_regex: defaulted(
    oneOrMore(text),
    [],
    'Files that match one of these regular expressions are not served.',
  ),
  fileserver_followsymlinks: defaulted(flag, true, 'Serve what links in `file_roots` lead to.'),
  fileserver_symlink_roots: defaulted(
    oneOrMore(text),
    [],
    'Folders outside `file_roots` that those links may lead into.',
  ),
  master_tops: defaulted(dict, new Dict(), 'Assigns states beside the top files: `ext_nodes`, with a command line.'),
  ...SALT_MINION_OPTIONS,
  ...API_OPTIONS,
  ...WEBHOOK_OPTIONS,
  ...RETURNER_OPTIONS,
} satisfies Params

export const MASTER_REFUSED = [
  ...COMMON_REFUSED,
  'sudo_acl',
  'syndic_master',
  'order_masters',
  'max_minions',
  'eauth_acl_module',
]

/** Set on the master, these decide how its minions compile states, and what they mask. */
export const SHARED_WITH_MINIONS = [
  'nodegroups',
  'renderer',
  'failhard',
  'state_top',
  'state_top_saltenv',
  'state_auto_order',
  'state_aggregate',
  'top_file_merging_strategy',
  'env_order',
  'default_top',
  'jinja_env',
  'jinja_sls_env',
  'jinja_trim_blocks',
  'jinja_lstrip_blocks',
  'secret_keys',
]

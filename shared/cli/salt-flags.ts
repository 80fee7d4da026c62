// The flags of Salt's commands that Brine's do not list among their own. Each is written as commander takes it.

/** Other spellings, each with the flag that it stands for. A command takes those of the flags that it has. */
export const SPELLINGS: Readonly<Record<string, string>> = {
  '--batch-size <size>': '--batch',
  '--documentation': '--doc',
  '--eauth <back-end>': '--auth',
  '--external-auth <back-end>': '--auth',
  '--force-colour': '--force-color',
  '--no-colour': '--no-color',
  '--output <format>': '--out',
  '--output-file <file>': '--out-file',
  '--output-file-append': '--out-file-append',
  '--output-indent <spaces>': '--out-indent',
  '--state_output <mode>': '--state-output',
  '--state_verbose <bool>': '--state-verbose',
}

export interface SaltFlags {
  /** What these ask for is so already, or is about something that the command never does. */
  readonly withoutEffect: readonly string[]
  /** Each with the reason, or with what to use in its place. */
  readonly unsupported: Readonly<Record<string, string>>
}

/** An error that was not foreseen is always printed with its stack. */
const HARD_CRASH = '--hard-crash'
const NO_LOG = ['--log-file <file>', '--log-file-level <level>']
const AS_USER = 'run the command as that user, with sudo -u'
const NO_SIGNING = "Brine does not sign the master's key"

const TARGETS = {
  '-H, --hosts': 'rosters belong to salt-ssh. brine-key -L lists the minions',
  '-R, --range': 'use a list (-L) or a nodegroup (-N)',
}
const EXECUTORS = {
  '--module-executors <list>': 'there are no executors',
  '--executor-opts <options>': 'there are no executors',
}
const NO_RETURNER = "a job names no returner; set master_job_cache on the master, or the minions' option return"
const RETURNERS = {
  '--return <returners>': NO_RETURNER,
  '--return_config <name>': NO_RETURNER,
  '--return_kwargs <options>': NO_RETURNER,
}
const PROFILING = {
  '--enable-profiling': "it is for Python's profiler",
  '--profiling-path <dir>': "it is for Python's profiler",
}
/** A daemon never starts itself again: that is the service manager's job. */
const DAEMON: SaltFlags = { withoutEffect: ['--disable-keepalive'], unsupported: {} }

export const SALT_FLAGS: Readonly<Record<string, SaltFlags>> = {
  brine: {
    withoutEffect: [HARD_CRASH, ...NO_LOG],
    unsupported: {
      ...TARGETS,
      ...EXECUTORS,
      ...RETURNERS,
      '--config-dump': 'brine-run config.get NAME shows one option',
    },
  },
  'brine-call': {
    withoutEffect: [HARD_CRASH, '--refresh-grains-cache'],
    unsupported: {
      ...EXECUTORS,
      ...PROFILING,
      '--priv <user>': AS_USER,
      '--proxyid <id>': 'there are no proxy minions',
      '--set-metadata <data>': 'only a job that brine sends has metadata',
      '--skip-grains': 'every call has the grains',
      '--states-dir <dir>': "put the modules in the tree's _states, or in a states folder under --module-dirs",
    },
  },
  'brine-cp': { withoutEffect: [HARD_CRASH, ...NO_LOG], unsupported: TARGETS },
  'brine-key': {
    // Minions share no key, so there is none to rotate.
    withoutEffect: [HARD_CRASH, ...NO_LOG, '--rotate-aes-key <bool>'],
    unsupported: {
      '-u, --user <user>': AS_USER,
      '--keysize <bits>': 'the keys are X25519, which has one size',
      '--preserve-minions <bool>': 'what the master keeps of a minion always goes with its key',
      '--gen-signature': NO_SIGNING,
      '--auto-create': NO_SIGNING,
      '--priv <file>': NO_SIGNING,
      '--pub <file>': NO_SIGNING,
      '--signature-path <dir>': NO_SIGNING,
    },
  },
  'brine-master': DAEMON,
  'brine-minion': DAEMON,
  'brine-run': {
    // Only a runner that uses the master's grains collects them.
    withoutEffect: [HARD_CRASH, '--skip-grains'],
    unsupported: { ...PROFILING, '--jid <jid>': 'the master chooses the id of a job, and --async prints it' },
  },
}

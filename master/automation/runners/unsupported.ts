import { BrineError } from '../../../shared/base/errors/brine-error.ts'

const syncOf = (kinds: string): string[] => kinds.split(' ').map((kind) => `saltutil.sync_${kind}`)

/**
 * The functions of Salt's core runners that Brine lacks, by the reason. They are never left to Salt's Python, which would
 * act on a Salt master's files and sockets, and report success.
 */
const UNSUPPORTED: Readonly<Record<string, readonly string[]>> = {
  'use api.create_token and api.revoke_token': ['auth.mk_token', 'auth.del_token'],
  "the master's store has no banks for other data": ['cache.store', 'cache.list', 'cache.fetch', 'cache.flush'],
  'there is no salt-cloud': ['cache.cloud'],
  'use brine-run --doc and brine-call --doc': ['doc.runner', 'doc.wheel', 'doc.execution'],
  'updates from git cannot be held back; pin a tag or a commit': ['fileserver.lock'],
  'a job names no master': ['jobs.master'],
  'there are no Windows minions': ['manage.bootstrap_psexec'],
  'delete the key, and enrol the minion again with brine-key --join': ['manage.key_regen'],
  'compare fingerprints with brine-key -f, or use brine-key --join': ['manage.safe_accept'],
  'use pillar.show_pillar, or pillar.explain for what is cached': ['pillar.show_pillar_cache'],
  "edit `reactor` in the master's configuration, and restart it": ['reactor.add', 'reactor.delete'],
  'no master leads, and each reaction runs once': ['reactor.is_leader', 'reactor.set_leader'],
  'Brine loads no modules of that kind': syncOf(
    'cache clouds eauth_tokens executors fileserver output proxymodules queues roster thorium wheel',
  ),
  'use jobs.cancel to stop a job': [
    'state.pause',
    'state.resume',
    'state.soft_kill',
    'state.set_pause',
    'state.rm_pause',
  ],
  'put the states in an SLS file, and use state.orchestrate': [
    'state.orchestrate_single',
    'state.orchestrate_high',
    'state.single',
    'state.high',
  ],
  "it is for Salt's own tests": ['error.error', 'test.raw_arg', 'test.stdout_print', 'test.stream'],
  'use config.get': ['test.get_opts'],
}

export function refuseUnsupportedRunner(name: string): void {
  const [reason] = Object.entries(UNSUPPORTED).find(([, names]) => names.includes(name)) ?? []
  if (reason !== undefined) throw new BrineError('unsupported', `the runner ${name} is not supported: ${reason}`)
}

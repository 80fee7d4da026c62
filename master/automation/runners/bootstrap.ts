import { count, positive } from '../../../shared/config/common-options.ts'
import { defaulted, optional, rest } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText, readAs, refine, text } from '../../../shared/data/params/types.ts'
import { names } from '../../../states/commands/params.ts'
import { sshPath, userName } from '../bootstrap/roster.ts'
import { defineRunner } from '../runner.ts'

export const PACKAGE_PARAM = defaulted(
  refine(text, 'a salt:// URL that ends in /, .deb, .rpm or .tar.gz', (url) =>
    /^salt:\/\/(|.*(\/|\.deb|\.rpm|\.tar\.gz))$/.test(url) ? url : undefined,
  ),
  'salt://brine/',
  "The minion's package in the state tree, or a folder of them, from which each host gets the one for its system.",
)

export const bootstrap = defineRunner({
  name: 'manage.bootstrap',
  summary:
    'Install and enrol minions over SSH, several at a time. A host that is already this minion is left as it is, so it is safe to run again.',
  params: {
    destinations: rest('Each as `[USER@]HOST[:PORT]`, where HOST becomes the id. With `roster`, its ids or wildcards.'),
    hosts: optional(names, 'More of those, between commas.'),
    roster: optional(nonEmptyText, "The path of a roster file in Salt's format. All its hosts, unless some are named."),
    package: PACKAGE_PARAM,
    address: optional(nonEmptyText, 'Where the minions find the master; for a cluster, the masters between commas.'),
    ssh_user: optional(userName, "Whom to log in as, where a host names nobody; otherwise it is ssh's choice."),
    ssh_priv_key: optional(sshPath, 'The private key, where a host names none.'),
    known_hosts: optional(sshPath, 'The file of host keys, in place of `~/.ssh/known_hosts`.'),
    accept_new_host_keys: defaulted(
      flag,
      false,
      'Trust and record the key of a host that has none on file. A key that has changed is still refused.',
    ),
    batch: defaulted(count, 10, 'Work on this many hosts at a time.'),
    timeout: defaulted(positive, 120, 'Seconds to wait for each step on a host, other than installing the package.'),
  },
  unsupported: ['version', 'script', 'script_args', 'ssh_password', 'tmp_dir', 'http_backend'],
  async run(args, context) {
    const { bootstrapHosts } = await import('../bootstrap/bootstrap.ts')
    const hosts = [...args.destinations.flatMap((given) => readAs(names, given, 'a host')), ...(args.hosts ?? [])]
    const result = await bootstrapHosts({ ...args, hosts }, context)
    if (result.failed.size > 0) context.fail()
    return result
  },
})

// The hosts to be reached over SSH: from the command line, or from a roster file in Salt's format.
import { isIPv6 } from 'node:net'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { port, positive } from '../../../shared/config/common-options.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { checkedId, matches } from '../../core/keys/ids.ts'

const matching = (label: string, pattern: RegExp) =>
  refine(text, label, (value) => (pattern.test(value) ? value : undefined))

// ssh puts the host and the user into the commands of its own configuration, such as ProxyCommand, without quoting.
const hostName = refine(text, 'a host name or address', (value) =>
  /^\w[\w.-]*$/.test(value) || isIPv6(value) ? value : undefined,
)
export const userName = matching('the name of a user', /^\w[\w.@-]*$/)
/** ssh would expand or unquote the characters that this refuses. */
export const sshPath = matching('a path with none of % $ " \\', /^[^\p{C}%$"\\]+$/u)

const ENTRY = {
  host: required(hostName, 'Its name or address.'),
  user: optional(userName, 'Whom to log in as.'),
  port: optional(port, "sshd's port."),
  priv: optional(sshPath, 'A private key, or `agent-forwarding` for those of the agent.'),
  identities_only: optional(flag, 'Offer only that key.'),
  sudo: optional(flag, 'Whether a user other than root may use sudo; True unless given.'),
  sudo_user: optional(oneOf('root'), 'Only root can install a minion.'),
  timeout: optional(positive, 'Seconds to wait for the connection.'),
  ssh_options: optional(oneOrMore(matching('an option of ssh', /^[a-z]\w+[ =]\P{C}+$/iu)), 'Each is given with -o.'),
}

const UNSUPPORTED = ['passwd', 'priv_passwd', 'remote_port_forwards', 'ssh_pre_flight', 'ssh_pre_flight_args', 'winrm']
/** These say how salt-ssh runs its own copy of Salt on the host. */
const IGNORED = ['tty', 'thin_dir', 'set_path', 'cmd_umask', 'minion_opts', 'grains', 'mine', 'mine_functions']

export type SshHost = Args<typeof ENTRY>

/** Keyed by minion id. They are not checked yet, so that one host's mistake can be that host's result. */
export type Entries = ReadonlyMap<string, Value>

/** An entry may be just the host's name. */
export function readEntry(entry: Value): SshHost {
  const settings = entry instanceof Dict ? entry.copy() : Dict.of({ host: entry })
  for (const name of IGNORED) settings.delete(name)
  return bind({ name: 'its entry', params: ENTRY, unsupported: UNSUPPORTED }, [], settings)
}

/** Each is `[USER@]HOST[:PORT]`, with an IPv6 address in brackets if a port follows. HOST becomes the id. */
export function entriesOf(destinations: readonly string[]): Entries {
  const entries = new Map<string, Value>()
  for (const destination of new Set(destinations)) {
    const at = destination.lastIndexOf('@')
    const address = destination.slice(at + 1)
    const [, host = address, port] = /^\[(.*)\](?::(.*))?$/s.exec(address) ?? /^([^:]*):([^:]*)$/.exec(address) ?? []
    if (entries.has(host))
      throw new BrineError('invalid', `two hosts would have the id ${JSON.stringify(host)}. Name them in a roster`)
    entries.set(checkedId(host), Dict.of({ host, port, user: at < 0 ? undefined : destination.slice(0, at) }))
  }
  return entries
}

/** The entries of a rendered roster whose ids match one of the patterns, or all if there is none. */
export function entriesIn(roster: Value, patterns: readonly string[], file: string): Entries {
  if (!(roster instanceof Dict) || roster.size === 0)
    throw new BrineError('invalid', `${file} must have a minion's id for each host, with its settings under it`)
  const entries = Array.from(roster, ([id, entry]) => [checkedId(str(id)), entry] as const)
  const unmatched = patterns.find((pattern) => !entries.some(([id]) => matches(id, pattern)))
  if (unmatched !== undefined) throw new BrineError('not_found', `no id in ${file} matches '${unmatched}'`)
  return new Map(entries.filter(([id]) => patterns.length === 0 || patterns.some((pattern) => matches(id, pattern))))
}

import { join as shellLine } from 'shlex'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import type { SshHost } from './roster.ts'

/** What holds for every host of a run. */
export interface SshSettings {
  readonly ssh_user: string | undefined
  readonly ssh_priv_key: string | undefined
  readonly known_hosts: string | undefined
  readonly accept_new_host_keys: boolean
}

export interface RemoteScript {
  /** For messages, such as "installing the package". */
  readonly doing: string
  /** For `sh -e`. Any user of either machine can see it and its arguments, so a secret belongs in `stdin`. */
  readonly script: string
  readonly args?: readonly string[]
  readonly stdin?: string | Uint8Array
  readonly timeoutMs: number
}

/** ssh's own failures end with this status. */
const SSH_FAILED = 255
const CONNECT_SECONDS = 30
const MAX_OUTPUT_BYTES = 2 ** 20
const LINES_SHOWN = 10

const WITH_SUDO = '[ "$(id -u)" = 0 ] || set -- sudo -n "$@"; exec "$@"'
const WITHOUT_SUDO = '[ "$(id -u)" = 0 ] || { echo "the user is not root, and sudo is False" >&2; exit 1; }; exec "$@"'

/** Many configurations throw host keys away. Every key would then be new, even one that has changed. */
export async function requireKeysKept(host: SshHost, settings: SshSettings): Promise<void> {
  if (!settings.accept_new_host_keys) return
  const { stdout } = await runProgram(['ssh', '-G', ...flagsFor(host, settings), '--', host.host], {
    timeoutMs: CONNECT_SECONDS * 1000,
  })
  const file = /^userknownhostsfile (\/dev\/null|none)( |$)/m.exec(stdout.toString())?.[1]
  if (file !== undefined)
    throw new BrineError(
      'denied',
      `UserKnownHostsFile is ${file}, so any key would pass. Name a file with known_hosts=`,
    )
}

/** Runs a script on the host as root, and gives its standard output. */
export async function runAsRoot(host: SshHost, settings: SshSettings, remote: RemoteScript): Promise<string> {
  const { doing, script, args = [], stdin, timeoutMs } = remote
  const becomeRoot = host.sudo === false ? WITHOUT_SUDO : WITH_SUDO
  const command = shellLine(['sh', '-c', becomeRoot, 'sh', 'sh', '-ec', script, 'sh', ...args])
  const { status, stdout, stderr, timedOut } = await runProgram(
    ['ssh', ...flagsFor(host, settings), '--', host.host, command],
    { stdin, timeoutMs, maxOutputBytes: MAX_OUTPUT_BYTES },
  )
  if (timedOut) throw new BrineError('failed', `${doing} did not end within ${timeoutMs / 1000} s`)
  if (status === 0) return stdout.toString()
  const lines = nonBlankLines((stderr.length > 0 ? stderr : stdout).toString())
  const said = lines.slice(-LINES_SHOWN).join('\n') || `status ${status}`
  if (status !== SSH_FAILED) throw new BrineError('failed', `${doing} failed: ${said}`)
  const advice = /No \S+ host key is known/.test(said)
    ? '\nAdd its key to known_hosts, or trust the one that it offers with accept_new_host_keys=True.'
    : ''
  throw new BrineError('failed', `ssh failed: ${said}${advice}`)
}

/** ssh keeps the first value that it gets for an option, so neither a roster nor ~/.ssh/config can change these. */
function flagsFor(host: SshHost, settings: SshSettings): string[] {
  const key = host.priv ?? settings.ssh_priv_key
  const quoted = (path: string | undefined) => path && `"${path}"`
  const fixed = Object.entries({
    StrictHostKeyChecking: settings.accept_new_host_keys ? 'accept-new' : 'yes',
    UserKnownHostsFile: quoted(settings.known_hosts),
    // A port of this machine may be a tunnel to any other.
    NoHostAuthenticationForLocalhost: 'no',
    // A connection that is already open may have been made without the check.
    ControlPath: 'none',
    BatchMode: 'yes',
    ForwardAgent: 'no',
    ClearAllForwardings: 'yes',
    // A terminal would echo the token, and garble the package.
    RequestTTY: 'no',
    RemoteCommand: 'none',
    // Leaves out the host's banner.
    LogLevel: 'ERROR',
    ConnectTimeout: Math.ceil(host.timeout ?? CONNECT_SECONDS),
    ServerAliveInterval: CONNECT_SECONDS,
    User: host.user ?? settings.ssh_user,
    Port: host.port,
    IdentityFile: key === 'agent-forwarding' ? undefined : quoted(key),
    IdentitiesOnly: host.identities_only ? 'yes' : undefined,
  }).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
  return [...fixed, ...(host.ssh_options ?? [])].flatMap((option) => ['-o', option])
}

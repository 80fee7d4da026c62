import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { BrineError, messageOf } from '../../base/errors/brine-error.ts'
import { oneLine } from '../../base/text/terminal.ts'
import { killTree } from '../process/process-tree.ts'
import { gitEnvironment } from './program.ts'

/** How to reach a remote. It holds credentials, so it stays in the process that fetches. */
export interface Origin {
  readonly mirror: string
  readonly label: string
  /** With no credentials. */
  readonly url: string
  readonly refspecs: readonly string[]
  readonly sslVerify: boolean
  readonly intervalMs: number
  readonly user?: string
  readonly password?: string
  readonly privkey?: string
  readonly passphrase?: string
}

export interface FetchTerms {
  /** For how long git may show no progress. */
  readonly silenceMs: number
  readonly signal?: AbortSignal
}

/** `printf` is built into the shell, so the values are in no argument list. */
const CREDENTIAL_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f`
/** It refuses any other question, such as whether to trust an unknown host. */
const ASKPASS = `#!/bin/sh
case $1 in "Enter passphrase"*) printf '%s\\n' "$BRINE_GIT_PASSPHRASE" ;; *) exit 1 ;; esac
`
const FLAGS = ['--force', '--prune', '--progress', '--no-auto-gc', '--no-recurse-submodules', '--no-write-fetch-head']
const MAX_MESSAGE_LENGTH = 4000
const CHATTER = /^(remote: (Enumerating|Counting|Compressing|Total)|(Receiving|Unpacking|Resolving) |From | [ +*t-] )/

/** Runs `git fetch`, and tells `onStart` its process id. Throws `limit` if the remote falls silent. */
export async function runFetch(
  repository: string,
  origin: Origin,
  { silenceMs, signal }: FetchTerms,
  onStart: (pid: number) => void,
): Promise<void> {
  const env = await environmentFor(repository, origin)
  signal?.throwIfAborted()
  // In a session of its own, ssh has no terminal to ask questions on.
  const child = spawn('git', ['fetch', ...FLAGS, '--', origin.url, ...origin.refspecs], {
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const { pid } = child
  if (pid !== undefined) onStart(pid)
  let [said, wasSilent] = ['', false]
  const kill = (): void => void (pid !== undefined && child.exitCode === null && killTree(pid))
  const watchdog = setTimeout(() => {
    wasSilent = true
    kill()
    child.stderr.destroy()
  }, silenceMs)
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    watchdog.refresh()
    said = (said + text).slice(-MAX_MESSAGE_LENGTH)
  })
  // A shared ssh connection may outlive git, and hold the pipe.
  child.once('exit', () => setTimeout(() => child.stderr.destroy(), 250).unref())
  signal?.addEventListener('abort', kill)
  try {
    const [status] = await once(child, 'close').catch((error: unknown) => {
      throw new BrineError('failed', `cannot run git: ${messageOf(error)}`)
    })
    if (status === 0) return
    if (wasSilent) throw new BrineError('limit', `it did not answer for ${silenceMs / 1000} s`)
    throw new BrineError('failed', reasonIn(said, origin) || `git fetch ended with ${child.signalCode ?? status}`)
  } finally {
    clearTimeout(watchdog)
    signal?.removeEventListener('abort', kill)
  }
}

async function environmentFor(repository: string, origin: Origin): Promise<NodeJS.ProcessEnv> {
  const { url, user, password, privkey, passphrase } = origin
  const settings: [string, string][] = origin.sslVerify ? [] : [['http.sslVerify', 'false']]
  const own: NodeJS.ProcessEnv = { SSH_ASKPASS_REQUIRE: 'never' }
  if (/^https?:/i.test(url) && (user !== undefined || password !== undefined)) {
    // The empty one drops the user's own helpers, which might store the password. A redirect to another host gets nothing.
    settings.push(['credential.helper', ''], [`credential.${new URL(url).origin}.helper`, CREDENTIAL_HELPER])
    Object.assign(own, { BRINE_GIT_USER: user ?? '', BRINE_GIT_PASSWORD: password ?? '' })
  }
  if (privkey !== undefined) {
    const ssh = process.env.GIT_SSH_COMMAND ?? 'ssh'
    own.GIT_SSH_COMMAND = `${ssh} -i "$BRINE_GIT_KEY" -o IdentitiesOnly=yes -o PreferredAuthentications=publickey`
    own.BRINE_GIT_KEY = privkey
  }
  if (privkey !== undefined && passphrase !== undefined) {
    const askpass = join(repository, 'askpass')
    await writeFile(askpass, ASKPASS, { mode: 0o700 })
    Object.assign(own, { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force', BRINE_GIT_PASSPHRASE: passphrase })
  }
  return { ...gitEnvironment(repository, settings), SSH_ASKPASS: undefined, ...own }
}

/** What git said, as one line. A server may echo what it was sent. */
function reasonIn(said: string, { user, password, passphrase }: Origin): string {
  const lines = said.split(/[\r\n]+/).filter((line) => line.trim() !== '' && !CHATTER.test(line))
  // A token is often given as the user, with no password.
  const secrets = [password || user, passphrase].filter((secret): secret is string => Boolean(secret))
  return oneLine(secrets.reduce((text, secret) => text.replaceAll(secret, '**********'), lines.slice(0, 4).join(' ')))
}

// Makes one host a minion. Each step first looks at what is there, so a run that was cut short can be repeated.
import { createHash } from 'node:crypto'
import { pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fingerprint } from '../../../shared/system/crypto/keys.ts'
import { joinArguments, tokenNameOf } from '../../core/keys/join-command.ts'
import { kindOf } from '../../core/keys/key-text.ts'
import type { KeyRecord } from '../../core/store.ts'
import {
  DESCRIBE_PLATFORM,
  INSTALL_MS,
  MINION_BIN,
  type MinionPackages,
  type Platform,
  parsePlatform,
} from '../minion-package.ts'
import type { RunnerCaller } from '../runner.ts'
import type { RemoteScript } from './ssh.ts'

const POLL_MS = 250

const INSPECT = `[ -d /run/systemd/system ] || { echo 'it does not run systemd' >&2; exit 1; }
${DESCRIBE_PLATFORM}
echo "instance: $(cat /etc/machine-id)$(cat /proc/sys/kernel/random/boot_id)"
if [ -x ${MINION_BIN}/brine-call ]; then
  finger=$(${MINION_BIN}/brine-call --local --out=newline_values_only key.finger)
  echo "finger: $finger"
fi`

/**
 * Takes the file's ending, its hash and the script that installs it. The folder is root's alone. rpm reports success even
 * if the package's own scripts fail, so the last line looks for what they make.
 */
const RECEIVE_AND_INSTALL = `folder=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$folder"' EXIT
file=$folder/brine-minion$1
cat >"$file"
echo "$2  $file" | sha256sum --check --quiet
sh -ec "$3" sh "$file"
[ -x ${MINION_BIN}/brine-minion ] || { echo 'it left no ${MINION_BIN}/brine-minion' >&2; exit 1; }`

/** What the hosts of a run share. */
export interface Enrolment {
  readonly caller: RunnerCaller
  /** As they were when the run began. */
  readonly keys: readonly KeyRecord[]
  readonly packages: MinionPackages
  /** Where the minions find the masters. */
  readonly masters: readonly string[]
  readonly timeoutMs: number
  /** The id for each system and each key seen so far, so that no two ids are given the same key. */
  readonly reached: Map<string, string>
}

type Remote = (script: RemoteScript) => Promise<string>

export async function enrol(id: string, remote: Remote, enrolment: Enrolment): Promise<'changed' | 'unchanged'> {
  const { keys, reached, timeoutMs } = enrolment
  const found = await remote({ doing: 'inspecting the host', script: INSPECT, timeoutMs })
  const finger = /^finger: (\S+)$/m.exec(found)?.[1]
  const hasId = isAccepted(id, finger, keys)
  const first = remember(reached, /^instance: (.+)$/m.exec(found)?.[1] ?? id, () => id)
  if (first !== id) throw new BrineError('invalid', `it is the same host as ${first}`)
  const owner = finger === undefined || hasId ? id : remember(reached, finger, () => id)
  if (owner !== id)
    throw new BrineError('denied', `it has the same key as ${owner}. On a cloned host, delete /etc/brine/pki/minion`)
  if (hasId && (await answers(id, enrolment))) return 'unchanged'
  if (finger === undefined) await install(parsePlatform(found), remote, enrolment)
  await join(id, remote, enrolment)

  const deadline = performance.now() + timeoutMs
  while (!(await answers(id, enrolment))) {
    if (performance.now() > deadline)
      throw new BrineError('failed', 'it has joined, but does not answer. On the host, see journalctl -u brine-minion')
    await pause(POLL_MS)
  }
  return 'changed'
}

/** Whether the host with this key has the id already. Throws if it cannot be given it. */
function isAccepted(id: string, finger: string | undefined, keys: readonly KeyRecord[]): boolean {
  const isHosts = (key: KeyRecord): boolean => kindOf(key) === 'brine' && fingerprint(key.publicKey) === finger
  const holder = keys.find((key) => key.id === id && key.state !== 'denied')
  if (holder !== undefined && kindOf(holder) === 'salt')
    throw new BrineError('denied', 'a Salt minion has this id. Use migrate.minions, or delete its key')
  if (holder?.state === 'rejected') throw new BrineError('denied', 'the key of this id has been rejected')
  if (holder !== undefined && !isHosts(holder))
    throw new BrineError('denied', 'this id has another key. If the host was rebuilt, delete that with brine-key -d')
  if (holder?.state === 'accepted') return true
  const other = finger && keys.find((key) => key.state === 'accepted' && isHosts(key))
  if (other) throw new BrineError('denied', `the host is already the minion ${other.id}`)
  return false
}

async function install(platform: Platform, remote: Remote, { packages }: Enrolment): Promise<void> {
  const chosen = await packages.choose(platform)
  const contents = await packages.read(chosen)
  await remote({
    doing: `installing salt://${chosen.path}`,
    script: RECEIVE_AND_INSTALL,
    args: [chosen.ending, createHash('sha256').update(contents).digest('hex'), chosen.install],
    stdin: contents,
    timeoutMs: INSTALL_MS,
  })
}

/** The token is good for this id alone, once, and does not outlast the attempt. */
async function join(id: string, remote: Remote, { caller, masters, timeoutMs }: Enrolment): Promise<void> {
  const { master, config } = caller
  const expiresAt = Math.ceil(Date.now() + timeoutMs)
  const { token, masterKey } = await master.ask('addJoinToken', { ids: id, uses: 1, expiresAt })
  try {
    await remote({
      doing: 'joining the master',
      script: `exec ${MINION_BIN}/brine-minion "$@"`,
      args: joinArguments(masters, fingerprint(masterKey), config.options, id),
      stdin: token,
      timeoutMs,
    })
  } finally {
    await master.ask('revokeJoinToken', { name: tokenNameOf(token) })
  }
}

async function answers(id: string, { caller: { master, config } }: Enrolment): Promise<boolean> {
  const timeoutMs = config.options.timeout * 1000
  return (await master.ask('presence', { target: id, targetType: 'list', timeoutMs })).up.includes(id)
}

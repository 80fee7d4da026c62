import { readdirSync, readFileSync } from 'node:fs'
import { pause } from '../async/bell.ts'
import { isSystemError } from '../errors/brine-error.ts'

interface Process {
  readonly pid: number
  readonly parent: number
  readonly session: number
}

/** How long programs have to clean up after SIGTERM. */
const GRACE_MS = 5000
const POLL_MS = 50

/**
 * Ends a process and all that it started: SIGTERM, then SIGKILL for what stays. Sessions are followed as well as
 * parents, which finds the children of a shell that has exited. A daemon that has left both behind is not touched.
 */
export async function endProcessTree(root: number, first: NodeJS.Signals = 'SIGTERM'): Promise<void> {
  const known = new Set([root])
  const deadline = performance.now() + GRACE_MS
  for (const pid of livingMembers(known)) send(pid, first)
  for (
    let left = livingMembers(known);
    left.length > 0 && performance.now() < 2 * GRACE_MS + deadline;
    left = livingMembers(known)
  ) {
    if (performance.now() > deadline) for (const pid of left) send(pid, 'SIGKILL')
    await pause(POLL_MS)
  }
}

/** Adds to `known` every process that descends from one in it, or is in a session that one of them leads. */
function livingMembers(known: Set<number>): number[] {
  const processes = readdirSync('/proc').flatMap((name) =>
    /^\d+$/.test(name) ? (readProcess(Number(name)) ?? []) : [],
  )
  for (let size = 0; size !== known.size; ) {
    size = known.size
    for (const { pid, parent, session } of processes) if (known.has(parent) || known.has(session)) known.add(pid)
  }
  return processes.map(({ pid }) => pid).filter((pid) => known.has(pid) && pid !== process.pid)
}

function readProcess(pid: number): Process | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    const [state, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return state === 'Z' ? undefined : { pid, parent: Number(parent), session: Number(session) }
  } catch (error) {
    if (isSystemError(error, 'ENOENT', 'ESRCH', 'EACCES')) return undefined
    throw error
  }
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal)
  } catch (error) {
    if (!isSystemError(error, 'ESRCH', 'EPERM')) throw error
  }
}

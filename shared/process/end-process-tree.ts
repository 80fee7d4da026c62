import { pause } from '../async/bell.ts'
import { isSystemError } from '../errors/brine-error.ts'
import { processIds, readProcessStat } from './process-stat.ts'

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
  const processes = processIds()
    .flatMap((pid) => readProcessStat(pid) ?? [])
    .filter(({ state }) => state !== 'Z')
  for (let size = 0; size !== known.size; ) {
    size = known.size
    for (const { pid, parent, session } of processes) if (known.has(parent) || known.has(session)) known.add(pid)
  }
  return processes.map(({ pid }) => pid).filter((pid) => known.has(pid) && pid !== process.pid)
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal)
  } catch (error) {
    if (!isSystemError(error, 'ESRCH', 'EPERM')) throw error
  }
}

import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { basename } from 'node:path'
import { pause } from '../../base/async/wait.ts'
import { unlessSystemError } from '../../base/errors/brine-error.ts'
import { type ProcessStat, processIds, readProcessStat } from './process-stat.ts'

/** How long programs have to clean up after SIGTERM, and then to die of SIGKILL. */
const GRACE_MS = 5000
const POLL_MS = 50

export function currentThreadId(): string | undefined {
  return unlessGone(() => basename(readlinkSync('/proc/thread-self')))
}

/** Unlike what a thread reports itself, this includes a program that it is blocked on. */
export function childrenOfThread(threadId: string, pid = process.pid): number[] {
  const listed = unlessGone(() => readFileSync(`/proc/${pid}/task/${threadId}/children`, 'utf8'))
  return listed?.match(/\d+/g)?.map(Number) ?? []
}

/** Kills a process at once, with its descendants, and its group if it leads one. False if it could not be killed. */
export function killTree(pid: number): boolean {
  // Once stopped it can neither start another child nor exit and orphan the ones that it has.
  signalIfPermitted(pid, 'SIGSTOP')
  for (const threadId of unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [])
    for (const child of childrenOfThread(threadId, pid)) killTree(child)
  const killedGroup = signalIfPermitted(-pid, 'SIGKILL')
  const killedProcess = signalIfPermitted(pid, 'SIGKILL')
  return killedGroup || killedProcess
}

/** Gives a function that lists who is alive in the trees of these roots. A process stays in when its parent exits. */
export function followTrees(rootsAmong: (processes: readonly ProcessStat[]) => number[]): () => number[] {
  const known = new Set<number>()
  return () => {
    const processes = processIds()
      .flatMap((pid) => readProcessStat(pid) ?? [])
      .filter(({ pid, ended }) => !ended && pid !== process.pid)
    for (const pid of rootsAmong(processes)) known.add(pid)
    // Sessions are followed as well as parents, which finds the children of a shell that has exited.
    for (let size = 0; size !== known.size; ) {
      size = known.size
      for (const { pid, parent, session } of processes) if (known.has(parent) || known.has(session)) known.add(pid)
    }
    return processes.map(({ pid }) => pid).filter((pid) => known.has(pid))
  }
}

/** Sends `first`, and SIGKILL to what outlasts the time to clean up. Gives the pids of those that will not end. */
export async function signalUntilGone(living: () => number[], first: NodeJS.Signals): Promise<number[]> {
  const deadline = performance.now() + GRACE_MS
  let left = living()
  for (const pid of left) signalIfPermitted(pid, first)
  while (left.length > 0 && performance.now() < deadline + GRACE_MS) {
    await pause(POLL_MS)
    left = living()
    if (first === 'SIGKILL' || performance.now() > deadline) for (const pid of left) signalIfPermitted(pid, 'SIGKILL')
  }
  return left
}

function signalIfPermitted(pid: number, signal: NodeJS.Signals): boolean {
  return unlessGone(() => process.kill(pid, signal)) ?? false
}

/** A process may end at any moment, or have become another user's through sudo. */
function unlessGone<T>(action: () => T): T | undefined {
  return unlessSystemError(action, 'ENOENT', 'ESRCH', 'EPERM', 'EACCES')
}

/** False if there is no such process. A negative `pid` stands for the group that it leads. */
export function sendSignal(pid: number, signal: NodeJS.Signals | number): boolean {
  return unlessSystemError(() => process.kill(pid, signal), 'ESRCH') ?? false
}

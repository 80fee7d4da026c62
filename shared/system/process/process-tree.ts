import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { basename } from 'node:path'
import { isSystemError } from '../../base/errors/brine-error.ts'

export function currentThreadId(): string | undefined {
  return unlessGone(() => basename(readlinkSync('/proc/thread-self')))
}

/** Unlike what a thread reports itself, this includes a program that it is blocked on. */
export function childrenOfThread(threadId: string, pid = process.pid): number[] {
  const listed = unlessGone(() => readFileSync(`/proc/${pid}/task/${threadId}/children`, 'utf8'))
  return listed?.match(/\d+/g)?.map(Number) ?? []
}

/** Kills a process with its descendants, and its group if it leads one. */
export function killTree(pid: number): void {
  // Once stopped it can neither start another child nor exit and orphan the ones that it has.
  unlessGone(() => process.kill(pid, 'SIGSTOP'))
  for (const threadId of unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [])
    for (const child of childrenOfThread(threadId, pid)) killTree(child)
  unlessGone(() => process.kill(-pid, 'SIGKILL'))
  unlessGone(() => process.kill(pid, 'SIGKILL'))
}

/** A process may end at any moment, or have become another user's through sudo. */
function unlessGone<T>(action: () => T): T | undefined {
  try {
    return action()
  } catch (error) {
    if (isSystemError(error, 'ENOENT', 'ESRCH', 'EPERM', 'EACCES')) return undefined
    throw error
  }
}

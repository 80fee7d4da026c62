import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Agent } from '../../modules/api/agent.ts'
import { unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { type FileLock, tryLock, waitForLock } from '../../shared/system/files/lock.ts'
import { endOrphans } from '../../shared/system/process/end-job.ts'
import { RunRefused } from '../compile/problems.ts'

/** What the holder writes in the lock file. The first word is the version of this form. */
const NOTE = /^v1 (\S+) (\d+) (\S+) (\S+)\n/

/** A holder writes its note just after it takes the lock. */
const NOTE_TRIES = 20
const NOTE_WAIT_MS = 25

/** The jobs of this process that hold the lock. A state call made from within one of them needs no lock of its own. */
const holders = new WeakSet<Agent>()

/** Runs `work` while no other state run on this host does. `fun` is for telling others who holds the lock. */
export async function withStateLock<T>(agent: Agent, fun: string, wait: boolean, work: () => Promise<T>): Promise<T> {
  if (holders.has(agent)) return work()
  const path = pathOf(agent.dataDirectory)
  const taken = wait ? await waitForLock(path) : await takeOrNameHolder(path)
  if (typeof taken === 'string') throw new RunRefused([taken])
  holders.add(agent)
  try {
    await taken.file.truncate()
    // The note is a courtesy, and a full disk must not stop the run that would clear it.
    await taken.file.write(`v1 ${fun} ${process.pid} ${new Date().toISOString()} ${agent.jid}\n`).catch(() => {})
    await waitForOrphans(agent.dataDirectory, wait)
    return await work()
  } finally {
    holders.delete(agent)
    await release(taken)
  }
}

/** Describes the state run of another job, if there is one. */
export async function otherStateRun(agent: Agent): Promise<string | undefined> {
  return holders.has(agent) ? undefined : stateRunOnHost(agent.dataDirectory)
}

/** Describes the state run that holds the lock, if one does. */
export async function stateRunOnHost(dataDirectory: string): Promise<string | undefined> {
  const path = pathOf(dataDirectory)
  if ((await readNote(path)) === undefined) return undefined
  // A holder that was killed left its note behind.
  const taken = await takeOrNameHolder(path)
  if (typeof taken === 'string') return taken
  await release(taken)
  return undefined
}

/** The lock ends with its holder, but the command that a killed run was waiting for does not. */
async function waitForOrphans(dataDirectory: string, wait: boolean): Promise<void> {
  for (;;) {
    const pids = await endOrphans(dataDirectory)
    if (pids.length === 0) return
    if (!wait) throw new RunRefused([`A job that was killed left programs that will not end: PID ${pids.join(', ')}`])
  }
}

async function takeOrNameHolder(path: string): Promise<FileLock | string> {
  for (let tries = 0; tries < NOTE_TRIES; tries++) {
    const taken = (await tryLock(path)) ?? (await readNote(path))
    if (taken !== undefined) return taken
    await sleep(NOTE_WAIT_MS)
  }
  return `Another state run holds the lock ${path}`
}

async function readNote(path: string): Promise<string | undefined> {
  const [note, fun, pid, started, jid] = NOTE.exec((await unlessMissing(readFile(path, 'utf8'))) ?? '') ?? []
  return note && `The function "${fun}" is running as PID ${pid} and was started at ${started} with jid ${jid}`
}

function release(lock: FileLock): Promise<void> {
  return lock.file.truncate().finally(() => lock.release())
}

function pathOf(dataDirectory: string): string {
  return join(dataDirectory, 'state.lock')
}

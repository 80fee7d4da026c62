import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Agent } from '../../modules/api/agent.ts'
import { unlessMissing } from '../../shared/errors/brine-error.ts'
import { type FileLock, tryLock, waitForLock } from '../../shared/files/lock.ts'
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
  const taken = wait ? await waitForLock(pathOf(agent)) : await takeOrNameHolder(agent)
  if (typeof taken === 'string') throw new RunRefused([taken])
  holders.add(agent)
  try {
    await taken.file.truncate()
    // The note is a courtesy, and a full disk must not stop the run that would clear it.
    await taken.file.write(`v1 ${fun} ${process.pid} ${new Date().toISOString()} ${agent.jid}\n`).catch(() => {})
    return await work()
  } finally {
    holders.delete(agent)
    await release(taken)
  }
}

/** Describes the state run of another job, if there is one. */
export async function otherStateRun(agent: Agent): Promise<string | undefined> {
  if (holders.has(agent) || (await readNote(agent)) === undefined) return undefined
  // A holder that was killed left its note behind.
  const taken = await takeOrNameHolder(agent)
  if (typeof taken === 'string') return taken
  await release(taken)
  return undefined
}

async function takeOrNameHolder(agent: Agent): Promise<FileLock | string> {
  for (let tries = 0; tries < NOTE_TRIES; tries++) {
    const taken = (await tryLock(pathOf(agent))) ?? (await readNote(agent))
    if (taken !== undefined) return taken
    await sleep(NOTE_WAIT_MS)
  }
  return `Another state run holds the lock ${pathOf(agent)}`
}

async function readNote(agent: Agent): Promise<string | undefined> {
  const [note, fun, pid, started, jid] = NOTE.exec((await unlessMissing(readFile(pathOf(agent), 'utf8'))) ?? '') ?? []
  return note && `The function "${fun}" is running as PID ${pid} and was started at ${started} with jid ${jid}`
}

function release(lock: FileLock): Promise<void> {
  return lock.file.truncate().finally(() => lock.release())
}

function pathOf({ dataDirectory }: Agent): string {
  return join(dataDirectory, 'state.lock')
}

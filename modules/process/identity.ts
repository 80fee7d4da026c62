import { randomUUID } from 'node:crypto'
import { statSync } from 'node:fs'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { lookUpAccount } from '../../shared/system/accounts.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { which } from './which.ts'

/** Who a program runs as. */
export interface Identity {
  readonly user: string
  readonly uid: number
  readonly gid: number
  readonly home: string
}

const LOGIN_TIMEOUT_MS = 60_000

/** Undefined when neither is given. A user or group may be a name or a number. */
export async function findIdentity(user: string | undefined, group?: string): Promise<Identity | undefined> {
  if (!user && !group) return undefined
  const account = await lookUpAccount('passwd', user || String(process.geteuid?.()))
  if (account === undefined) throw new BrineError('not_found', `User '${user}' is not available`)
  const gid = group ? (await lookUpAccount('group', group))?.id : account.gid
  if (gid === undefined) throw new BrineError('not_found', `Group '${group}' is not available`)
  const identity = { user: account.name, uid: account.id, gid, home: account.home }
  if (!isRoot() && !isCurrent(identity))
    throw new BrineError('denied', `only root can run a program as another user or group ('${user || group}')`)
  return identity
}

function isRoot(): boolean {
  return process.geteuid?.() === 0
}

export function isCurrent({ uid, gid }: Identity): boolean {
  return uid === process.geteuid?.() && gid === process.getegid?.()
}

export function identityVariables({ user, home }: Identity): Record<string, string> {
  return { HOME: home, USER: user, LOGNAME: user }
}

/** Many system accounts name a home that does not exist. */
export function homeOrRoot(home: string): string {
  return statSync(home, { throwIfNoEntry: false })?.isDirectory() ? home : '/'
}

/** The variables that the user has after logging in. Empty without root, or if the user cannot log in. */
export async function loginVariables({ user }: Identity, shell: string): Promise<Record<string, string>> {
  const su = which('su')
  if (su === undefined || !isRoot()) return {}
  // The marker parts the variables from whatever the profile prints.
  const marker = randomUUID()
  const script = `printf ${marker}; /usr/bin/env -0; printf ${marker}`
  const { stdout, timedOut } = await runProgram([su, '-s', shell, '-c', script, '-', user], {
    timeoutMs: LOGIN_TIMEOUT_MS,
  })
  if (timedOut)
    throw new BrineError('limit', `the login profile of '${user}' did not finish in ${LOGIN_TIMEOUT_MS / 1000} s`)
  const entries = stdout.toString().split(marker)[1]?.split('\0') ?? []
  return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)).filter((pair) => pair.length === 2))
}

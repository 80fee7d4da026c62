import { userInfo } from 'node:os'
import { BrineError } from '../errors/brine-error.ts'
import { type Role, readConfigFiles, subjectOf } from './config-files.ts'

/** Undefined for a uid with no account, as in some containers. */
export function currentUser(): string | undefined {
  try {
    return userInfo().username
  } catch {
    return undefined
  }
}

/**
 * Salt drops privileges to `user`. Running on with more than were asked for would be worse than stopping.
 * `remedy` says how to start this program as that user.
 */
export function checkRunningAs(user: string | undefined, directory: string, role: Role, remedy: string): void {
  const actual = currentUser()
  if (user === undefined || user === actual) return
  const self = actual ?? `uid ${process.getuid?.()}`
  const lines = [
    `${subjectOf(readConfigFiles(directory, role), 'user')} is '${user}', but this process runs as ${self}, and Brine does not switch users.`,
    `To run as ${self}, remove the option.`,
    `To run as ${user}, let that user read ${directory}, and ${remedy}`,
  ]
  throw new BrineError('unsupported', lines.join('\n'))
}

import { currentUser } from '../base/current-user.ts'
import { BrineError } from '../base/errors/brine-error.ts'
import { type Role, readReadableFiles, subjectOf } from './config-files.ts'

/**
 * Salt drops privileges to `user`. Running on with more than were asked for would be worse than stopping.
 * `remedy` says how to start this program as that user.
 */
export function checkRunningAs(user: string | undefined, directory: string, role: Role, remedy: string): void {
  const self = currentUser()
  if (user === undefined || user === self) return
  const lines = [
    `${subjectOf(readReadableFiles(directory, role), 'user')} is '${user}', but this process runs as ${self}, and Brine does not switch users.`,
    `To run as ${self}, remove the option.`,
    `To run as ${user}, let that user read ${directory}, and ${remedy}`,
  ]
  throw new BrineError('unsupported', lines.join('\n'))
}

import { userInfo } from 'node:os'

/** The name of the user whom this process runs as, or the uid where it has no account, as in some containers. */
export function currentUser(): string {
  try {
    return userInfo().username
  } catch {
    return String(process.geteuid?.())
  }
}

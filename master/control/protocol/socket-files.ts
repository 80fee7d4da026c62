import { join } from 'node:path'
import type { MasterPaths } from '../../core/config.ts'

/** What one operator connects with: a socket that only they can connect to, and a token that only they can read. */
export interface SocketFiles {
  readonly socket: string
  readonly token: string
}

/** The master's own, or those of a user of `publisher_acl`. */
export function socketFiles({ operatorSocket, operatorToken, userSockets }: MasterPaths, uid?: number): SocketFiles {
  if (uid === undefined) return { socket: operatorSocket, token: operatorToken }
  return { socket: join(userSockets, `${uid}.socket`), token: join(userSockets, `${uid}.token`) }
}

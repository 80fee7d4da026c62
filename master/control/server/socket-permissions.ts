import { chmod, chown, rm, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { makePrivateDirectory } from '../../../shared/system/files/private-files.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { UnixAccount } from '../access/unix-accounts.ts'
import type { SocketFiles } from '../protocol/socket-files.ts'

/** Removes what an earlier master left; the lock on the store shows that none is running. */
export async function clearSockets({ operatorSocket, userSockets }: MasterPaths): Promise<void> {
  await makePrivateDirectory(dirname(operatorSocket))
  await chmod(dirname(operatorSocket), 0o700)
  await rm(operatorSocket, { force: true })
  await rm(userSockets, { force: true, recursive: true })
}

export async function chownSocketFiles({ socket, token }: SocketFiles, { name, uid }: UnixAccount): Promise<void> {
  try {
    for (const path of [socket, token]) {
      await chmod(path, 0o600)
      await chown(path, uid, -1)
    }
  } catch (error) {
    if (!isSystemError(error, 'EPERM')) throw error
    throw new BrineError(
      'denied',
      `option 'publisher_acl': to give ${name} a token, the master must run as root or have CAP_CHOWN`,
    )
  }
}

/** Lets other users reach their files, once each belongs to its user. Folders that are not Brine's are left alone. */
export async function allowAccessToSockets({ userSockets }: MasterPaths, root: string, log: Logger): Promise<void> {
  await chmod(userSockets, 0o755)
  for (let folder = dirname(userSockets); folder !== '/'; folder = dirname(folder)) {
    const { mode } = await stat(folder)
    if (mode & 0o001) continue
    const isOwn = root === '/' ? folder.split('/').includes('brine') : folder.startsWith(`${root}/`)
    if (isOwn) await chmod(folder, (mode & 0o7777) | 0o011)
    else log.warning(`users without root may be unable to enter ${folder}; run chmod o+x on it, or move sock_dir`)
  }
}

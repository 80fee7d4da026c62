import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, fchmodSync, openSync, rmSync } from 'node:fs'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { temporaryNameBeside } from '../../../shared/system/files/private-files.ts'
import { runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { onDisk } from './names.ts'

// Node has no call for extended attributes, so another program copies them. It is given descriptors, 3 to read and 4 to
// write, so that whoever owns the folder cannot swap a link in.

/** It leaves out the hashes of the old contents. A label that may not be set is the policy's decision. */
const PYTHON_COPIER = `
import errno, os
def names(file):
    try:
        return set(os.listxattr(file)) - {'security.evm', 'security.ima'}
    except OSError as error:
        if error.errno != errno.ENOTSUP: raise
        return set()
if 'system.posix_acl_access' in names(4): os.removexattr(4, 'system.posix_acl_access')
for name in sorted(names(3), reverse=True):
    try:
        os.setxattr(4, name, os.getxattr(3, name))
    except OSError:
        if name != 'security.selinux': raise
`

/** Only GNU's cp can do it, and only with /proc. */
const COPIERS = [
  ['cp', '--attributes-only', '--preserve=xattr,mode', '/proc/self/fd/3', '/proc/self/fd/4'],
  ['python3', '-I', '-S', '-c', PYTHON_COPIER],
] as const

/**
 * Gives the open file `to` the ACL and other extended attributes of the file at `path`. An ACL can be copied only
 * together with the mode, which must not be wider than the new one even for a moment. So where there is a `newMode`, it
 * is set on an empty file in between.
 */
export async function keepExtendedAttributes(path: string, to: number, newMode: number | undefined): Promise<void> {
  const opened: number[] = []
  try {
    let from = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    opened.push(from)
    if (newMode !== undefined) {
      const name = onDisk(temporaryNameBeside(path))
      const between = openSync(name, 'wx+', 0o600)
      opened.push(between)
      rmSync(name)
      if (!(await copy(from, between))) return await requireNoAcl(path)
      fchmodSync(between, newMode)
      from = between
    }
    if (!(await copy(from, to))) await requireNoAcl(path)
  } catch (error) {
    if (isSystemError(error, 'EACCES')) await requireNoAcl(path)
    else if (!isSystemError(error, 'ENOENT')) throw error
  } finally {
    for (const descriptor of opened) closeSync(descriptor)
  }
}

async function copy(from: number, to: number): Promise<boolean> {
  for (const [name, ...args] of COPIERS) {
    const program = which(name)
    if (program === undefined) continue
    const [status] = await once(spawn(program, args, { stdio: ['ignore', 'ignore', 'ignore', from, to] }), 'exit')
    if (status === 0) return true
  }
  return false
}

/** Without its ACL, a file's group would get all that the mask allowed anyone. `ls` marks such a file with a plus. */
async function requireNoAcl(path: string): Promise<void> {
  const { stdout } = await runTool(['ls', '-ldn', '--', path.replace('/proc/self/', `/proc/${process.pid}/`)])
  if (/^\S{10}\+/.test(stdout))
    throw new BrineError(
      'failed',
      `${path} was left as it is, since its ACL or extended attributes could not be copied. That takes GNU cp or python3`,
    )
}

import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { onDisk } from './names.ts'

/** Only a boot turns SELinux on or off. A permissive host counts, since its labels matter once it enforces them. */
const HAS_SELINUX = existsSync('/sys/fs/selinux/enforce')
/** What restorecon says of a file system that keeps no labels, and of a path for which the policy has none. */
const HARMLESS = /Operation not supported|no default label/i

/** Gives what was just made the label that SELinux's policy has for its path, instead of the label of its folder. */
export async function labelNew(paths: readonly string[]): Promise<void> {
  if (!HAS_SELINUX || paths.length === 0 || which('restorecon') === undefined) return
  const stdin = Buffer.concat(paths.map((path) => Buffer.from(onDisk(`${resolve(path)}\0`))))
  const { status, stderr } = await runTool(['restorecon', '-i', '-0', '-f', '-'], { stdin })
  const complaint = nonBlankLines(stderr).find((line) => !HARMLESS.test(line))
  if (status !== 0 && complaint !== undefined)
    throw new BrineError('failed', `a new file was made, but did not get its SELinux label: ${complaint}`)
}

import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { readTrustedText } from '../../../shared/system/files/trusted.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../config.ts'
import type { KeyState } from '../store.ts'

/** What becomes of a key that nobody has decided on. The files are read each time, since other programs edit them. */
export function automaticState(id: string, options: MasterOptions, log: Logger): Exclude<KeyState, 'denied'> {
  try {
    if (isListed(id, options.autoreject_file)) return 'rejected'
    return options.auto_accept || isListed(id, options.autosign_file) ? 'accepted' : 'pending'
  } catch (error) {
    log.warning(`the key of ${id} is left pending: ${messageOf(error)}`)
    return 'pending'
  }
}

function isListed(id: string, path: string | undefined): boolean {
  const lines = (path === undefined ? undefined : readTrustedText(path))?.split('\n') ?? []
  return lines.map((line) => line.trim()).some((line) => line !== '' && !line.startsWith('#') && matches(id, line))
}

/** As in Salt, a line is an id, a wildcard or a regular expression. One that is only an id must not let its dots match anything. */
function matches(id: string, line: string): boolean {
  if (fnmatch(id, line)) return true
  if (/^[\w.-]*$/.test(line)) return false
  try {
    return compileRegex(line).fullmatch(id) !== undefined
  } catch (error) {
    // A wildcard such as `*.example.com` is no regular expression.
    if (error instanceof BrineError) return false
    throw error
  }
}

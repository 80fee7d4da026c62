import { isAbsolute } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { safeUrl } from '../../../shared/system/http/client.ts'

export function isWeb(url: string): boolean {
  return /^https?:\/\//i.test(url)
}

/** For messages: without credentials. */
export function labelOf(url: string): string {
  return isWeb(url) ? safeUrl(url) : url
}

/** The path of a source that is neither in the tree nor on the web. */
export function localPathOf(url: string): string {
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(url)?.[1]
  if (scheme !== undefined && scheme !== 'file')
    throw new BrineError('unsupported', `Brine does not support ${scheme}:// sources`)
  const path = url.replace(/^file:\/\//, '')
  if (!isAbsolute(path)) throw new BrineError('invalid', `Source ${url} is neither a URL nor an absolute path`)
  return path
}

import { extname } from 'node:path'
import { BrineError } from '../../base/errors/brine-error.ts'
import type { Gap, Listing } from './file-source.ts'
import { isWithin } from './paths.ts'

/** Served even from an environment that is too large to list, so that highstates which use only others go on. */
export const TOP_FILE = 'top.sls'

export function gapError({ path, reason }: Gap, saltenv: string): BrineError {
  const place = path === '' ? `the environment '${saltenv}'` : `'${path}' in the environment '${saltenv}'`
  return new BrineError('failed', `${place} cannot be read: ${reason}`)
}

export function covers(gap: Gap, path: string): boolean {
  if (gap.isTooLarge) return path !== TOP_FILE
  return gap.path === '' || isWithin(path, gap.path)
}

/** For a path that a listing lacks: throws unless it is really missing. */
export function requireMissing(gaps: readonly Gap[], path: string, saltenv: string): void {
  const gap = gaps.find((each) => covers(each, path))
  if (gap !== undefined) throw gapError(gap, saltenv)
}

/** Throws if paths that start with `prefix` may be lacking from a listing. `matters` chooses among the gaps below it. */
export function requireListed(
  { gaps = [] }: Pick<Listing, 'gaps'>,
  prefix: string,
  saltenv: string,
  matters: (gap: Gap) => boolean = () => true,
): void {
  const gap = gaps.find((each) => covers(each, prefix) || (each.path.startsWith(prefix) && matters(each)))
  if (gap !== undefined) throw gapError(gap, saltenv)
}

/** The same for the SLS files that a wildcard over dotted names may match. */
export function requireSlsListed(listing: Pick<Listing, 'gaps'>, pattern: string, saltenv: string): void {
  const prefix = pattern.replace(/[*?[].*/s, '').replaceAll('.', '/')
  requireListed(listing, prefix, saltenv, ({ path }) => ['', '.sls'].includes(extname(path)))
}

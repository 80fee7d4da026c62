import { dirname, join } from 'node:path'
import { isSelected, patternList } from '../../../../modules/files/path-patterns.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, integer, oneOrMore, text, type ValueType } from '../../../../shared/data/params/types.ts'
import { requireListed, requireMissing } from '../../../../shared/system/files/gaps.ts'
import { isWithin } from '../../../../shared/system/files/paths.ts'
import { parseSaltUrl } from '../../../../shared/system/files/salt-url.ts'
import type { Probe } from '../../../api/state.ts'

export const EXCLUDE_PARAM = optional(
  patternList,
  'Relative paths to leave alone: globs, or regular expressions after `E@`.',
)

/** Salt takes False as the depth 0, not as no limit. */
export const depth: ValueType<number> = {
  label: integer.label,
  read: (value) => (value === false ? 0 : integer.read(value)),
}

export const TREE_PARAMS = {
  source: required(oneOrMore(text), 'A `salt://` folder. Of a list, the first that exists.'),
  include_pat: optional(patternList, 'The only relative paths to copy: globs, or regular expressions after `E@`.'),
  exclude_pat: EXCLUDE_PARAM,
  maxdepth: optional(depth, 'How many levels of subfolders to copy.'),
  include_empty: defaulted(flag, false, 'Copies empty folders too.'),
  keep_symlinks: defaulted(flag, false, 'Copies links as links.'),
}

/** What a copy of a `salt://` folder consists of, by path on this host. */
export interface SourceTree {
  /** To the URL of each. */
  readonly files: ReadonlyMap<string, string>
  /** To the target of each. */
  readonly links: ReadonlyMap<string, string>
  /** Parents first. */
  readonly directories: readonly string[]
}

export async function listSourceTree(
  probe: Pick<Probe, 'files'>,
  root: string,
  args: Args<typeof TREE_PARAMS>,
  defaultSaltenv: string,
): Promise<SourceTree> {
  const { prefix, saltenv, listing } = await findFolder(probe, args.source, defaultSaltenv)
  const { include_pat, exclude_pat, maxdepth = Number.POSITIVE_INFINITY } = args
  const isWanted = (path: string): boolean => {
    if (!path.startsWith(prefix)) return false
    const relative = path.slice(prefix.length)
    const parts = relative.split('/')
    if (parts.length - 1 > maxdepth || parts.includes('..')) return false
    return isSelected(relative, include_pat, exclude_pat)
  }
  const onHost = (path: string): string => join(root, path.slice(prefix.length))
  const links = args.keep_symlinks ? [...listing.symlinks].filter(([path]) => isWanted(path)) : []
  const isCopied = (path: string): boolean => isWanted(path) && !links.some(([link]) => isWithin(path, link))
  // A folder that could not be read may hold files that `include_pat` wants, whatever its own name is.
  requireListed(listing, prefix, saltenv, ({ path, isLink }) => {
    const relative = path.slice(prefix.length)
    const isLeftOut = relative.split('/').length - 1 > maxdepth || !isSelected(relative, undefined, exclude_pat)
    return !isLeftOut && !(isLink && args.keep_symlinks) && !links.some(([link]) => isWithin(path, link))
  })
  const files = new Map(
    listing.files.filter(isCopied).map((path) => [onHost(path), `salt://${path}?saltenv=${saltenv}`]),
  )
  const empty = args.include_empty ? listing.directories.filter(isCopied).map(onHost) : []
  return {
    files,
    links: new Map(links.map(([path, target]) => [onHost(path), target])),
    directories: [...new Set([...Array.from(files.keys(), (path) => dirname(path)), ...empty])].sort(),
  }
}

async function findFolder(probe: Pick<Probe, 'files'>, urls: readonly string[], defaultSaltenv: string) {
  for (const url of urls) {
    const parsed = parseSaltUrl(url, defaultSaltenv)
    if (parsed === undefined) throw new BrineError('invalid', `Invalid source '${url}' (must be a salt:// URI)`)
    const folder = join('/', parsed.path, '.').slice(1)
    const listing = await probe.files.list(parsed.saltenv)
    if (folder === '' || listing.directories.includes(folder))
      return { prefix: folder && `${folder}/`, saltenv: parsed.saltenv, listing }
    requireMissing(listing.gaps ?? [], folder, parsed.saltenv)
  }
  throw new BrineError('not_found', `Recurse failed: none of the specified sources were found (${urls.join(', ')})`)
}

export function pathsInTree({ files, links, directories }: SourceTree): string[] {
  return [...files.keys(), ...links.keys(), ...directories]
}

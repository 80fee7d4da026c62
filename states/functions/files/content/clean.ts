import { dirname, relative, resolve } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { matchesAny } from '../../../../modules/files/path-patterns.ts'
import { isWithin } from '../../../../shared/files/paths.ts'
import { bind } from '../../../../shared/params/bind.ts'
import type { Dict } from '../../../../shared/values/dict.ts'
import type { Probe } from '../../../api/state.ts'
import { field, requiredFileStates } from '../lowstate.ts'
import { listSourceTree, type SourceTree, TREE_PARAMS } from './source-tree.ts'

interface Strays {
  readonly all: readonly string[]
  /** Those that are not inside another. */
  readonly outermost: readonly string[]
}

/** What `clean` removes below `root`: all that is not kept, excluded, made by a required state, or above such a path. */
export async function findStrays(
  probe: Probe,
  root: string,
  args: { readonly exclude_pat: readonly string[] | undefined },
  kept: readonly string[] = [],
): Promise<Strays> {
  const present = Array.from(probe.read(hostFiles).walk(root), ({ path }) => path)
  const required = await Promise.all(requiredFileStates(probe).map((low) => pathsOf(probe, low, root)))
  const excluded = present.filter((path) => matchesAny(relative(root, path), args.exclude_pat))
  const spared = new Set<string>()
  for (const path of [...kept, ...required.flat(), ...excluded])
    for (let at = resolve(path); !spared.has(at); at = dirname(at)) spared.add(at)
  const all = new Set(present.filter((path) => !spared.has(path)))
  const outermost = [...all].filter((path) => !all.has(dirname(path)))
  for (const path of outermost) probe.read(hostFiles).requireSafeWayTo(path)
  return { all: [...all], outermost }
}

export function pathsInTree({ files, links, directories }: SourceTree): string[] {
  return [...files.keys(), ...links.keys(), ...directories]
}

async function pathsOf(probe: Probe, low: Dict, root: string): Promise<string[]> {
  const read = probe.read(hostFiles)
  const path = resolve(await read.expandHome(field(low, 'name')))
  if (!isWithin(path, resolve(root))) return []
  if (low.get('fun') !== 'recurse') return [path, ...Array.from(read.walk(path), (entry) => entry.path)]
  const args = bind({ name: 'file.recurse', params: TREE_PARAMS }, [], low, () => {})
  return [path, ...pathsInTree(await listSourceTree(probe, path, args, field(low, '__env__') || probe.origin.saltenv))]
}

// Python that is on this host already, in the folders that `module_dirs` and its kin name.

import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { oneOrMore, readAs, text } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { listSyncedModules, type SyncedKind, type SyncedModule } from './synced-modules.ts'

/** The option whose folders hold modules of one kind. Salt's loader reads those of the other kinds. */
const OPTIONS: Partial<Record<SyncedKind, string>> = {
  modules: 'module_dirs',
  states: 'states_dirs',
  grains: 'grains_dirs',
  utils: 'utils_dirs',
  runners: 'runner_dirs',
  pillar: 'pillar_dirs',
  engines: 'engines_dirs',
}

/** Those that Salt searches before the tree's own code, and those that it searches after. */
export function localFolders(kind: SyncedKind, opts: Dict): { before: string[]; after: string[] } {
  const named = (option: string): string[] =>
    readAs(oneOrMore(text), opts.get(option) ?? [], `option '${option}'`).map((folder) => resolve(folder))
  const option = OPTIONS[kind]
  if (option === undefined) return { before: [], after: [] }
  const subfolderOf = (parent: string) => [resolve(parent, kind), resolve(parent, `_${kind}`)].find(existsSync) ?? []
  return { before: named('module_dirs').flatMap(subfolderOf).reverse(), after: named(option) }
}

/** The modules that were synced to `folder`, and the host's own. Of Python files with one name, the first is taken. */
export async function listModules(folder: string, kind: SyncedKind, opts: Dict): Promise<SyncedModule[]> {
  const { before, after } = localFolders(kind, opts)
  const modules: SyncedModule[] = []
  const taken = new Set<string>()
  for (const place of [...before, kind, ...after]) {
    const found = await listSyncedModules(folder, place)
    const inPython = found.filter(({ language, names }) => language === 'python' && !taken.has(names[0]))
    modules.push(...found.filter((each) => inPython.includes(each) || (each.language !== 'python' && place === kind)))
    for (const { names } of inPython) taken.add(names[0])
  }
  return modules
}

import { readdir, readFile } from 'node:fs/promises'
import { extname, isAbsolute, join, parse, resolve } from 'node:path'
import { unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { normalizeText } from '../../../shared/base/text/lines.ts'
import type { ExtensionKind } from '../../api/agent.ts'

const QUOTED_NAME = /(['"])(\w+)\1/g
const VIRTUAL_BODY = /^def[ \t]+__virtual__\b(.*(?:\n(?:[ \t#].*)?)*)/m

/** A master also syncs `_pillar`, `_runners` and `_tops`. */
export type SyncedKind = ExtensionKind | 'pillar' | 'runners' | 'tops'

/** Brine has no loader for these, so they need Salt's Python. */
export const LOADED_BY_SALT: readonly SyncedKind[] = ['beacons', 'renderers', 'returners', 'sdb', 'serializers', 'tops']

export const SCRIPT_SUFFIXES = ['.ts', '.js', '.mts', '.mjs', '.cts', '.cjs']

type Language = 'javascript' | 'python'

export interface SyncedModule {
  /** Inside the synced folder, such as `modules/motd.py`. Absolute for one that an option such as `module_dirs` adds. */
  readonly path: string
  readonly language: Language
  /** The file's own name, then any other that it may take once it is loaded. */
  readonly names: readonly [string, ...string[]]
}

export function languageOf(path: string): Language | undefined {
  if (extname(path) === '.py') return 'python'
  return SCRIPT_SUFFIXES.includes(extname(path)) && !path.endsWith('.d.ts') ? 'javascript' : undefined
}

/** How a message names a module's file: as the tree has it, if it came from there. */
export function shownPath({ path }: Pick<SyncedModule, 'path'>): string {
  return isAbsolute(path) ? path : `_${path}`
}

/**
 * The modules of one kind, by name: its files, and its folders that have an `index` or `__init__`. No code is run. `kind`
 * may also be the whole path of a folder elsewhere.
 */
export async function listSyncedModules(folder: string, kind: string): Promise<SyncedModule[]> {
  const entries = (await unlessMissing(readdir(resolve(folder, kind), { withFileTypes: true }))) ?? []
  const modules: SyncedModule[] = []
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (/^[._]/.test(entry.name)) continue
    const name = entry.isDirectory() ? entry.name : parse(entry.name).name
    const path = join(kind, entry.name, entry.isDirectory() ? await mainFile(resolve(folder, kind, entry.name)) : '')
    const language = languageOf(path)
    if (language === undefined) continue
    const source = language === 'python' ? await unlessMissing(readFile(resolve(folder, path), 'utf8')) : undefined
    modules.push({ path, language, names: [name, ...virtualNames(source ?? ''), ...jinjaModules(source ?? '')] })
  }
  return modules
}

/** The filters and tests that a file adds to Jinja are the functions of two modules named after their decorators. */
function jinjaModules(source: string): string[] {
  return ['jinja_filter', 'jinja_test'].filter((name) =>
    new RegExp(`^[ \\t]*@(?:\\w+\\.)*${name}\\(`, 'm').test(source),
  )
}

async function mainFile(directory: string): Promise<string> {
  const present = (await unlessMissing(readdir(directory))) ?? []
  return ['__init__.py', ...SCRIPT_SUFFIXES.map((suffix) => `index${suffix}`)].find((n) => present.includes(n)) ?? ''
}

/**
 * The names that a Python file may take besides its own, read from its text so that Python need not start to learn
 * that a file has nothing to do with a call. It errs towards too many: loading the file settles the matter.
 */
export function virtualNames(source: string): string[] {
  const text = normalizeText(source)
  const returned = (VIRTUAL_BODY.exec(text)?.[1] ?? '').match(/\breturn\b[ \t]*(?:\([^)]*\))?.*/g)?.join('\n') ?? ''
  const variables = new Set(['__virtualname__', '__virtual_aliases__', ...(returned.match(/\w+/g) ?? [])])
  const assigned = [...text.matchAll(/^[ \t]*(\w+)[ \t]*(?::[^=\n]+)?=[ \t]*([([][^)\]]*|.*)/gm)]
    .filter(([, variable = '']) => variables.has(variable))
    .map(([, , value]) => value)
  return [...new Set(Array.from([returned, ...assigned].join('\n').matchAll(QUOTED_NAME), ([, , name = '']) => name))]
}

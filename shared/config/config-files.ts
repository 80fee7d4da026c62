import { dirname, resolve } from 'node:path'
import { BrineError, isSystemError } from '../errors/brine-error.ts'
import { expandWildcards } from '../files/tree.ts'
import { readTrustedText } from '../files/trusted.ts'
import { oneOrMore, readAs, text } from '../params/types.ts'
import { Dict } from '../values/dict.ts'
import { mergeInPlace } from '../values/merge.ts'
import { str } from '../values/repr.ts'
import { loadYaml } from '../yaml/load.ts'

export type Role = 'master' | 'minion'

export interface ConfigFiles {
  /** What the files say, merged, with no defaults. */
  readonly settings: Dict
  /** The last file that set each option. */
  readonly origins: ReadonlyMap<string, string>
}

/** Reads a role's main file, then its drop-in files, then its includes. None of them need exist. */
export function readConfigFiles(directory: string, role: Role): ConfigFiles {
  const settings = new Dict()
  const origins = new Map<string, string>()
  const seen = new Set<string>()

  function absorb(path: string, implicitInclude?: string): void {
    if (seen.has(path)) return
    seen.add(path)
    const file = readTrustedYaml(path)
    mergeInPlace(settings, file)
    for (const key of file.keys()) origins.set(str(key), path)
    const dropIns = implicitInclude === undefined ? [] : (file.get('default_include') ?? implicitInclude)
    const patterns = [dropIns, file.get('include') ?? []].flatMap((value) =>
      readAs(oneOrMore(text), value, `${path}: an include`),
    )
    for (const pattern of patterns)
      for (const included of expandWildcards(resolve(dirname(path), pattern))) absorb(included)
  }

  try {
    absorb(resolve(directory, role), `${role}.d/*.conf`)
  } catch (error) {
    if (!isSystemError(error, 'EACCES')) throw error
    throw new BrineError('denied', `you may not read ${error.path}. Run this as root, or name your own folder with -c`)
  }
  return { settings, origins }
}

/** A YAML mapping that decides what runs as this user; empty if the file is missing. */
export function readTrustedYaml(path: string): Dict {
  const contents = readTrustedText(path)
  const value = contents === undefined ? null : loadYaml(contents, path)
  if (value === null) return new Dict()
  if (value instanceof Dict) return value
  throw new BrineError('invalid', `${path} must hold 'name: value' lines`)
}

import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { remember } from '../base/collections/remember.ts'
import { BrineError, isSystemError } from '../base/errors/brine-error.ts'
import { oneOrMore, readAs, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { mergeInPlace } from '../data/values/merge.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import { loadYaml } from '../data/yaml/load.ts'
import { expandWildcards } from '../system/files/tree.ts'
import { readTrustedText } from '../system/files/trusted.ts'

export type Role = 'master' | 'minion'

export interface ConfigFiles {
  /** What the files say, merged, with no defaults. */
  readonly settings: Dict
  /** The files that set each option, in the order in which they were read. */
  readonly origins: ReadonlyMap<string, readonly string[]>
  /** One for each `include` that names no file. */
  readonly warnings: readonly string[]
}

/**
 * Reads a role's main file, then its drop-in files, then its includes. None of them need exist. As in Salt, each of the
 * three replaces whole options of the one before, whereas the files within one add to each other's dicts and lists.
 */
export function readConfigFiles(directory: string, role: Role): ConfigFiles {
  const origins = new Map<string, string[]>()
  const warnings: string[] = []
  const seen = new Set<string>()

  function readWithIncludes(path: string, usualDropIns?: string): Dict {
    if (seen.has(path)) return new Dict()
    seen.add(path)
    const file = readTrustedYaml(path)
    for (const key of file.keys()) remember(origins, str(key), () => []).push(path)
    const dropIns = patternsOf(usualDropIns && (file.get('default_include') ?? usualDropIns), path)
    const includes = patternsOf(file.get('include'), path)
    for (const pattern of includes.filter((each) => !expandWildcards(each).some(existsSync)))
      warnings.push(`${path}: option 'include' names ${pattern}, which matches no file`)
    return file.update(readTogether(dropIns)).update(readTogether(includes))
  }

  function readTogether(patterns: readonly string[]): Dict {
    return patterns.flatMap(expandWildcards).reduce((sum, path) => addTo(sum, readWithIncludes(path)), new Dict())
  }

  try {
    return { settings: readWithIncludes(resolve(directory, role), `${role}.d/*.conf`), origins, warnings }
  } catch (error) {
    if (!isSystemError(error, 'EACCES')) throw error
    throw new BrineError('denied', `you may not read ${error.path}. Run this as root, or name your own folder with -c`)
  }
}

/** Leads a message about an option with the files that set it. */
export function subjectOf({ origins }: ConfigFiles, name: string): string {
  return `${origins.get(name)?.join(', ')}: option '${name}'`
}

/** A YAML mapping that decides what runs as this user; empty if the file is missing. */
export function readTrustedYaml(path: string): Dict {
  const contents = readTrustedText(path)
  const value = contents === undefined ? null : loadYaml(contents, path)
  if (value === null) return new Dict()
  if (value instanceof Dict) return value
  throw new BrineError('invalid', `${path} must hold 'name: value' lines`)
}

function patternsOf(include: Value | undefined, path: string): string[] {
  return readAs(oneOrMore(text), include || [], `${path}: an include`).map((pattern) =>
    resolve(dirname(path), pattern.replace(/^~(?=\/)/, homedir)),
  )
}

/** An entry of the schedule is replaced whole, since a blend of two would run at times that neither names. */
function addTo(sum: Dict, file: Dict): Dict {
  const [earlier, later] = [sum.get('schedule'), file.get('schedule')]
  if (earlier instanceof Dict && later instanceof Dict) for (const name of later.keys()) earlier.delete(name)
  return mergeInPlace(sum, file, { mergeLists: true })
}

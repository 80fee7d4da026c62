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
import { type ConfigFault, throwFaults } from './faults.ts'

export type Role = 'master' | 'minion'

export interface ConfigFiles {
  /** What the files say, merged, with no defaults. */
  readonly settings: Dict
  /** The files that set each option, in the order in which they were read. */
  readonly origins: ReadonlyMap<string, readonly string[]>
  /** One for each `include` that names no file. */
  readonly warnings: readonly string[]
  /** One for each file that could not be read, and that therefore adds nothing. */
  readonly faults: readonly ConfigFault[]
}

/** Gives a file's text, or undefined if it is missing. */
export type ReadText = (path: string) => string | undefined

/** Like `readReadableFiles`, but throws for all the files that cannot be read. */
export function readConfigFiles(directory: string, role: Role): ConfigFiles {
  const files = readReadableFiles(directory, role)
  throwFaults(files.faults)
  return files
}

/**
 * Reads a role's main file, then its drop-in files, then its includes. None of them need exist. As in Salt, each of the
 * three replaces whole options of the one before, whereas the files within one add to each other's dicts and lists.
 */
export function readReadableFiles(directory: string, role: Role, read: ReadText = readTrustedText): ConfigFiles {
  const origins = new Map<string, string[]>()
  const warnings: string[] = []
  const faults: ConfigFault[] = []
  const seen = new Set<string>()

  function unlessFaulty<T>(file: string, work: () => T): T | undefined {
    try {
      return work()
    } catch (error) {
      if (error instanceof BrineError) faults.push({ error, file })
      else if (isSystemError(error, 'EACCES')) faults.push({ error: unreadable(error.path), file })
      else throw error
      return undefined
    }
  }

  function readWithIncludes(path: string, usualDropIns?: string): Dict {
    if (seen.has(path)) return new Dict()
    seen.add(path)
    const file = unlessFaulty(path, () => mappingIn(read(path), path)) ?? new Dict()
    for (const key of file.keys()) remember(origins, str(key), () => []).push(path)
    const dropIns = unlessFaulty(path, () =>
      patternsOf(usualDropIns && (file.get('default_include') ?? usualDropIns), path).flatMap(expandWildcards),
    )
    const includes = unlessFaulty(path, () =>
      patternsOf(file.get('include'), path).flatMap((pattern) => {
        const paths = expandWildcards(pattern)
        if (!paths.some(existsSync)) warnings.push(`${path}: option 'include' names ${pattern}, which matches no file`)
        return paths
      }),
    )
    if (includes === undefined) file.delete('include')
    return file.update(readTogether(dropIns)).update(readTogether(includes))
  }

  function readTogether(paths: readonly string[] = []): Dict {
    return paths.reduce((sum, path) => addTo(sum, readWithIncludes(path)), new Dict())
  }

  return { settings: readWithIncludes(resolve(directory, role), `${role}.d/*.conf`), origins, warnings, faults }
}

function unreadable(path: string | undefined): BrineError {
  return new BrineError('denied', `you may not read ${path}. Run this as root, or name your own folder with -c`)
}

/** Leads a message about an option with the files that set it. */
export function subjectOf({ origins }: ConfigFiles, name: string): string {
  return `${origins.get(name)?.join(', ')}: option '${name}'`
}

/** A YAML mapping that decides what runs as this user; empty if the file is missing. */
export function readTrustedYaml(path: string): Dict {
  return mappingIn(readTrustedText(path), path)
}

function mappingIn(contents: string | undefined, path: string): Dict {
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

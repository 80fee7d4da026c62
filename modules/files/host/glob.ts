import { fnmatch, hasGlob } from '../../../shared/data/python/glob.ts'
import type { FileReader } from './reader.ts'

/** The paths that exist and match a shell pattern. A wildcard matches neither a slash nor a leading dot. */
export function expandGlob(read: FileReader, pattern: string): string[] {
  let prefixes = ['']
  for (const part of pattern.split('/')) {
    const isMatch = (name: string): boolean => fnmatch(name, part) && (part.startsWith('.') || !name.startsWith('.'))
    prefixes = prefixes.flatMap((prefix) => {
      const names = hasGlob(part) ? (read.list(prefix || '.') ?? []).filter(isMatch) : [part]
      return names.map((name) => `${prefix}${name}/`)
    })
  }
  return prefixes.map((prefix) => prefix.slice(0, -1)).filter((path) => read.lstat(path) !== undefined)
}

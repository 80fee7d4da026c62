import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { unlessSystemError } from '../../shared/base/errors/brine-error.ts'

/**
 * The small files under /proc, /sys and /etc that describe a host. Any of them may be missing or closed to this user,
 * which is no error. Reads are synchronous: dozens of them take less time than one trip through the thread pool each.
 */
export class SystemFiles {
  constructor(private readonly root = '/') {}

  exists(path: string): boolean {
    return existsSync(join(this.root, path))
  }

  /** Without surrounding white space. */
  text(path: string): string | undefined {
    return unlessSystemError(() => readFileSync(join(this.root, path), 'utf8').trim())
  }

  lines(path: string): string[] {
    const text = this.text(path)
    return text ? text.split(/\r?\n/) : []
  }

  /** The words of each line that has any, without `#` comments. */
  rows(path: string): string[][] {
    return this.lines(path).flatMap((line) => {
      const words = line.replace(/(^|\s)#.*/, '').match(/\S+/g)
      return words === null ? [] : [words]
    })
  }

  /** The `key: value` lines of a file such as /proc/meminfo, in order. */
  fields(path: string): [string, string][] {
    return this.lines(path).flatMap((line): [string, string][] => {
      const colon = line.indexOf(':')
      return colon < 0 ? [] : [[line.slice(0, colon).trim(), line.slice(colon + 1).trim()]]
    })
  }

  list(path: string): string[] {
    return unlessSystemError(() => readdirSync(join(this.root, path)).sort()) ?? []
  }
}

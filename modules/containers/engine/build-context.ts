import { createReadStream, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join, normalize } from 'node:path'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { type Pack, pack } from 'tar-stream'
import { ifPresent } from '../../../shared/base/errors/brine-error.ts'

interface Rule {
  readonly pattern: RegExp
  readonly isException: boolean
}

const WILDCARDS: Readonly<Record<string, string>> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' }

/** A folder as a tar archive, less what its `.dockerignore` excludes. `dockerfile` is a path within it. */
export function buildContext(folder: string, dockerfile: string): Readable {
  const archive = pack()
  const stream = Readable.from(archive, { objectMode: false })
  addAll(archive, folder, contextPaths(folder, dockerfile)).then(
    () => archive.finalize(),
    (error: Error) => stream.destroy(error),
  )
  return stream
}

export function contextPaths(folder: string, dockerfile: string): string[] {
  const ignoreFile = ifPresent(() => readFileSync(join(folder, '.dockerignore'), 'utf8')) ?? ''
  const rules = ignoreFile.split('\n').flatMap(ruleOf)
  const hasExceptions = rules.some(({ isException }) => isException)
  const needed = normalize(dockerfile)
  // The engine reads these two, and then applies the rules to them itself.
  const isNeeded = (path: string): boolean => path === needed || path === '.dockerignore'
  const below = (parent: string): string[] =>
    readdirSync(join(folder, parent), { withFileTypes: true }).flatMap((entry) => {
      const path = join(parent, entry.name)
      const isKept = isNeeded(path) || (rules.findLast(({ pattern }) => pattern.test(path))?.isException ?? true)
      const mayHoldMore = entry.isDirectory() && (isKept || hasExceptions || needed.startsWith(`${path}/`))
      return [...(isKept ? [path] : []), ...(mayHoldMore ? below(path) : [])]
    })
  return below('').sort()
}

/** A pattern starts at the top of the context, and covers all that is below what it matches. */
function ruleOf(line: string): Rule[] {
  const written = line.trim()
  if (written === '' || written.startsWith('#')) return []
  const path = normalize(written.replace(/^!\s*/, '')).replace(/^\/+|\/+$/g, '')
  const source = path.replace(/\*\*\/?|\[[^\]]+\]|\\.|\W/g, (part) => {
    if (part.length > 2 && part.startsWith('[')) return part
    return WILDCARDS[part] ?? part.slice(-1).replace(/\W/, '\\$&')
  })
  return [{ pattern: new RegExp(`^${source}(?:/|$)`, 's'), isException: written.startsWith('!') }]
}

async function addAll(archive: Pack, folder: string, names: readonly string[]): Promise<void> {
  for (const name of names) {
    const path = join(folder, name)
    const stats = lstatSync(path)
    const header = { name, mode: stats.mode & 0o7777, mtime: stats.mtime }
    if (stats.isDirectory()) archive.entry({ ...header, type: 'directory' })
    else if (stats.isSymbolicLink()) archive.entry({ ...header, type: 'symlink', linkname: readlinkSync(path) })
    else if (stats.isFile()) await pipeline(createReadStream(path), archive.entry({ ...header, size: stats.size }))
  }
}

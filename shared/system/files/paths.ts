import { posix } from 'node:path'

/** By their text alone. A folder is within itself. */
export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

export function withoutTrailingSlash(path: string): string {
  return path.replace(/(?<=.)\/+$/s, '')
}

/** Python's `os.path.normpath`. */
export function normalizePath(path: string): string {
  return withoutTrailingSlash(posix.normalize(path))
}

export function slsNameOf(path: string): string {
  return path.replace(/(\/init)?\.sls$/, '').replaceAll('/', '.')
}

/** The dotted names of the SLS files among `paths`, sorted. */
export function slsNamesAmong(paths: readonly string[]): string[] {
  return [...new Set(paths.filter((path) => path.endsWith('.sls')).map(slsNameOf))].sort()
}

import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import type { Product } from './trial.ts'

/** All that is under `root`: each entry's mode, and its contents or where it leads. */
export function filesWritten(root: string): Product {
  const describe = (path: string): string => {
    const stats = lstatSync(path)
    if (stats.isSymbolicLink()) return `a link to ${relative(root, readlinkSync(path))}`
    return `mode ${stats.mode.toString(8)} ${stats.isFile() ? JSON.stringify(readFileSync(path, 'latin1')) : ''}`
  }
  const names = readdirSync(root, { recursive: true, encoding: 'utf8' })
  return new Map(names.map((name) => [name, describe(join(root, name))]))
}

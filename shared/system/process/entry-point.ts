import { createRequire } from 'node:module'

/** The built file of a `bin/` entry, for starting a thread or a process. */
export function entryPoint(name: string): string {
  return createRequire(import.meta.url).resolve(`#dist/${name}.js`)
}

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import manifest from '../../package.json' with { type: 'json' }
import type { Role } from '../../shared/config/config-files.ts'
import unbundled from '../build/unbundled.json' with { type: 'json' }

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url))

/** The minion's programs, and so its files in dist/. Everything else is the master's. */
export const MINION_PROGRAM = /^brine-(minion|call|job)\b/

/** What one package holds, and what it is called. */
export interface Product {
  readonly role: Role
  readonly name: string
  readonly version: string
  readonly commands: readonly string[]
  readonly units: readonly string[]
  /** What its part of dist/ loads from node_modules. All other libraries are bundled. */
  readonly libraries: readonly string[]
}

export function productOf(role: Role): Product {
  const commands = Object.keys(manifest.bin).filter((command) => MINION_PROGRAM.test(command) === (role === 'minion'))
  const units = commands
    .map((command) => `${command}.service`)
    .filter((unit) => existsSync(join(PROJECT, 'packaging/systemd', unit)))
  const libraries = unbundled[role]
  return { role, name: `brine-${role}`, version: manifest.version, commands, units, libraries }
}

/** One of the shell scripts in packaging/, with its @WORDS@ filled in. */
export function scriptOf({ role, version, commands, units }: Product, template: string): string {
  return readFileSync(join(PROJECT, 'packaging', template), 'utf8')
    .replaceAll('@ROLE@', role)
    .replaceAll('@VERSION@', version)
    .replaceAll('@COMMANDS@', commands.join(' '))
    .replaceAll('@UNITS@', units.join(' '))
}

export function writeScript(product: Product, template: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, scriptOf(product, template), { mode: 0o755 })
}

import { cpSync, existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join, relative } from 'node:path'
import { PROJECT } from './product.ts'

/** The first two only fetch or compile a native module, and the last is an accelerator that msgpackr does without. */
const LEFT_OUT = ['prebuild-install', 'node-addon-api', 'msgpackr-extract']

const NEEDED_FILE = /\.(js|cjs|json|lua)$|^(licen[cs]e|copying|notice)/i

const MODULES = realpathSync(join(PROJECT, 'node_modules'))
const require = createRequire(import.meta.url)

/** Copies libraries and what they depend on, and gives the paths of their native modules there. */
export function copyLibraries(names: readonly string[], target: string): string[] {
  const folders = new Set<string>()
  for (const name of names) addWithDependencies(join(MODULES, name), folders)
  const addons = loadedAddons()
  const placeOf = (path: string): string => join(target, relative(MODULES, path))
  for (const path of [...folders].flatMap(filesIn))
    if (addons.includes(path) || NEEDED_FILE.test(basename(path))) cpSync(path, placeOf(path))
  return addons.map(placeOf).filter((path) => existsSync(path))
}

/** Without the libraries nested in it. */
function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (!entry.isDirectory()) return join(folder, entry.name)
    return entry.name === 'node_modules' ? [] : filesIn(join(folder, entry.name))
  })
}

function addWithDependencies(folder: string, found: Set<string>): void {
  if (found.has(folder)) return
  found.add(folder)
  const file = join(folder, 'package.json')
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(file, 'utf8'))
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const places = createRequire(file).resolve.paths(name) ?? []
    // An optional one for another platform is not installed.
    const installed = places.map((place) => join(place, name)).find((path) => existsSync(path))
    if (installed !== undefined && !LEFT_OUT.includes(name)) addWithDependencies(installed, found)
  }
}

/** The libraries carry binaries for many platforms, and know best which of them suit this one. */
function loadedAddons(): string[] {
  require('zeromq')
  ;new (require('better-sqlite3'))(':memory:').close()
  return Object.keys(require.cache).filter((path) => path.endsWith('.node'))
}

// The Node that a package carries.
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join, relative } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { PROJECT } from './product.ts'
import { run } from './run.ts'

export interface Runtime {
  readonly path: string
  readonly version: string
  readonly platform: string
  /** Whether it needs libraries, such as OpenSSL or ICU, from the place where it was installed. */
  readonly isLinked: boolean
}

const DESCRIBE_YOURSELF = `JSON.stringify({
  path: process.execPath,
  version: process.versions.node,
  platform: process.platform,
  isLinked: Object.entries(process.config.variables).some(([name, on]) => name.startsWith('node_shared') && on === true),
})`

/** What belongs to the Node of this checkout, or is of no use to a build. */
const NOT_COPIED = ['node_modules', 'dist', 'packages', '.git']

export async function describeRuntime(program: string): Promise<Runtime> {
  const answer = await run([program, '--print', DESCRIBE_YOURSELF])
  if (!answer.startsWith('{"path":')) throw new BrineError('invalid', `${program} is not Node`)
  return JSON.parse(answer)
}

/** The last day on which a major release gets security fixes, by the schedule at github.com/nodejs/Release. */
export function endOfLife(major: number): string {
  // From 27 on there is one release a year, which is numbered for that year and kept for three.
  if (major >= 27) return `${2003 + major}-04-30`
  return major % 2 === 0 ? `${2016 + major / 2}-04-30` : `${2013 + (major + 1) / 2}-06-01`
}

export function checkRuntime(runtime: Runtime, allowEndOfLife: boolean, now = new Date()): void {
  const { path, version, platform, isLinked } = runtime
  if (platform !== 'linux' || isLinked) {
    throw new BrineError(
      'unsupported',
      `${path} cannot be shipped by itself. Build on Linux, and give --runtime a Node from nodejs.org or NodeSource`,
    )
  }
  const lastDay = endOfLife(Number.parseInt(version, 10))
  if (now.toISOString().slice(0, 10) > lastDay && !allowEndOfLife) {
    throw new BrineError(
      'unsupported',
      `Node ${version} has had no security fixes since ${lastDay}. ` +
        'Name a newer one with --runtime PATH, or ship this one with --allow-end-of-life',
    )
  }
}

/**
 * SQLite's module and V8's bytecode suit only the Node that made them. So packages for another Node are built by that
 * Node, with these flags, in a copy of the checkout with libraries of its own. Gives what that build printed.
 */
export async function buildUnder(runtime: Runtime, flags: readonly string[], scratch: string): Promise<string> {
  const [cwd, bin] = [join(scratch, 'checkout'), join(scratch, 'bin')]
  cpSync(PROJECT, cwd, { recursive: true, filter: (path) => !NOT_COPIED.includes(relative(PROJECT, path)) })
  mkdirSync(bin)
  symlinkSync(runtime.path, join(bin, 'node'))
  const prefix = prefixOf(runtime.path)
  const env = {
    ...process.env,
    PATH: [bin, process.env.PATH].join(delimiter),
    // `npm run -s` would pass its silence on, and hide why an install failed.
    npm_config_loglevel: 'warn',
    // Its own headers, which spares node-gyp a download and overrules a setting that names another Node's.
    ...(existsSync(join(prefix, 'include/node')) && { npm_config_nodedir: prefix }),
  }
  // This builds dist/ too.
  await run(['npm', 'ci', '--include=dev'], { cwd, env })
  return run([runtime.path, '--import', 'tsx', 'scripts/package/main.ts', ...flags], { cwd, env })
}

export function licenceOf(node: string): string {
  const places = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/node/LICENSE'].map((path) =>
    join(prefixOf(node), path),
  )
  const found = places.find((path) => existsSync(path))
  if (found === undefined)
    throw new BrineError('not_found', `Node's licence must ship with it, and is not at ${places.join(' or ')}`)
  return found
}

function prefixOf(node: string): string {
  return dirname(dirname(node))
}

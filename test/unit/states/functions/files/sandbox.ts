import { isUtf8 } from 'node:buffer'
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { execute } from '../../../../../minion/runtime/execute.ts'
import { fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'
import type { StateResult, Subject } from '../../../../support/contract.ts'
import { type LocalSetup, localMinion } from '../../../../support/local.ts'
import { scratch } from '../../../../support/scratch.ts'

/**
 * A folder in short: `{file: '644 text', 'folder/': '755', link: '-> target'}`. Bytes that are not UTF-8 are written
 * as `644 hex:e9`.
 */
export type ClusterStatus = Record<string, string>

process.umask(0o022)

export function build(root: string, picture: ClusterStatus): void {
  for (const [name, entry] of Object.entries(picture)) {
    const path = join(root, name)
    mkdirSync(dirname(path), { recursive: true })
    if (entry.startsWith('-> ')) {
      symlinkSync(entry.slice(3), path)
      continue
    }
    const [, mode, contents = ''] = /^(\d+) ?(.*)$/s.exec(entry)
    if (name.endsWith('/')) mkdirSync(path, { recursive: true })
    else writeFileSync(path, contents.startsWith('hex:') ? Buffer.from(contents.slice(4), 'hex') : contents)
    chmodSync(path, Number.parseInt(mode, 8))
  }
}

export function pictureOf(root: string, prefix = ''): ClusterStatus {
  const picture = {}
  for (const name of readdirSync(root).sort()) {
    const path = join(root, name)
    const stats = lstatSync(path)
    const mode = (stats.mode & 0o7777).toString(8)
    if (stats.isSymbolicLink()) picture[prefix + name] = `-> ${readlinkSync(path)}`
    else if (stats.isDirectory())
      Object.assign(picture, { [`${prefix}${name}/`]: mode }, pictureOf(path, `${prefix}${name}/`))
    else {
      const bytes = readFileSync(path)
      picture[prefix + name] = `${mode} ${isUtf8(bytes) ? bytes : `hex:${bytes.toString('hex')}`}`
    }
  }
  return picture
}

/** Adds what a picture leaves out, so that even rewriting a file with the same bytes shows. */
function snapshotOf(root: string) {
  return Object.entries(pictureOf(root)).map(([name, entry]) => {
    const { ino, uid, gid, mtimeMs } = lstatSync(join(root, name))
    return { name, entry, ino, uid, gid, mtimeMs }
  })
}

/** A minion and a folder for its states to work in. In arguments, results and pictures, that folder is `/ROOT`. */
export function sandbox(
  given: ClusterStatus = {},
  { tree = {}, ...setup }: LocalSetup & { tree?: ClusterStatus } = {},
) {
  const root = scratch()
  const swap = (value, from, to) => JSON.parse(JSON.stringify(value).replaceAll(from, to))
  const minion = localMinion(setup)
  build(root, swap(given, '/ROOT', root))
  build(minion.states, tree)

  // One for all calls, since collecting grains would take most of each test's time.
  let context: ReturnType<typeof minion.context> | undefined

  async function call(fun: string, positional = [], named = {}) {
    context ??= minion.context()
    const [args, keywords] = [positional, named].map((each) => fromPlain(swap(each, '/ROOT', root)))
    const { value } = await execute({ fun, positional: args, named: keywords }, (await context).derive())
    return swap(toPlain(value), root, '/ROOT')
  }

  /** The results by state id. */
  async function high(data, test = false): Promise<Record<string, StateResult>> {
    const results = await call('state.high', [data], { test })
    // A mistake that is found before the run starts fails all of it.
    if (Array.isArray(results) || typeof results === 'string') {
      const failure = { result: false, changes: {}, comment: String(results) }
      return Object.fromEntries(Object.keys(data).map((id) => [id, failure]))
    }
    return Object.fromEntries(Object.values(results).map((result) => [result.__id__, result]))
  }

  /** One state, after any others that it needs. */
  function state(fun: string, args, others = {}): Subject {
    const data = { ...others, subject: declare(fun, args) }
    return { state: fun, apply: async ({ test }) => (await high(data, test)).subject, snapshot: () => snapshotOf(root) }
  }

  return { root, minion, call, high, state, picture: (): ClusterStatus => swap(pictureOf(root), root, '/ROOT') }
}

export function declare(fun: string, args) {
  return { [fun]: Object.entries(args).map(([key, value]) => ({ [key]: value })) }
}

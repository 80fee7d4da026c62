import { hash } from 'node:crypto'
import { resolve } from 'node:path'
import type { Context } from '../../modules/api/context.ts'
import { sourceList } from '../../modules/files/sources/params.ts'
import { MAX_DIFF_BYTES } from '../../modules/files/text/diff.ts'
import { BrineError, hasCode } from '../../shared/base/errors/brine-error.ts'
import { traverse } from '../../shared/data/traverse.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { parseSaltUrl } from '../../shared/system/files/salt-url.ts'
import { renderText } from '../../shared/templates/render/render.ts'
import { GLOBAL_ARGUMENTS } from '../compile/keywords.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import { nowhere } from '../compile/problems.ts'
import { listSourceTree, TREE_PARAMS } from '../functions/files/common/source-tree.ts'
import { accumulated } from '../functions/files/content/accumulated.ts'
import { managedBytes } from '../lint/render-only.ts'
import { bindArguments } from '../run/arguments.ts'
import { callState } from '../run/call-state.ts'
import type { Compiled, Content, Contents } from './outline.ts'

const INLINE_CONTENTS = ['contents', 'contents_pillar', 'contents_grains']
/** These render their sources with Jinja unless they are told otherwise. */
const JINJA_BY_DEFAULT = ['file.append', 'file.prepend', 'file.blockreplace', 'file.accumulated']

/** A state that takes something from the tree or the pillar, with the `file.accumulated` states that feed it. */
export interface Consumer {
  readonly chunk: Chunk
  readonly feeders: readonly Chunk[]
}

export function consumersIn({ chunks }: Pick<Compiled, 'chunks'>): Consumer[] {
  const accumulators: Chunk[] = []
  return chunks.flatMap((chunk) => {
    if (functionOf(chunk) === 'file.accumulated') accumulators.push(chunk)
    if (!consumes(chunk)) return []
    return { chunk, feeders: accumulators.filter(({ low }) => low.get('filename') === chunk.name) }
  })
}

function consumes({ low }: Chunk): boolean {
  if (low.has('contents') || isTruthy(low.get('template'))) return true
  return low.keys().some((key) => dataSourceOf(key) !== undefined) || treeUrlsIn(low).length > 0
}

/** What goes wrong is part of the answer. It tells `noteImpure` before it would need the host or the network. */
export async function contentsOf({ chunk, feeders }: Consumer, run: Context): Promise<Contents> {
  const { low } = chunk
  const context = run.derive({ saltenv: str(low.get('saltenv') ?? low.get('__env__') ?? 'base') })
  const files = new Map<string, Content>()
  try {
    const fun = functionOf(chunk)
    if (fun === 'file.managed') await addManaged(files, low, feeders, context)
    else if (fun === 'file.recurse') await addRecursed(files, low, context)
    else await addReferenced(files, chunk, context)
    return { files }
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    return { files, error }
  }
}

type Files = Map<string, Content>

async function addManaged(files: Files, written: Dict, feeders: readonly Chunk[], context: Context): Promise<void> {
  const low = written.copy()
  const path = str(low.get('name') ?? '')
  const url = await sourceInTree(low, context)
  if (INLINE_CONTENTS.every((key) => (low.get(key) ?? null) === null)) {
    if (url === undefined) return addReferencedFiles(files, treeUrlsIn(low.get('source_hash') ?? null), context)
    if (!isTruthy(low.get('template'))) return void files.set(path, await asServed(url, low.get('mode'), context))
  }
  // Contents that turn out to be None fall back to the source, which must not be a file of this machine or a URL.
  low.set('source', url ?? [])
  const lowstate = [...feeders.map((feeder) => feeder.low), low]
  for (const feeder of feeders) await callState(accumulated, feeder.low, context, lowstate)
  files.set(path, contentOf(await managedBytes(low, context, lowstate)))
}

/** The source that the state would use, unless that is outside the tree or there is none. */
async function sourceInTree(low: Dict, context: Context): Promise<string | undefined> {
  const candidates = sourceList.read(low.get('source') ?? []) ?? []
  for (const { url } of candidates) {
    const place = parseSaltUrl(url, context.saltenv)
    if (place === undefined) {
      if (isTruthy(low.get('template'))) context.environment.noteImpure?.('a template from outside the tree')
      return undefined
    }
    if (candidates.length === 1 || (await context.files.stat(place.path, place.saltenv)) !== undefined) return url
  }
  if (candidates.length > 0) throw new BrineError('not_found', 'none of the specified sources were found')
  return undefined
}

async function addRecursed(files: Files, low: Dict, context: Context): Promise<void> {
  const args = bindArguments({ name: 'file.recurse', params: TREE_PARAMS }, low, nowhere)
  const root = resolve('/', str(low.get('name') ?? ''))
  const tree = await listSourceTree(context, root, args, context.saltenv)
  const shared = low.copy().set('mode', low.get('file_mode') ?? null)
  for (const key of ['clean', 'file_mode', 'sym_mode', 'force_symlinks', ...Object.keys(TREE_PARAMS)])
    shared.delete(key)
  for (const [path, url] of tree.files)
    await addManaged(files, shared.copy().set('name', path).set('source', url), [], context)
  for (const [path, target] of tree.links) files.set(path, contentOf(Buffer.from(`a link to ${target}\n`)))
  if (args.include_empty) for (const path of tree.directories) files.set(`${path}/`, contentOf(new Uint8Array()))
}

/** Any other state: the files that its arguments name, the data that they name, and those that are templates. */
async function addReferenced(files: Files, chunk: Chunk, context: Context): Promise<void> {
  const { low } = chunk
  const urls = treeUrlsIn(low)
  const engine = low.get('template') ?? (JINJA_BY_DEFAULT.includes(functionOf(chunk)) && urls.length > 0 && 'jinja')
  const variables = Dict.of({ name: chunk.name })
  for (const given of [low.get('defaults'), low.get('context')]) if (given instanceof Dict) variables.update(given)
  const rendered = async (path: string, saltenv: string, text: string): Promise<Content> => {
    const request = { path, saltenv, text, variables }
    return contentOf(Buffer.from(await renderText(await context.renderScope(), request, str(engine))))
  }

  await addReferencedFiles(files, urls, context)
  for (const url of isTruthy(engine) ? urls : []) {
    const [place, bytes] = [parseSaltUrl(url, context.saltenv), await files.get(url)?.read()]
    if (place === undefined || bytes === undefined) continue
    variables.set('source', url)
    files.set(url, await rendered(place.path, place.saltenv, Buffer.from(bytes).toString()))
  }
  for (const [key, value] of low) {
    const source = dataSourceOf(key)
    if (source !== undefined) {
      const data = source === 'grains' ? context.grains : await context.pillar()
      for (const name of asItems(value).map(str)) files.set(`${source}:${name}`, dataContent(traverse(data, name, ':')))
    } else if (isTruthy(low.get('template')) && typeof value === 'string' && /\{[{%]/.test(value))
      files.set(`argument:${str(key)}`, await rendered('<argument>', context.saltenv, value))
  }
}

/** Of a list of sources, most are expected to be missing. A folder stands for all that is in it. */
async function addReferencedFiles(files: Files, urls: readonly string[], context: Context): Promise<void> {
  for (const url of urls) {
    const { path = '', saltenv = context.saltenv } = parseSaltUrl(url, context.saltenv) ?? {}
    if ((await context.files.stat(path, saltenv)) !== undefined) {
      files.set(url, await asServed(url, undefined, context))
      continue
    }
    const folder = path.replace(/\/?$/, '/')
    for (const file of (await context.files.list(saltenv)).files.filter((each) => each.startsWith(folder)))
      files.set(`salt://${file}`, await asServed(`salt://${file}?saltenv=${saltenv}`, undefined, context))
  }
}

/** It is read only if it turns out to differ. */
async function asServed(url: string, mode: Value | undefined, { files, saltenv: own }: Context): Promise<Content> {
  const { path = '', saltenv = own } = parseSaltUrl(url, own) ?? {}
  const entry = await files.stat(path, saltenv)
  if (entry === undefined) throw new BrineError('not_found', `Source file ${url} not found in saltenv '${saltenv}'`)
  return {
    version: mode === 'keep' ? `${entry.hash} ${entry.mode}` : entry.hash,
    async read() {
      try {
        return entry.size > MAX_DIFF_BYTES ? undefined : await files.read(path, saltenv)
      } catch (error) {
        if (hasCode(error, 'limit')) return undefined
        throw error
      }
    },
  }
}

function contentOf(bytes: Uint8Array): Content {
  const kept = bytes.length > MAX_DIFF_BYTES ? undefined : bytes
  return { version: hash('sha256', bytes), size: kept?.length, read: async () => kept }
}

function dataContent(value: Value | undefined): Content {
  if (value === undefined) return contentOf(new Uint8Array())
  return contentOf(Buffer.from(typeof value === 'string' ? value : dumpYaml(value, { flowStyle: false })))
}

/** Such as `dataset_pillar`: an argument that names where its data is. */
function dataSourceOf(key: Value): 'pillar' | 'grains' | undefined {
  if (typeof key !== 'string' || GLOBAL_ARGUMENTS.has(key)) return undefined
  return key.endsWith('_pillar') ? 'pillar' : key.endsWith('_grains') ? 'grains' : undefined
}

function treeUrlsIn(value: Value, found: string[] = []): string[] {
  if (typeof value === 'string') {
    if (value.startsWith('salt://')) found.push(value)
  } else if (value instanceof Dict) {
    value.forEach((item, key) => {
      // A requisite names another state, and the ID is no argument unless it is also the name.
      if (typeof key !== 'string' || !(GLOBAL_ARGUMENTS.has(key) || key === '__id__')) treeUrlsIn([key, item], found)
    })
  } else for (const item of sequenceItems(value) ?? []) treeUrlsIn(item, found)
  return found
}

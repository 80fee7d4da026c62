import { basename, dirname, join, relative, resolve } from 'node:path'
import { BrineError, hasCode, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { DocumentError } from '../../../shared/base/errors/document-error.ts'
import { SourceError } from '../../../shared/base/errors/source-error.ts'
import { normalizeText } from '../../../shared/base/text/lines.ts'
import { listOf, readAs, text } from '../../../shared/data/params/types.ts'
import { fnmatch, hasGlob } from '../../../shared/data/python/glob.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { loadYaml, parseYaml } from '../../../shared/data/yaml/load.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { ANY_ENVIRONMENT, treePath } from '../../../shared/system/files/tree.ts'
import { locatorOf, type RenderedText } from '../../../shared/templates/jinja/runtime/source-map.ts'
import { NativeFunction, native } from '../../../shared/templates/jinja/values/native.ts'
import { renderJinja } from '../../../shared/templates/render/jinja/render-jinja.ts'
import { SaltObject } from '../../../shared/templates/render/jinja/salt-object.ts'
import { decodeSource, quotable } from '../../../shared/templates/source-text.ts'
import type { SourceCall, SourceFiles } from './source.ts'
import type { StackConfig } from './stack-config.ts'
import { mergeStack } from './stack-merge.ts'

/** PillarStack: each configuration file lists YAML files, and each of those sees what the ones before it came to. */
export async function stackSource(config: StackConfig, call: SourceCall): Promise<Dict> {
  // One file may be optional, but a missing folder is more likely a share that is not mounted.
  const lost = config.files.map((file) => dirname(file)).find((folder) => call.files.list(folder) === undefined)
  if (lost !== undefined) throw new BrineError('not_found', `there is no folder ${lost}`)
  let stack = new Dict()
  for (const file of [...config.files, ...(await selectedFiles(config, call))])
    stack = await addLayers(stack, file, call)
  return stack
}

async function selectedFiles({ selectors }: StackConfig, { context }: SourceCall): Promise<string[]> {
  const { grains, opts } = context
  const data = { grains, opts, pillar: await context.pillar() }
  return selectors.flatMap(({ source, path, choices }) => {
    const environment = str(opts.get('pillarenv') ?? opts.get('saltenv') ?? 'base')
    const actual = traverse(data[source], path) ?? null
    const chosen = choices.findLast(({ value }) => equals(value === ANY_ENVIRONMENT ? environment : value, actual))
    return chosen?.files.map((file) => withEnvironment(file, environment)) ?? []
  })
}

/** The minion chooses the environment's name. */
function withEnvironment(file: string, environment: string): string {
  if (file.includes(ANY_ENVIRONMENT) && !/^\w[\w.-]*$/.test(environment))
    throw new BrineError('denied', "this environment's name cannot go in a path")
  return file.replaceAll(ANY_ENVIRONMENT, () => environment)
}

async function addLayers(base: Dict, configFile: string, call: SourceCall): Promise<Dict> {
  const folder = dirname(configFile)
  const renderFile = await rendererFor(configFile, call)
  let stack = base
  const listing = await renderFile(basename(configFile), Dict.of({ stack }))
  for (const pattern of patternsIn(listing?.text ?? '', configFile)) {
    for (const path of expand(call.files, resolve(folder, pattern)).sort()) {
      const name = relative(folder, path)
      if (treePath(name) === undefined) throw new BrineError('denied', `${configFile} lists a file outside its folder`)
      const output = await renderFile(name, Dict.of({ stack, ymlpath: path }))
      if (output !== undefined) stack = addLayer(stack, output, name)
    }
  }
  return stack
}

function addLayer(stack: Dict, output: RenderedText, file: string): Dict {
  try {
    const layer = parseYaml(output.text)
    return layer instanceof Dict ? mergeStack(stack, layer) : stack
  } catch (error) {
    if (error instanceof DocumentError) throw error.at(quotable(locatorOf(output)(error.offset)))
    throw hasCode(error, 'invalid') ? new SourceError(error.code, error.message, { file, line: 1 }) : error
  }
}

/** A YAML list, or else one glob to a line. */
function patternsIn(listing: string, configFile: string): string[] {
  const document = unlessRefused(() => loadYaml(listing))
  const items = Array.isArray(document) ? readAs(listOf(text), document, configFile) : listing.split('\n')
  return items.filter((item) => item.trim() !== '')
}

/** A path with no wildcard is given whether or not it exists. */
function expand(files: SourceFiles, pattern: string): string[] {
  if (!hasGlob(pattern)) return [pattern]
  const last = basename(pattern)
  const isMatch = (name: string) => fnmatch(name, last) && (last.startsWith('.') || !name.startsWith('.'))
  return expand(files, dirname(pattern)).flatMap((parent) => {
    const names = hasGlob(last) ? (files.list(parent) ?? []).map(({ name }) => name).filter(isMatch) : [last]
    return names.map((name) => join(parent, name))
  })
}

const TRAVERSE = new NativeFunction(
  'traverse',
  native(['data', 'key', 'default?', 'delimiter?'], (data, key, fallback = null, delimiter = ':'): Value => {
    const found = traverse(data, Array.isArray(key) ? key : str(key), str(delimiter))
    return found === undefined ? fallback : found
  }),
)

/** Renders with Jinja's own defaults, not those of an SLS: undefined names are empty, and the last newline is dropped. */
async function rendererFor(configFile: string, { id, context, files }: SourceCall) {
  const own = await context.renderScope()
  const folder = folderSource(dirname(configFile), files)
  const scope = { ...own, opts: Dict.of({ allow_undefined: true }), files: folder }
  const globals = Dict.of({
    __opts__: own.opts,
    __salt__: new SaltObject(own.functions, false),
    __grains__: own.grains,
    __stack__: Dict.of({ traverse: TRAVERSE, cfg_path: configFile }),
    minion_id: id,
    pillarenv: own.opts.get('pillarenv') ?? null,
    tpldir: '.',
  })
  return async (path: string, variables: Dict): Promise<RenderedText | undefined> => {
    const contents = await folder.read(path, 'base')
    if (contents === undefined) return undefined
    const source = normalizeText(decodeSource(contents, path))
    const request = { path, saltenv: 'base', text: source, variables: globals.copy().update(variables) }
    const output = await renderJinja(scope, request)
    return source.endsWith('\n') ? { ...output, text: output.text.slice(0, -1) } : output
  }
}

/** Imports and includes only ever read. */
function folderSource(folder: string, files: SourceFiles): FileSource {
  const refuse = () => Promise.reject(new BrineError('unsupported', 'the files of a stack can only be read'))
  const read = async (name: string) => files.read(join(folder, name))
  return { read, environments: refuse, list: refuse, stat: refuse, localPath: refuse }
}

import { posix } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { refuseKeywords } from '../../../shared/data/params/near-misses.ts'
import { defaulted, ifGiven, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, integer, listOf, oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { unorderedCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MERGE_STRATEGIES, merge as mergeDicts, mergeInPlace } from '../../../shared/data/values/merge.ts'
import { dumpYaml } from '../../../shared/data/yaml/dump.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { requireMissing } from '../../../shared/system/files/gaps.ts'
import { pipelineOf } from '../../../shared/templates/render/pipeline.ts'
import { tidySource } from '../../../shared/templates/source-text.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { readSourceText, sourceName } from '../../files/sources/unverified.ts'
import { orDefault } from '../data/lookup.ts'
import { BANNER_PARAMS, drawBanner } from './banner.ts'

const MERGE_LISTS = defaulted(flag, false, 'Joins lists rather than replacing them.')
const SERIALIZER = required(oneOf('yaml', 'json'), 'The format.')
const SALTENV = defaulted(text, 'base', 'The environment.')
const PATH_PARAMS = { path: required(text, 'A path within the tree.'), saltenv: SALTENV }

const MERGE_PARAMS = {
  strategy: defaulted(oneOf(...MERGE_STRATEGIES), 'smart', 'How to merge, as for pillar.'),
  renderer: defaulted(text, 'yaml', 'Has no effect.'),
  merge_lists: MERGE_LISTS,
}

export const update = defineFunction({
  name: 'slsutil.update',
  summary: 'Merges one dict into another, in place.',
  effect: 'pure',
  params: {
    dest: required(dict, 'The dict to change.'),
    upd: required(dict, 'The dict whose values win.'),
    recursive_update: defaulted(flag, true, 'Merges nested dicts rather than replacing them.'),
    merge_lists: MERGE_LISTS,
  },
  run: ({ dest, upd, recursive_update, merge_lists: mergeLists }) =>
    recursive_update ? mergeInPlace(dest, upd, { mergeLists }) : dest.update(upd),
})

export const merge = defineFunction({
  name: 'slsutil.merge',
  summary: 'Merges two dicts into a new one.',
  effect: 'pure',
  params: { obj_a: required(dict, 'The first.'), obj_b: required(dict, 'The one whose values win.'), ...MERGE_PARAMS },
  run: ({ obj_a, obj_b, strategy, merge_lists: mergeLists }) => mergeDicts(obj_a, obj_b, { strategy, mergeLists }),
})

export const mergeAll = defineFunction({
  name: 'slsutil.merge_all',
  summary: 'Merges a list of dicts into a new one.',
  effect: 'pure',
  params: { lst: required(listOf(dict), 'The dicts. Later ones win.'), ...MERGE_PARAMS },
  run: ({ lst, strategy, merge_lists: mergeLists }) =>
    lst.reduce((merged, next) => mergeDicts(merged, next, { strategy, mergeLists }), new Dict()),
})

export const renderer = defineFunction({
  name: 'slsutil.renderer',
  summary: 'Renders a file or some text as an SLS would be, and gives the result.',
  examples: ['brine-call slsutil.renderer salt://nginx/init.sls default_renderer=jinja'],
  // Whatever impure thing the template does tells the pillar cache itself.
  effect: 'pure',
  params: {
    path: optional(text, 'A `salt://`, `http://` or `https://` URL, or a local path.'),
    string: optional(text, 'Text to render in place of a file.'),
    default_renderer: defaulted(text, 'jinja|yaml', 'The renderers, unless a `#!` line names them.'),
    saltenv: SALTENV,
    kwargs: keywords('Variables for the template.'),
  },
  async run({ path, string, default_renderer, saltenv, kwargs: variables }, context) {
    if (!path === !string) throw new BrineError('invalid', "slsutil.renderer takes either 'path' or 'string'")
    const name = path ? sourceName(path, saltenv) : { path: '<string>', saltenv }
    const source = path ? await readSourceText(context, path, saltenv) : string
    if (source === undefined) throw new BrineError('not_found', `there is no file ${name.path}`)
    const renderers = pipelineOf(tidySource(source, name.path), () => default_renderer)
    if (renderers.every((renderer) => ['yaml', 'json', 'gpg'].includes(renderer.name)))
      refuseKeywords({ name: 'slsutil.renderer', params: {} }, variables, 'it renders a template')
    const { render } = await import('../../../shared/templates/render/render.ts')
    return (await render(await context.renderScope(), { ...name, text: source, variables }, default_renderer)).value
  },
})

export const serialize = defineFunction({
  name: 'slsutil.serialize',
  summary: 'Writes data as YAML or JSON.',
  effect: 'pure',
  params: {
    serializer: SERIALIZER,
    obj: required(anything, 'The data.'),
    indent: optional(integer, 'Spaces for each level.'),
    sort_keys: optional(flag, 'Sorts the keys of dicts. By default, YAML does and JSON does not.'),
    default_flow_style: optional(flag, 'YAML: True for brackets, False for blocks.'),
    allow_unicode: defaulted(flag, false, 'YAML: writes characters beyond ASCII as they are.'),
    width: optional(integer, 'YAML: where to wrap lines.'),
    explicit_start: defaulted(flag, false, 'YAML: starts with `---`.'),
    ensure_ascii: defaulted(flag, false, 'JSON: escapes all but ASCII.'),
  },
  run({ serializer, obj, indent, sort_keys: sortKeys, width, ...args }) {
    if (serializer === 'json') return dumpJson(obj, { indent, sortKeys, ensureAscii: args.ensure_ascii })
    const { default_flow_style: flowStyle, allow_unicode: allowUnicode, explicit_start: explicitStart } = args
    const options = { indent, sortKeys, width, flowStyle, allowUnicode, explicitStart }
    return dumpYaml(unorderedCopy(obj), options).replace(/\n(\.\.\.\n)?$/, '')
  },
})

export const deserialize = defineFunction({
  name: 'slsutil.deserialize',
  summary: 'Reads YAML or JSON.',
  effect: 'pure',
  params: { serializer: SERIALIZER, stream_or_string: required(text, 'The text.') },
  run: ({ serializer, stream_or_string }) => (serializer === 'json' ? loadJson : loadYaml)(stream_or_string),
})

export const boolstr = defineFunction({
  name: 'slsutil.boolstr',
  summary: 'Gives one of two words, by whether a value is true.',
  effect: 'pure',
  params: {
    value: required(anything, 'The value.'),
    true: ifGiven('The word for true; `true` if left out.'),
    false: ifGiven('The word for false; `false` if left out.'),
  },
  run: (args) => (isTruthy(args.value) ? orDefault(args.true, 'true') : orDefault(args.false, 'false')),
})

async function isFile({ files }: Context, path: string, saltenv: string): Promise<boolean> {
  return (await files.stat(path, saltenv)) !== undefined
}

async function isFolder({ files }: Context, path: string, saltenv: string): Promise<boolean> {
  const { directories, gaps = [] } = await files.list(saltenv)
  if (!directories.includes(path)) requireMissing(gaps, path, saltenv)
  return directories.includes(path)
}

async function exists(context: Context, path: string, saltenv: string): Promise<boolean> {
  return (await isFile(context, path, saltenv)) || isFolder(context, path, saltenv)
}

function pathTest(name: string, what: string, test: typeof exists): ExecutionFunction<typeof PATH_PARAMS> {
  return {
    name: `slsutil.${name}`,
    summary: `Tells whether the tree has ${what} at a path.`,
    effect: 'pure',
    params: PATH_PARAMS,
    run: ({ path, saltenv }, context) => test(context, path, saltenv),
  }
}

export const fileExists = pathTest('file_exists', 'a file', isFile)
export const dirExists = pathTest('dir_exists', 'a folder', isFolder)
export const pathExists = pathTest('path_exists', 'a file or a folder', exists)

export const findup = defineFunction({
  name: 'slsutil.findup',
  summary: 'Finds the nearest file of a name in a folder of the tree, or in the folders above it.',
  effect: 'pure',
  params: {
    startpath: optional(text, 'Where to start, such as `tpldir`.'),
    filenames: required(oneOrMore(text), 'The names to look for.'),
    saltenv: SALTENV,
  },
  async run({ startpath = '', filenames, saltenv }, context) {
    const steps = posix.resolve('/', startpath).split('/').filter(Boolean)
    if (steps.length > 0 && !(await exists(context, steps.join('/'), saltenv)))
      throw new BrineError('not_found', `Starting path not found in the state tree: ${startpath}`)
    do {
      for (const path of filenames.map((name) => posix.join(...steps, name)))
        if (await exists(context, path, saltenv)) return path
    } while (steps.pop() !== undefined)
    throw new BrineError('not_found', 'File pattern(s) not found in path ancestry')
  },
})

export const banner = defineFunction({
  name: 'slsutil.banner',
  summary: 'Draws a comment box that warns against editing a managed file.',
  effect: 'pure',
  params: BANNER_PARAMS,
  run: drawBanner,
})

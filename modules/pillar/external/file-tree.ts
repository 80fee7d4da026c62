import { isUtf8 } from 'node:buffer'
import { isAbsolute, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { mergeInPlace } from '../../../shared/data/values/merge.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isVersionControl } from '../../../shared/system/files/tree.ts'
import { render } from '../../../shared/templates/render/render.ts'
import { groupsOf } from './nodegroups.ts'
import type { FILE_TREE_PARAMS } from './params.ts'
import type { SourceCall } from './source.ts'

type Options = Args<typeof FILE_TREE_PARAMS>

/** Links that are nested deeper than this are taken for a loop. */
const MAX_NESTED_LINKS = 8

/** Folders become dicts, and files their values: first those of the minion's nodegroups, and then its own. */
export async function fileTreeSource(options: Options, call: SourceCall): Promise<Dict> {
  const { id, files } = call
  if (/^\.\.?$|\//.test(id)) throw new BrineError('denied', "this minion's id cannot be the name of a folder")
  const pillar = new Dict()
  for (const root of rootsOf(options, call)) {
    const groups = files.list(join(root, 'nodegroups'))?.map(({ name }) => name) ?? []
    const tops = (await groupsOf(call, groups)).map((group) => join(root, 'nodegroups', group))
    for (const top of [...tops, join(root, 'hosts', id)]) mergeInPlace(pillar, await readTree(top, options, call))
  }
  return pillar
}

function rootsOf({ root_dir }: Options, { files, context }: SourceCall): string[] {
  if (isAbsolute(root_dir)) {
    if (files.list(root_dir) === undefined) throw new BrineError('not_found', `there is no folder ${root_dir}`)
    return [root_dir]
  }
  const pillarenv = context.opts.get('pillarenv')
  if (typeof pillarenv !== 'string')
    throw new BrineError('invalid', "a relative 'root_dir' needs a pillarenv. Set one, or give an absolute path")
  return files.pillarRoots(pillarenv).map((root) => join(root, root_dir))
}

async function readTree(top: string, options: Options, call: SourceCall): Promise<Dict> {
  const { files } = call

  async function readFolder(folder: string, links: number): Promise<Dict> {
    if (links > MAX_NESTED_LINKS) throw new BrineError('limit', `the links at ${join(top, folder)} lead in a circle`)
    const data = new Dict()
    for (const { name, isLink } of files.list(join(top, folder)) ?? []) {
      if (isVersionControl(name)) continue
      const path = join(folder, name)
      const contents = files.read(join(top, path))
      if (contents !== undefined) data.set(name, await readValue(contents, path))
      else if (files.list(join(top, path)) === undefined) continue
      else if (isLink && !options.follow_dir_links) data.set(name, new Dict())
      else data.set(name, await readFolder(path, links + Number(isLink)))
    }
    return data
  }

  async function readValue(contents: Uint8Array, path: string): Promise<Value> {
    if (!isUtf8(contents)) return new Uint8Array(contents)
    const whole = Buffer.from(contents).toString()
    const text = keepsNewline(path, options) ? whole : whole.replace(/\r?\n$/, '')
    const isTemplate = options.template && (options.render_default !== undefined || /^\uFEFF?#!(?!\/)/.test(text))
    if (!isTemplate) return text
    const request = { path: `<${join(top, path)}>`, saltenv: 'base', text }
    return (await render(await call.context.renderScope(), request, options.render_default)).value
  }

  // A link that leads nowhere must not count as a minion that has no folder.
  files.read(top)
  return readFolder('', 0)
}

/** Salt matches a file at the top as `./name`. Its bare name matches too. */
function keepsNewline(path: string, { keep_newline }: Options): boolean {
  if (typeof keep_newline === 'boolean') return keep_newline
  const spellings = path.includes('/') ? [path] : [path, `./${path}`]
  return keep_newline.some((pattern) => spellings.some((spelling) => fnmatch(spelling, pattern)))
}

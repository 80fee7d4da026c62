import { constants } from 'node:fs'
import { basename, dirname, join, posix } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { refuseDryRun } from '../../../shared/data/params/near-misses.ts'
import { defaulted, ifGiven, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { anything, flag, integer, mapOf, readAs, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Listing } from '../../../shared/system/files/file-source.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { slsNamesAmong } from '../../../shared/system/files/paths.ts'
import { parseSaltUrl, type SaltUrl } from '../../../shared/system/files/salt-url.ts'
import { absolutePath, commaSeparated, textOrBytes } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'
import { formatMode } from '../../files/host/permissions.ts'
import type { Contents } from '../../files/host/replace-file.ts'
import { isSelected, patternList } from '../../files/path-patterns.ts'
import {
  cachedSource,
  cacheSource,
  readSourceText,
  renderArgument,
  renderSource,
  sourceName,
} from '../../files/sources/unverified.ts'

const SOURCE = required(text, 'A `salt://`, `http://` or `https://` URL, or a local path.')
const FOLDER = required(text, 'The `salt://` URL of a folder.')
const DEST = required(absolutePath, 'Where to write on the minion.')
const SALTENV = optional(text, 'The environment, unless the URL names one.')
const MAKEDIRS = defaulted(flag, false, 'Makes missing parent folders.')
const PATH_TEMPLATE = optional(text, 'The engine, such as `jinja`, that renders `path` and `dest`.')
const GZIP = optional(anything, 'Has no effect.')
const LIST_PARAMS = {
  saltenv: optional(text, 'The environment.'),
  prefix: defaulted(text, '', 'Only paths that start so.'),
}

function lister(
  name: string,
  summary: string,
  pick: (listing: Listing, wanted: (path: string) => boolean) => Plain,
): ExecutionFunction<typeof LIST_PARAMS> {
  return {
    name: `cp.${name}`,
    summary,
    effect: 'pure',
    params: LIST_PARAMS,
    async run({ saltenv, prefix }, context) {
      const start = prefix.replace(/^\/+|\/+$/g, '')
      const listing = await context.files.list(saltenv || context.saltenv)
      // A link that leads nowhere is one of the tree's links, and stands for a folder only where one is asked for.
      const wantsFolders = start !== '' && name !== 'list_master_symlinks'
      requireListed(listing, start, saltenv || context.saltenv, ({ isLink }) => wantsFolders || !isLink)
      return pick(listing, (path) => path.startsWith(start))
    },
  }
}

export const listMaster = lister('list_master', 'Lists the files of the tree.', ({ files }, wanted) =>
  files.filter(wanted),
)

export const listMasterDirs = lister('list_master_dirs', 'Lists the folders of the tree.', ({ directories }, wanted) =>
  directories.filter(wanted),
)

export const listMasterSymlinks = lister(
  'list_master_symlinks',
  'Gives the symbolic links of the tree, with their targets.',
  ({ symlinks }, wanted) => new Map([...symlinks].filter(([path]) => wanted(path))),
)

export const listStates = lister('list_states', 'Lists the SLS names of the tree.', ({ files }, wanted) =>
  slsNamesAmong(files.filter(wanted)),
)

export const envs = defineFunction({
  name: 'cp.envs',
  summary: 'Lists the environments of the tree.',
  effect: 'pure',
  params: {},
  run: (_args, { files }) => files.environments(),
})

export const getFileStr = defineFunction({
  name: 'cp.get_file_str',
  summary: 'Gives the text of a file, or False if there is none.',
  effect: 'pure',
  params: { path: SOURCE, saltenv: SALTENV },
  run: async ({ path, saltenv }, context) => (await readSourceText(context, path, saltenv || context.saltenv)) ?? false,
})

export const hashFile = defineFunction({
  name: 'cp.hash_file',
  summary: 'Gives the SHA-256 of a file, or empty text if there is none.',
  effect: 'reads',
  params: { path: required(text, 'A `salt://` URL or a local path.'), saltenv: SALTENV },
  async run({ path, saltenv }, context) {
    const url = parseSaltUrl(path, saltenv || context.saltenv)
    const { read } = context.use(hostFiles)
    const hsum = url
      ? (await context.files.stat(url.path, url.saltenv))?.hash
      : read.isFile(path) && (await read.hash(path))
    return hsum ? { hsum, hash_type: 'sha256' } : ''
  },
})

export const statFile = defineFunction({
  name: 'cp.stat_file',
  summary: 'Gives the mode of a file in the tree, or None if there is none.',
  effect: 'pure',
  params: {
    path: required(text, 'A `salt://` URL.'),
    saltenv: SALTENV,
    octal: defaulted(flag, true, 'As text such as `0644`.'),
  },
  async run({ path, saltenv, octal }, context) {
    const url = requireSaltUrl(path, saltenv || context.saltenv)
    const entry = await context.files.stat(url.path, url.saltenv)
    return entry && (octal ? formatMode(entry.mode) : entry.mode | constants.S_IFREG)
  },
})

export const cacheFile = defineFunction({
  name: 'cp.cache_file',
  summary: 'Gives the path of a copy of a file on the minion, or False if there is no such file.',
  effect: 'reads',
  params: { path: SOURCE, saltenv: SALTENV },
  unsupported: ['source_hash', 'verify_ssl', 'use_etag'],
  run: async ({ path, saltenv }, context) => (await cacheSource(context, path, saltenv || context.saltenv)) ?? false,
})

export const cacheFiles = defineFunction({
  name: 'cp.cache_files',
  summary: 'Like `cp.cache_file`, for several files.',
  effect: 'reads',
  params: { paths: required(commaSeparated, 'The URLs or paths.'), saltenv: SALTENV },
  run: ({ paths, saltenv = null }, context) =>
    Promise.all(paths.map((path) => context.call('cp.cache_file', [path, saltenv]))),
})

export const cacheDir = defineFunction({
  name: 'cp.cache_dir',
  summary: 'Like `cp.cache_file`, for every file under a folder of the tree.',
  effect: 'reads',
  params: {
    path: FOLDER,
    saltenv: SALTENV,
    include_pat: optional(patternList, 'The only paths of the tree to take: globs, or regular expressions after `E@`.'),
    exclude_pat: optional(patternList, 'Paths to leave out, in the same form.'),
  },
  maxPositional: 2,
  unsupported: ['include_empty'],
  async run({ path, saltenv, include_pat, exclude_pat }, context) {
    const url = requireSaltUrl(path, saltenv || context.saltenv)
    const { files } = await listFolder(context, url)
    const wanted = files.filter(within(url.path)).filter((file) => isSelected(file, include_pat, exclude_pat))
    return Promise.all(wanted.map((file) => context.files.localPath(file, url.saltenv).then((copy) => copy ?? false)))
  },
})

export const isCached = defineFunction({
  name: 'cp.is_cached',
  summary: "Gives the path of the minion's copy of a file, or empty text. A file of the tree is fetched if need be.",
  effect: 'reads',
  params: { path: SOURCE, saltenv: SALTENV },
  run: async ({ path, saltenv }, context) => (await cachedSource(context, path, saltenv || context.saltenv)) ?? '',
})

export const getFile = defineFunction({
  name: 'cp.get_file',
  summary: 'Copies a file to the minion. Gives its path there, or empty text if there is no such file.',
  examples: ["brine '*' cp.get_file salt://motd /etc/motd"],
  effect: 'writes',
  params: { path: SOURCE, dest: DEST, saltenv: SALTENV, makedirs: MAKEDIRS, template: PATH_TEMPLATE, gzip: GZIP },
  async run(args, context) {
    const { path, dest, saltenv } = await withRenderedPaths(args, context)
    return (await copy(context, path, saltenv, dest, args.makedirs)) || ''
  },
})

export const getUrl = defineFunction({
  name: 'cp.get_url',
  summary: 'Copies a file to the minion and gives its path there, or False if there is no such file.',
  effect: 'writes',
  params: {
    path: SOURCE,
    dest: ifGiven('Where to write. Left out, the file goes to the cache. With None, its text is the result.'),
    saltenv: SALTENV,
    makedirs: MAKEDIRS,
  },
  unsupported: ['source_hash'],
  async run({ path, dest = '', saltenv: given, makedirs }, context) {
    const saltenv = given || context.saltenv
    if (dest === null) return (await readSourceText(context, path, saltenv)) ?? false
    if (dest === '') return (await cacheSource(context, path, saltenv)) ?? false
    return copy(context, path, saltenv, readAs(absolutePath, dest, "argument 'dest' of cp.get_url"), makedirs)
  },
})

export const getTemplate = defineFunction({
  name: 'cp.get_template',
  summary: 'Renders a template into a file on the minion. Gives its path, or empty text if there is no such template.',
  effect: 'writes',
  params: {
    path: SOURCE,
    dest: DEST,
    template: defaulted(text, 'jinja', 'The engine.'),
    saltenv: SALTENV,
    makedirs: MAKEDIRS,
    kwargs: keywords('Variables for the template, directly or within `context`.'),
  },
  async run({ path, dest, template, saltenv, makedirs, kwargs }, context) {
    refuseDryRun('cp.get_template', kwargs)
    const nested = kwargs.get('context')
    const variables = kwargs.update(nested instanceof Dict ? nested : [])
    const rendered = await renderSource(context, path, saltenv || context.saltenv, template, variables)
    return rendered === undefined ? failed(context, '') : place(context, dest, rendered, makedirs)
  },
})

export const getDir = defineFunction({
  name: 'cp.get_dir',
  summary: 'Copies a folder of the tree into a folder on the minion, and lists what it wrote.',
  effect: 'writes',
  params: { path: FOLDER, dest: DEST, saltenv: SALTENV, template: PATH_TEMPLATE, gzip: GZIP },
  async run(args, context) {
    const { path, dest, saltenv } = await withRenderedPaths(args, context)
    const url = requireSaltUrl(path, saltenv)
    const folder = url.path.replace(/\/+$/, '')
    const { files, directories } = await listFolder(context, url)
    const target = (entry: string): string => join(dest, posix.relative(`/${dirname(folder)}`, `/${entry}`))
    const wanted = files.filter(within(folder))
    const inside = [...wanted, ...directories.filter(within(folder))]
    const parents = new Set(inside.map((entry) => dirname(entry)))
    const empty = inside.slice(wanted.length).filter((entry) => !parents.has(entry))
    for (const file of wanted) await copy(context, `salt://${file}?saltenv=${url.saltenv}`, saltenv, target(file), true)
    for (const entry of empty) await context.use(hostFiles).write.makeDirectories(target(entry))
    return inside.length === 0 ? failed(context, []) : [...wanted, ...empty].map(target).sort()
  },
})

export const recv = defineFunction({
  name: 'cp.recv',
  summary: 'Writes the files that `brine-cp` sends.',
  effect: 'writes',
  params: {
    files: required(mapOf(textOrBytes), 'Names and contents.'),
    dest: required(absolutePath, 'An existing folder, or the path for a single file.'),
  },
  async run({ files, dest }, context) {
    const intoFolder = context.use(hostFiles).read.isDirectory(dest)
    if (!intoFolder && (files.size > 1 || dest.endsWith('/')))
      throw new BrineError('not_found', `there is no folder ${dest}`)
    const targets = new Map(
      Array.from(files, ([name, contents]) => [intoFolder ? join(dest, basename(name)) : dest, contents]),
    )
    if (targets.size < files.size) throw new BrineError('invalid', 'two of the files have the same name')
    for (const [path, contents] of targets) await place(context, path, contents, false)
    return new Map(Array.from(targets.keys(), (path) => [path, true]))
  },
})

/** Far above what `brine-cp` sends. */
const MAX_PIECE_BYTES = 64 * 2 ** 20

export const recvChunked = defineFunction({
  name: 'cp.recv_chunked',
  summary: 'Writes one piece of a file that `brine-cp` sends, and makes the folders that lead to it.',
  effect: 'writes',
  params: {
    dest: required(absolutePath, 'The file.'),
    chunk: optional(text, 'The piece, in base64. With None, `dest` is made as a folder.'),
    append: defaulted(flag, false, 'Add to the file rather than replace it.'),
    compressed: defaulted(flag, true, 'Whether the piece is compressed with gzip.'),
    mode: optional(integer, "The file's mode, as a number."),
  },
  async run({ dest, chunk, append, compressed, mode }, context) {
    const { read, write } = context.use(hostFiles)
    await write.makeDirectories(chunk === undefined ? dest : dirname(dest))
    if (chunk === undefined) return true
    const sent = Buffer.from(chunk, 'base64')
    const contents = compressed ? gunzipSync(sent, { maxOutputLength: MAX_PIECE_BYTES }) : sent
    if (!append) await write.replace(dest, contents, { mode })
    else if (read.isFile(dest)) await write.overwrite(dest, contents, 'a')
    else throw new BrineError('not_found', `there is no file ${dest} to add to`)
    return true
  },
})

async function listFolder({ files }: Context, { path, saltenv }: SaltUrl): Promise<Listing> {
  const listing = await files.list(saltenv)
  requireListed(listing, path.replace(/\/*$/, '/').replace(/^\//, ''), saltenv)
  return listing
}

function within(folder: string): (path: string) => boolean {
  const start = folder.replace(/\/*$/, '/')
  return (path) => start === '/' || path.startsWith(start)
}

function requireSaltUrl(path: string, saltenv: string): SaltUrl {
  const url = parseSaltUrl(path, saltenv)
  if (url === undefined) throw new BrineError('invalid', "'path' must be a salt:// URL")
  return url
}

/** Salt's result for a missing source, in a job that does not pass for a success. */
function failed<T>(context: Context, result: T): T {
  context.fail()
  return result
}

async function withRenderedPaths(
  args: { path: string; dest: string; saltenv?: string; template?: string },
  context: Context,
): Promise<{ path: string; dest: string; saltenv: string }> {
  const saltenv = args.saltenv || context.saltenv
  const render = (text: string): Promise<string> => renderArgument(context, text, saltenv, args.template)
  return { path: await render(args.path), dest: await render(args.dest), saltenv }
}

async function copy(
  context: Context,
  source: string,
  saltenv: string,
  dest: string,
  makedirs: boolean,
): Promise<string | false> {
  const copyOf = await cacheSource(context, source, saltenv)
  if (copyOf === undefined) return failed(context, false)
  const intoFolder = dest.endsWith('/') || context.use(hostFiles).read.isDirectory(dest)
  return place(
    context,
    intoFolder ? join(dest, basename(sourceName(source, saltenv).path)) : dest,
    { copyOf },
    makedirs,
  )
}

async function place(context: Context, path: string, contents: Contents, makedirs: boolean): Promise<string> {
  const { read, write } = context.use(hostFiles)
  if (makedirs) await write.makeDirectories(dirname(path))
  else if (!read.isDirectory(dirname(path))) throw new BrineError('not_found', `there is no folder ${dirname(path)}`)
  await write.replace(path, contents)
  return path
}

import { resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { either, flag, integer, listOf, refine, text } from '../../../shared/data/params/types.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import { absolutePath } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import type { Argv } from '../../process/launch.ts'
import { runTool } from '../../process/run-tool.ts'
import { listMembers, type Placed } from '../archives/layout.ts'
import { chooseFormat } from '../archives/member.ts'
import { trimLimit, trimWithNote } from '../archives/params.ts'
import { parseOptions } from '../archives/selection.ts'
import { archives } from '../archives/unpack.ts'
import { hostFiles } from '../backend.ts'
import { expandGlob } from '../host/glob.ts'
import { fileSources } from '../sources/backend.ts'
import { renderArgument } from '../sources/unverified.ts'

const paths = either(
  refine(text, 'paths separated by commas', (written) => written.split(',').map((path) => path.trim())),
  listOf(text),
)
const CWD = optional(text, 'The folder to run in.')
const RUNAS = optional(text, 'The user to run as.')
const TEMPLATE = optional(text, 'The engine that renders the paths, such as `jinja`.')

/** A function that gets these arguments, each a path or a list of paths, rendered by the engine that `template` names. */
function withTemplate<P extends Params & { template: typeof TEMPLATE }>(
  names: readonly (keyof P & string)[],
  definition: ExecutionFunction<P>,
): ExecutionFunction<P> {
  return {
    ...definition,
    async run(args, context) {
      const render = (path: unknown) => renderArgument(context, String(path), context.saltenv, String(args.template))
      const rendered: Record<string, string | string[]> = {}
      for (const name of args.template ? names : []) {
        const given = args[name]
        if (given !== undefined)
          rendered[name] = await (Array.isArray(given) ? Promise.all(given.map(render)) : render(given))
      }
      return definition.run({ ...args, ...rendered }, context)
    },
  }
}

const LISTED_PARAMS = {
  saltenv: optional(text, 'The environment of a `salt://` URL.'),
  source_hash: optional(text, 'The hash of the archive.'),
  use_etag: defaulted(flag, false, 'Downloads it again when its ETag changes.'),
  clean: defaulted(flag, false, 'Drops a download afterwards.'),
}
const NAME = required(text, 'The path or URL of the archive.')

async function membersOf(
  args: Args<typeof LISTED_PARAMS> & { name: string },
  context: Context,
  named: string | undefined,
  strip = 0,
): Promise<Placed[]> {
  const request = {
    ...args,
    saltenv: args.saltenv ?? context.saltenv,
    skip_verify: !args.source_hash,
    keep_source: !args.clean,
  }
  const source = await context.use(fileSources).read.open([{ url: args.name }], request)
  const format = chooseFormat(named, args.name)
  try {
    return await listMembers({ path: await source.path(), format }, { ...parseOptions('', format), strip })
  } finally {
    await source.release?.()
  }
}

export const list = defineFunction({
  name: 'archive.list',
  summary: 'List the members of a tar or zip archive.',
  effect: 'reads',
  params: {
    name: NAME,
    archive_format: optional(text, '`tar` or `zip`. Guessed from the name if left out.'),
    options: optional(text, 'Has no effect: the compression is recognised.'),
    strip_components: optional(integer, 'How many leading folders to drop.'),
    verbose: defaulted(flag, false, 'Sorts them by kind, and names those at the top.'),
    ...LISTED_PARAMS,
  },
  maxPositional: 4,
  async run(args, context) {
    const members = await membersOf(args, context, args.archive_format, args.strip_components)
    const shown = ({ top, path, kind }: Placed): string =>
      `${top === '.' && path !== '.' ? './' : ''}${path}${kind === 'directory' ? '/' : ''}`
    const named = (...kinds: Placed['kind'][]): string[] =>
      members
        .filter(({ kind }) => kinds.includes(kind))
        .map(shown)
        .sort()
    const [dirs, files, links] = [named('directory'), named('file', 'hardlink'), named('symlink')]
    if (!args.verbose) return [...dirs, ...files, ...links].sort()
    const tops = members.filter(({ kind, isTop }) => kind === 'directory' || !isTop).map(({ top }) => `${top}/`)
    const atTop = (names: string[]): string[] => names.filter((name) => !name.includes('/'))
    return {
      dirs,
      files,
      links,
      top_level_dirs: [...new Set(tops)].sort(),
      top_level_files: atTop(files),
      top_level_links: atTop(links),
    }
  },
})

export const isEncrypted = defineFunction({
  name: 'archive.is_encrypted',
  summary: 'Tell whether a zip archive needs a password.',
  effect: 'reads',
  params: { name: NAME, ...LISTED_PARAMS },
  maxPositional: 1,
  run: async (args, context) => (await membersOf(args, context, 'zip')).some(({ encrypted }) => encrypted),
})

export const unzip = withTemplate(['zip_file', 'dest'], {
  name: 'archive.unzip',
  summary: 'Unpack a zip archive, and list its members.',
  effect: 'writes',
  params: {
    zip_file: required(text, 'The path of the archive.'),
    dest: required(text, 'The folder to unpack into.'),
    excludes: defaulted(paths, [], 'Members to leave out.'),
    options: defaulted(text, '', 'Options of unzip: `-j`, `-o`, `-q`.'),
    template: TEMPLATE,
    trim_output: defaulted(trimLimit, false, 'The most members to list; true for 100.'),
    password: optional(text, 'The password.'),
    extract_perms: defaulted(flag, true, 'Keeps the modes that the archive has.'),
  },
  maxPositional: 5,
  unsupported: ['runas'],
  async run(args, context) {
    const archive = { path: args.zip_file, format: 'zip', password: args.password } as const
    const selection = { ...parseOptions(args.options, 'zip'), excluded: args.excludes, keepModes: args.extract_perms }
    const members = await listMembers(archive, selection)
    await context.use(archives).write.unpack(archive, selection, args.dest)
    return trimWithNote(
      members.map(({ name }) => name),
      args.trim_output,
    )
  },
})

export const cmdUnzip = defineFunction({ ...unzip, name: 'archive.cmd_unzip', summary: 'The same as archive.unzip.' })

/** A path that no program can take for an option. */
function asPathOperand(path: string): string {
  return path.startsWith('-') ? `./${path}` : path
}

function operands(context: Context, patterns: readonly string[]): string[] {
  const matching = (pattern: string): string[] =>
    pattern.startsWith('/') ? expandGlob(context.use(hostFiles).read, pattern) : []
  return patterns
    .flatMap((pattern) => (matching(pattern).length > 0 ? matching(pattern) : [pattern]))
    .map(asPathOperand)
}

interface Launching {
  readonly cwd?: string | undefined
  readonly runas?: string | undefined
}

/** Gives all that the program said, since gzip, for one, reports on standard error. */
async function runArchiver(argv: Argv, { cwd, runas }: Launching): Promise<string[]> {
  const { status, stdout, stderr } = await runTool(argv, { cwd, user: runas, env: { LC_ALL: 'C.UTF-8' } })
  if (status !== 0)
    throw new BrineError('failed', `${argv[0]} failed with status ${status}: ${(stderr || stdout).trim()}`)
  return [...bareLines(stdout), ...bareLines(stderr)]
}

export const tar = withTemplate(['tarfile', 'sources', 'dest', 'cwd'], {
  name: 'archive.tar',
  summary: "Run the host's tar, and give its output.",
  effect: 'writes',
  params: {
    options: required(text, 'Its options, ending in `f`, such as `czf`.'),
    tarfile: required(text, 'The path of the archive.'),
    sources: defaulted(paths, [], 'What to pack or unpack.'),
    dest: optional(text, 'The folder to unpack into.'),
    cwd: CWD,
    template: TEMPLATE,
    runas: RUNAS,
  },
  run({ options, tarfile, sources, dest, ...launching }, context) {
    const where = dest === undefined ? [] : ['-C', dest]
    const words = [...splitWords(options, "'options'"), asPathOperand(tarfile), ...where, ...operands(context, sources)]
    return runArchiver(['tar', ...words], launching)
  },
})

export const cmdZip = withTemplate(['zip_file', 'sources', 'cwd'], {
  name: 'archive.cmd_zip',
  summary: "Pack files with the host's zip, and give its output.",
  effect: 'writes',
  params: {
    zip_file: required(text, 'The path of the archive.'),
    sources: required(paths, 'What to pack.'),
    template: TEMPLATE,
    cwd: CWD,
    runas: RUNAS,
  },
  run: (args, context) =>
    runArchiver(['zip', '-r', asPathOperand(args.zip_file), ...operands(context, args.sources)], args),
})

export const zip = withTemplate(['zip_file', 'sources'], {
  name: 'archive.zip',
  summary: 'Pack files and folders into a new zip archive, and list its members.',
  effect: 'writes',
  params: {
    zip_file: required(text, 'The path of the archive.'),
    sources: required(paths, 'What to pack. Absolute paths may hold wildcards.'),
    template: TEMPLATE,
    cwd: optional(absolutePath, 'The folder that the names in the archive, and relative sources, start from.'),
    runas: optional(text, "The user to pack as, with the host's zip."),
    zip64: defaulted(flag, false, 'Has no effect: the format for large archives is used when it is needed.'),
  },
  async run({ zip_file, sources, cwd, runas }, context) {
    const { read, write } = context.use(hostFiles)
    const { listForZip, packAs, zipStream } = await import('../archives/pack-zip.ts')
    const path = resolve(zip_file)
    const members = listForZip(read, operands(context, sources), cwd, path)
    if (runas) await packAs(runas, members, cwd, path)
    else await write.replace(path, zipStream(members))
    return members.map(({ name }) => name)
  },
})

const GZIP_PARAMS = { template: TEMPLATE, runas: RUNAS, options: defaulted(text, '', 'Options of gzip.') }

export const gzip = withTemplate(['sourcefile'], {
  name: 'archive.gzip',
  summary: "Compress a file with the host's gzip.",
  effect: 'writes',
  params: { sourcefile: required(text, 'The path of the file.'), ...GZIP_PARAMS },
  run: (args) => runArchiver(['gzip', ...splitWords(args.options, "'options'"), '--', args.sourcefile], args),
})

export const gunzip = withTemplate(['gzipfile'], {
  name: 'archive.gunzip',
  summary: "Decompress a file with the host's gzip.",
  effect: 'writes',
  params: { gzipfile: required(text, 'The path of the file.'), ...GZIP_PARAMS },
  run: (args) => runArchiver(['gzip', '-d', ...splitWords(args.options, "'options'"), '--', args.gzipfile], args),
})

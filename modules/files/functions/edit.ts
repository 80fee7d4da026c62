import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { joinLines, terminated } from '../../../shared/base/text/lines.ts'
import { defaulted, optional, required, rest } from '../../../shared/data/params/params.ts'
import { anything, flag, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { defineFunction } from '../../api/function.ts'
import { BLOCK_PARAMS, BLOCK_PLACEMENT_PARAMS, replaceBlock } from '../edits/block.ts'
import { COMMENT_PARAMS, commentLines, uncommentLines } from '../edits/comment.ts'
import { editLine, LINE_PARAMS, timeSuffix } from '../edits/line.ts'
import { BACKSLASH_PARAM, mentionsCarriageReturn, REPLACE_PARAMS, replaceText } from '../edits/replace.ts'
import { BACKUP_SUFFIX_PARAM, openTextFile, type TextFile, type TextOptions } from '../host/text-file.ts'
import { fileSources } from '../sources/backend.ts'
import { describeDifference } from '../text/diff.ts'
import { ENCODING_PARAMS } from '../text/encoding.ts'
import { definePathFunction, type HostAccess, PATH } from './host-access.ts'

const DRY_RUN = defaulted(flag, false, 'Writes nothing.')
const SHOW_CHANGES = defaulted(flag, true, 'Gives the diff, not only whether there is one.')

interface Saving {
  readonly backup: string
  readonly dry_run?: boolean
  readonly show_changes?: boolean
}

async function openExisting({ read }: HostAccess, path: string, options?: TextOptions): Promise<TextFile> {
  const file = await openTextFile(read, path, options)
  if (!file.exists) throw new BrineError('not_found', `File not found: ${path}`)
  return file
}

async function commit(host: HostAccess, file: TextFile, after: string, saving: Saving): Promise<string | boolean> {
  const revision = await file.revise(after)
  if (!saving.dry_run) await revision?.save(host.write, { backup: saving.backup })
  return saving.show_changes === false ? revision !== undefined : (revision?.diff ?? '')
}

export const replace = definePathFunction({
  name: 'file.replace',
  summary: 'Replace the matches of a regular expression in a file, and give the diff.',
  effect: 'writes',
  params: {
    path: PATH,
    ...REPLACE_PARAMS,
    backup: BACKUP_SUFFIX_PARAM,
    dry_run: DRY_RUN,
    search_only: defaulted(flag, false, 'Only tells whether the pattern matches.'),
    show_changes: SHOW_CHANGES,
    ignore_if_missing: defaulted(flag, false, 'Gives false for a missing file.'),
    preserve_inode: defaulted(flag, true, 'Has no effect: the file is replaced atomically.'),
    backslash_literal: BACKSLASH_PARAM,
    encoding: ENCODING_PARAMS.encoding,
  },
  async run(path, args, host) {
    if (args.ignore_if_missing && host.read.stat(path) === undefined) return false
    const file = await openExisting(host, path, {
      ...args,
      rawNewlines: mentionsCarriageReturn(args.pattern, args.repl),
    })
    if (args.search_only) return compileRegex(args.pattern, args.flags).test(file.text)
    return commit(host, file, replaceText(file.text, args), args)
  },
})

export const blockreplace = definePathFunction({
  name: 'file.blockreplace',
  summary: 'Replace what is between two markers in a file, and give the diff.',
  effect: 'writes',
  params: {
    path: PATH,
    ...BLOCK_PARAMS,
    backup: BACKUP_SUFFIX_PARAM,
    dry_run: DRY_RUN,
    show_changes: SHOW_CHANGES,
    ...BLOCK_PLACEMENT_PARAMS,
    append_newline: defaulted(flag, false, 'Adds a newline to the content.'),
  },
  async run(path, args, host) {
    const file = await openExisting(host, path)
    return commit(host, file, replaceBlock(file.text, args), args)
  },
})

export const line = definePathFunction({
  name: 'file.line',
  summary: 'Add, replace or delete a line of a file, and give the diff, or false.',
  effect: 'writes',
  params: { path: PATH, ...LINE_PARAMS },
  async run(path, args, host) {
    if (args.quiet && !host.read.isFile(path)) return false
    const file = await openExisting(host, path)
    const saving = { ...args, backup: args.backup ? timeSuffix() : '', dry_run: host.context.opts.get('test') === true }
    return (await commit(host, file, editLine(file.text, args), saving)) || false
  },
})

export const commentLine = definePathFunction({
  name: 'file.comment_line',
  summary: 'Comment or uncomment the lines that match, and give the diff, or false.',
  effect: 'writes',
  params: {
    path: PATH,
    ...COMMENT_PARAMS,
    cmnt: defaulted(flag, true, 'If false, uncomments.'),
    backup: BACKUP_SUFFIX_PARAM,
  },
  async run(path, args, host) {
    const file = await openExisting(host, path)
    return (await commit(host, file, (args.cmnt ? commentLines : uncommentLines)(file.text, args), args)) || false
  },
})

function commenter(name: `file.${string}`, summary: string, cmnt: boolean) {
  return defineFunction({
    name,
    summary,
    effect: 'writes',
    params: { path: PATH, ...COMMENT_PARAMS, backup: BACKUP_SUFFIX_PARAM },
    run: (args, context) => commentLine.run({ ...args, cmnt }, context),
  })
}

export const comment = commenter('file.comment', 'Comment the lines that match, and give the diff, or false.', true)
export const uncomment = commenter(
  'file.uncomment',
  'Uncomment the lines that match, and give the diff, or false.',
  false,
)

function lineWriter(
  name: `file.${string}`,
  summary: string,
  verb: string,
  put: (host: HostAccess, path: string, text: string) => Promise<unknown>,
) {
  return definePathFunction({
    name,
    summary,
    effect: 'writes',
    params: {
      path: PATH,
      lines: rest('The lines.'),
      args: optional(oneOrMore(anything), 'The lines, for those that look like keywords.'),
    },
    async run(path, { lines, args = lines }, host) {
      await put(host, path, joinLines(args.map(str)))
      return `${verb} ${args.length} lines to "${path}"`
    },
  })
}

export const append = lineWriter(
  'file.append',
  'Add lines at the end of a file.',
  'Wrote',
  async (host, path, added) => {
    const file = await openExisting(host, path)
    return commit(host, file, terminated(file.text) + added, { backup: '' })
  },
)

export const prepend = lineWriter(
  'file.prepend',
  'Add lines at the start of a file.',
  'Prepended',
  async (host, path, added) => {
    const file = await openTextFile(host.read, path)
    return commit(host, file, added + file.text, { backup: '' })
  },
)

export const write = lineWriter('file.write', 'Make a file hold these lines.', 'Wrote', (host, path, lines) =>
  /^\/(proc|sys|dev)\//.test(host.read.realpath(path))
    ? host.write.overwrite(path, lines)
    : host.write.replace(path, lines),
)

export const getDiff = defineFunction({
  name: 'file.get_diff',
  summary: 'Give the diff between two files, each a local path or a `salt://` URL.',
  effect: 'reads',
  params: {
    file1: required(text, 'The old file.'),
    file2: required(text, 'The new file.'),
    saltenv: optional(text, 'The environment of a `salt://` URL.'),
    show_filenames: defaulted(flag, true, 'Names the files in the diff.'),
    show_changes: SHOW_CHANGES,
  },
  unsupported: ['template', 'source_hash_file1', 'source_hash_file2'],
  async run({ file1, file2, saltenv, show_filenames, show_changes }, context) {
    const load = async (url: string): Promise<Uint8Array> =>
      (await context.use(fileSources).read.open([{ url }], { saltenv: saltenv ?? context.saltenv })).bytes()
    const [before, after] = [await load(file1), await load(file2)]
    if (Buffer.compare(before, after) === 0) return ''
    return show_changes
      ? describeDifference(before, after, show_filenames ? [file1, file2] : undefined)
      : '<show_changes=False>'
  },
})

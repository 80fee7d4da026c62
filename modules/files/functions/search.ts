import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { linesWithEndings } from '../../../shared/base/text/lines.ts'
import { defaulted, required, rest } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { compileRegex, RegexFlag } from '../../../shared/data/python/regex.ts'
import { strip } from '../../../shared/data/python/text.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { mentionsCarriageReturn, REPLACE_PARAMS } from '../edits/replace.ts'
import { expandGlob } from '../host/glob.ts'
import type { FileReader } from '../host/reader.ts'
import { definePathFunction, PATH } from './host-access.ts'

/** Nothing is written back, so bytes that are not UTF-8 do no harm. */
export function searchableText(read: FileReader, path: string, pattern = ''): string | undefined {
  const bytes = read.bytes(path)
  const decoded = bytes && new TextDecoder().decode(bytes)
  return mentionsCarriageReturn(pattern) ? decoded : decoded?.replaceAll('\r\n', '\n')
}

export const search = definePathFunction({
  name: 'file.search',
  summary: 'Tell whether a regular expression matches in a file.',
  effect: 'reads',
  params: {
    path: PATH,
    pattern: REPLACE_PARAMS.pattern,
    flags: REPLACE_PARAMS.flags,
    bufsize: REPLACE_PARAMS.bufsize,
    ignore_if_missing: defaulted(flag, false, 'Gives false for a missing file.'),
    multiline: defaulted(flag, false, 'Adds the flag MULTILINE.'),
  },
  run(path, { pattern, flags, ignore_if_missing, multiline }, { read }) {
    const contents = searchableText(read, path, pattern)
    if (contents === undefined && !ignore_if_missing) throw new BrineError('not_found', `File not found: ${path}`)
    return contents !== undefined && compileRegex(pattern, flags | (multiline ? RegexFlag.MULTILINE : 0)).test(contents)
  },
})

export const contains = definePathFunction({
  name: 'file.contains',
  summary: 'Tell whether a file holds some text.',
  effect: 'reads',
  params: { path: PATH, text: required(text, 'The text.') },
  run: (path, args, { read }) => searchableText(read, path)?.includes(args.text.trim()) ?? false,
})

export const containsRegex = definePathFunction({
  name: 'file.contains_regex',
  summary: 'Tell whether a regular expression matches in some line of a file.',
  effect: 'reads',
  params: {
    path: PATH,
    regex: REPLACE_PARAMS.pattern,
    lchar: defaulted(text, '', 'Characters to drop from the start of each line.'),
  },
  run: (path, { regex, lchar }, { read }) =>
    linesWithEndings(searchableText(read, path) ?? '').some((line) =>
      compileRegex(regex).test(strip(line, 'left', lchar)),
    ),
})

export const containsGlob = definePathFunction({
  name: 'file.contains_glob',
  summary: 'Tell whether the whole of a file matches a shell pattern.',
  effect: 'reads',
  params: { path: PATH, glob_expr: required(text, 'The pattern.') },
  run(path, { glob_expr }, { read }) {
    const contents = searchableText(read, path)
    return contents !== undefined && fnmatch(contents, glob_expr)
  },
})

export const grep = definePathFunction({
  name: 'file.grep',
  summary: 'Run grep on the files that match a path, and give what cmd.run_all does.',
  effect: 'reads',
  params: { path: PATH, pattern: required(text, 'What to look for.'), options: rest('Options of grep, such as `-i`.') },
  run(path, { pattern, options }, { read, context }) {
    const paths = expandGlob(read, path)
    const argv = [
      'grep',
      ...options.map((option) => str(option).trim()),
      '-e',
      pattern,
      '--',
      ...(paths.length > 0 ? paths : [path]),
    ]
    return context.invoke('cmd.run_all', [argv], Dict.of({ python_shell: false }))
  },
})

import { dirname } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { missingLines } from '../../../../modules/files/edits/add-lines.ts'
import { BLOCK_PARAMS, BLOCK_PLACEMENT_PARAMS, replaceBlock } from '../../../../modules/files/edits/block.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { sourceList } from '../../../../modules/files/sources/params.ts'
import { unifiedDiff } from '../../../../modules/files/text/diff.ts'
import { ENCODING_PARAMS, readUtf8 } from '../../../../modules/files/text/encoding.ts'
import { BACKUP_SUFFIX_PARAM, openTextFile, type TextFile } from '../../../../modules/files/text/text-file.ts'
import { BrineError } from '../../../../shared/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../../shared/params/params.ts'
import { anything, flag, listOf, oneOrMore, text } from '../../../../shared/params/types.ts'
import { bareLines, joinLines, terminated } from '../../../../shared/text/lines.ts'
import { str } from '../../../../shared/values/repr.ts'
import { change, converged, type Plan } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'
import { accumulatorsOf, feeds } from '../content/accumulated.ts'
import { SHOW_CHANGES_PARAM } from '../content/plan-file.ts'
import { engineName, renderSource, VARIABLE_PARAMS, variablesOf } from '../content/template.ts'
import { definePathState, MAKEDIRS_PARAM, type PathProbe, requireParent } from '../path-state.ts'
import { FILE_NAME, openExisting, planEdit } from './plan-edit.ts'

const SOURCED_PARAMS = {
  source: optional(sourceList, 'A file that holds the text.'),
  source_hash: optional(text, 'Its hash, which is checked if given.'),
  sources: defaulted(listOf(sourceList), [], 'Several such files.'),
  source_hashes: defaulted(listOf(text), [], 'Their hashes.'),
  template: defaulted(engineName, 'jinja', 'The engine that renders the sources.'),
  ...VARIABLE_PARAMS,
}

const ADDING_PARAMS = {
  name: FILE_NAME,
  text: optional(oneOrMore(anything), 'The text, or a list of pieces, each added unless the file holds it.'),
  makedirs: MAKEDIRS_PARAM,
  ignore_whitespace: defaulted(flag, true, 'Ignores spacing when it looks for the text.'),
  ...SOURCED_PARAMS,
  ...ENCODING_PARAMS,
}

export const append = definePathState({
  name: 'file.append',
  summary: 'Add text at the end of a file, unless the file holds it.',
  params: ADDING_PARAMS,
  examples: ['/etc/profile: {file.append: [{text: umask 027}]}'],
  async plan(path, args, probe) {
    const file = await openTextFile(probe.read(hostFiles), path, args)
    const added = missingLines(file.text, await chunksOf(probe, args), args.ignore_whitespace)
    const after = added.length === 0 ? file.text : terminated(file.text) + joinLines(added)
    // Salt compares bare lines here, and joins the diff's own lines with one more newline.
    const diff = unifiedDiff(terminated(file.text), terminated(after))
      .replace(/^(?:--- |\+\+\+ |@@ .* @@)$/gm, '$&\n')
      .slice(0, -1)
    return planAddition(probe, path, file, {
      after,
      diff,
      makedirs: args.makedirs,
      done: `Appended ${added.length} lines`,
    })
  },
})

export const prepend = definePathState({
  name: 'file.prepend',
  summary: 'Add text at the start of a file, unless the file holds it.',
  params: { ...ADDING_PARAMS, header: defaulted(flag, false, 'Adds the text unless the file starts with it.') },
  async plan(path, args, probe) {
    const file = await openTextFile(probe.read(hostFiles), path, args)
    const chunks = await chunksOf(probe, args)
    const header = chunks.flatMap(bareLines)
    const missingHeader = terminated(file.text).startsWith(joinLines(header)) ? [] : header
    const added = args.header ? missingHeader : missingLines(file.text, chunks, args.ignore_whitespace)
    const after = joinLines(added) + file.text
    return planAddition(probe, path, file, { after, makedirs: args.makedirs, done: `Prepended ${added.length} lines` })
  },
})

interface Addition {
  readonly after: string
  readonly diff?: string
  readonly makedirs: boolean
  readonly done: string
}

async function planAddition(
  probe: PathProbe,
  path: string,
  file: TextFile,
  { after, diff, makedirs, done }: Addition,
): Promise<Plan> {
  const revision = await file.revise(after)
  if (revision === undefined && file.exists) return converged(`File ${path} is in correct state`)
  requireParent(probe, path, makedirs, `${path}: file not found`)
  const changes = revision ? { diff: diff ?? revision.diff } : { new: path }
  return change({
    comment: `File ${path} is set to be ${file.exists ? 'updated' : 'created'}`,
    changes: file.exists ? changes : { new: path },
    async apply(host) {
      const write = host.write(hostFiles)
      await write.makeDirectories(dirname(path))
      await (revision ? revision.save(write) : write.replace(path, ''))
      return { comment: done, changes }
    },
  })
}

export const blockreplace = definePathState({
  name: 'file.blockreplace',
  summary: 'Keep what is between two markers in a file as given.',
  params: {
    name: FILE_NAME,
    ...BLOCK_PARAMS,
    ...BLOCK_PLACEMENT_PARAMS,
    ...SOURCED_PARAMS,
    backup: BACKUP_SUFFIX_PARAM,
    show_changes: SHOW_CHANGES_PARAM,
    ...ENCODING_PARAMS,
  },
  async plan(path, args, probe) {
    const file = await openExisting(probe, path, args)
    const all = [...accumulatorsOf(probe, path).values()]
    const own = all.filter(({ feeders }) => feeders.some((feeder) => feeds(feeder, probe.low)))
    const accumulated = (own.length > 0 ? own : all).flatMap(({ chunks }) => chunks.map(str))
    const given = args.content === '' ? accumulated : [args.content, ...accumulated]
    const content = given.join('\n') + (await sourcedTexts(probe, args)).join('')
    return planEdit(file, replaceBlock(file.text, { ...args, content }), args)
  },
})

async function chunksOf(probe: Probe, args: Args<typeof ADDING_PARAMS>): Promise<string[]> {
  const sourced = await sourcedTexts(probe, args)
  const chunks = sourced.length > 0 ? sourced : args.text?.map(str)
  if (chunks === undefined)
    throw new BrineError('invalid', "There is nothing to add: give 'text', 'source' or 'sources'")
  return chunks
}

async function sourcedTexts(probe: Probe, args: Args<typeof SOURCED_PARAMS>): Promise<string[]> {
  const { source = [], source_hash, sources, source_hashes, template: engine } = args
  if (source.length > 0 && sources.length > 0)
    throw new BrineError('invalid', 'source and sources are mutually exclusive')
  if (source_hash && source_hashes.length > 0)
    throw new BrineError('invalid', 'source_hash and source_hashes are mutually exclusive')
  const texts = []
  for (const [index, candidates] of (source.length > 0 ? [source] : sources).entries()) {
    // Salt takes a web source here without a hash, and fetches it on every run.
    const request = { saltenv: probe.origin.saltenv, source_hash: source_hash ?? source_hashes[index], use_etag: true }
    const opened = await probe.read(fileSources).open(candidates, request)
    const bytes = await (engine
      ? renderSource(probe, opened, { engine, variables: variablesOf(args) }, {})
      : opened.bytes())
    texts.push(readUtf8(bytes, opened.label))
  }
  return texts
}

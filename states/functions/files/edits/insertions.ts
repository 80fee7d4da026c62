import { dirname } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { missingHeader, missingLines } from '../../../../modules/files/edits/add-lines.ts'
import { BLOCK_PARAMS, BLOCK_PLACEMENT_PARAMS, replaceBlock } from '../../../../modules/files/edits/block.ts'
import { BACKUP_SUFFIX_PARAM, openTextFile, type TextFile } from '../../../../modules/files/host/text-file.ts'
import { unifiedDiff } from '../../../../modules/files/text/diff.ts'
import { ENCODING_PARAMS } from '../../../../modules/files/text/encoding.ts'
import { joinLines, terminated } from '../../../../shared/base/text/lines.ts'
import { defaulted } from '../../../../shared/data/params/params.ts'
import { flag } from '../../../../shared/data/params/types.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import { change, converged, type Plan } from '../../../api/plan.ts'
import { definePathState, MAKEDIRS_PARAM, type PathProbe, requireParent } from '../common/path-state.ts'
import { accumulatorsOf, feeds } from '../content/accumulated.ts'
import { SHOW_CHANGES_PARAM } from '../content/plan-file.ts'
import { ADDED_TEXT_PARAMS, chunksOf, SOURCED_PARAMS, sourcedTexts } from './added-text.ts'
import { linesOfOthers, otherBlocks } from './neighbours.ts'
import { FILE_NAME, openExisting, planEdit } from './plan-edit.ts'

const ADDING_PARAMS = {
  name: FILE_NAME,
  ...ADDED_TEXT_PARAMS,
  makedirs: MAKEDIRS_PARAM,
  ignore_whitespace: defaulted(flag, true, 'Ignores spacing when it looks for the text.'),
  ...ENCODING_PARAMS,
}

export const append = definePathState({
  name: 'file.append',
  summary: 'Add text at the end of a file, unless the file holds it.',
  params: ADDING_PARAMS,
  examples: ['/etc/profile: {file.append: [{text: umask 027}]}'],
  async plan(path, args, probe) {
    const file = await openTextFile(probe.read(hostFiles), path, args)
    const added = missingLines(file.text, await chunksOf(probe, path, args), args.ignore_whitespace)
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
    const chunks = await chunksOf(probe, path, args)
    const added = args.header
      ? missingHeader(file.text, chunks, await linesOfOthers(probe, path, file.text))
      : missingLines(file.text, chunks, args.ignore_whitespace)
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
  return change({
    comment: `File ${path} is set to be ${file.exists ? 'updated' : 'created'}`,
    changes: revision ? { diff: diff ?? revision.diff } : { new: path },
    async apply(host) {
      const write = host.write(hostFiles)
      await write.makeDirectories(dirname(path))
      if (revision) await revision.save(write)
      else await write.replace(path, '')
      return { comment: done }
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
    const content = given.join('\n') + (await sourcedTexts(probe, path, args)).join('')
    const otherStarts = otherBlocks(probe, path).map(({ start }) => start)
    return planEdit(file, replaceBlock(file.text, { ...args, content }, otherStarts), args)
  },
})

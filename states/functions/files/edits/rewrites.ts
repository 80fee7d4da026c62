import { hostFiles } from '../../../../modules/files/backend.ts'
import {
  COMMENT_PARAMS,
  commentLines,
  hasActiveLine,
  hasCommentedLine,
  uncommentLines,
} from '../../../../modules/files/edits/comment.ts'
import { KEY_VALUE_PARAMS, setKeyValues } from '../../../../modules/files/edits/key-value.ts'
import { editLine, LINE_PARAMS, timeSuffix } from '../../../../modules/files/edits/line.ts'
import {
  BACKSLASH_PARAM,
  mentionsCarriageReturn,
  REPLACE_PARAMS,
  replaceOnce,
} from '../../../../modules/files/edits/replace.ts'
import { fileMode, OWNER_PARAMS } from '../../../../modules/files/host/permissions.ts'
import { BACKUP_SUFFIX_PARAM, openTextFile, type Revision } from '../../../../modules/files/host/text-file.ts'
import { ENCODING_PARAMS } from '../../../../modules/files/text/encoding.ts'
import { defaulted, optional } from '../../../../shared/data/params/params.ts'
import { anything, flag, mapOf, text } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import { requireOwner } from '../common/ownership.ts'
import { definePathState, isEmpty, requireParent } from '../common/path-state.ts'
import { SHOW_CHANGES_PARAM } from '../content/plan-file.ts'
import { linesOfOthers } from './neighbours.ts'
import { FILE_NAME, NO_CHANGES, openExisting, planEdit } from './plan-edit.ts'

const IGNORE_IF_MISSING = defaulted(flag, false, 'Accepts a missing file.')

export const replace = definePathState({
  name: 'file.replace',
  summary: 'Replace the matches of a regular expression in a file.',
  params: {
    name: FILE_NAME,
    ...REPLACE_PARAMS,
    backup: BACKUP_SUFFIX_PARAM,
    show_changes: SHOW_CHANGES_PARAM,
    ignore_if_missing: IGNORE_IF_MISSING,
    backslash_literal: BACKSLASH_PARAM,
    ...ENCODING_PARAMS,
  },
  examples: ["/etc/ssh/sshd_config: {file.replace: [{pattern: '^#?Port .*'}, {repl: Port 2222}]}"],
  async plan(path, args, probe) {
    if (args.ignore_if_missing && probe.read(hostFiles).stat(path) === undefined) return converged(NO_CHANGES)
    const file = await openExisting(probe, path, {
      ...args,
      rawNewlines: mentionsCarriageReturn(args.pattern, args.repl),
    })
    const after = replaceOnce(file.text, args)
    if (after !== file.text && replaceOnce(after, args) !== after)
      probe.warn('The pattern still matches after the replacement, so the next run will change the file again')
    return planEdit(file, after, args)
  },
})

export const line = definePathState({
  name: 'file.line',
  summary: 'Add, replace or delete a line of a file.',
  params: {
    name: FILE_NAME,
    ...LINE_PARAMS,
    create: defaulted(flag, false, 'Creates a missing file.'),
    ...OWNER_PARAMS,
    file_mode: optional(fileMode, 'The mode of the file.'),
    ...ENCODING_PARAMS,
  },
  async plan(path, args, probe) {
    const read = probe.read(hostFiles)
    const file = await (args.create ? openTextFile(read, path, args) : openExisting(probe, path, args))
    requireParent(probe, path, false, 'Parent directory not present')
    const permissions = { ...(await requireOwner(probe, args)), mode: args.file_mode }
    const revision = await file.revise(
      editLine(file.text, { ...args, linesOfOthers: await linesOfOthers(probe, path, file.text) }),
    )
    const stats = read.stat(path)
    const changes = {
      ...(revision && { diff: args.show_changes ? revision.diff : true }),
      ...(stats ? await read.permissionChanges(stats, permissions) : !revision && { new: path }),
    }
    if (isEmpty(changes)) return converged(NO_CHANGES)
    return change({
      comment: 'Changes would be made',
      changes,
      async apply(host) {
        const write = host.write(hostFiles)
        if (revision) await revision.save(write, { ...permissions, backup: args.backup ? timeSuffix() : '' })
        else if (stats) await write.setPermissions(path, permissions)
        else await write.replace(path, '', permissions)
        return { comment: 'Changes were made' }
      },
    })
  },
})

export const comment = definePathState({
  name: 'file.comment',
  summary: 'Comment the lines of a file that match.',
  params: {
    name: FILE_NAME,
    ...COMMENT_PARAMS,
    backup: BACKUP_SUFFIX_PARAM,
    ignore_missing: defaulted(flag, false, 'Accepts a file in which nothing matches.'),
    ...ENCODING_PARAMS,
  },
  async plan(path, args, probe) {
    const file = await openExisting(probe, path, args)
    const revision = await file.revise(commentLines(file.text, args))
    if (revision !== undefined) return planCommenting(path, revision, args.backup, 'Commented')
    if (hasCommentedLine(file.text, args)) return converged('Pattern already commented')
    return args.ignore_missing
      ? converged('Pattern not found and ignore_missing set to True')
      : blocked(`${args.regex}: Pattern not found`)
  },
})

export const uncomment = definePathState({
  name: 'file.uncomment',
  summary: 'Uncomment the lines of a file that match.',
  params: { name: FILE_NAME, ...COMMENT_PARAMS, backup: BACKUP_SUFFIX_PARAM, ...ENCODING_PARAMS },
  async plan(path, args, probe) {
    const file = await openExisting(probe, path, args)
    const revision = await file.revise(uncommentLines(file.text, args))
    if (revision !== undefined) return planCommenting(path, revision, args.backup, 'Uncommented')
    return hasActiveLine(file.text, args)
      ? converged('Pattern already uncommented')
      : blocked(`${args.regex}: Pattern not found`)
  },
})

function planCommenting(path: string, revision: Revision, backup: string, verb: string): Plan {
  return change({
    comment: `File ${path} is set to be updated`,
    changes: { diff: revision.diff },
    async apply(host) {
      await revision.save(host.write(hostFiles), { backup })
      return { comment: `${verb} lines successfully` }
    },
  })
}

export const keyvalue = definePathState({
  name: 'file.keyvalue',
  summary: 'Set the values of keys in a file of `key=value` lines.',
  params: {
    name: FILE_NAME,
    key: optional(text, 'The key.'),
    value: optional(anything, 'Its value.'),
    key_values: optional(mapOf(anything), 'Several keys with their values.'),
    ...KEY_VALUE_PARAMS,
    show_changes: SHOW_CHANGES_PARAM,
    ignore_if_missing: IGNORE_IF_MISSING,
    search_only: defaulted(flag, false, 'Has no effect in Salt, so only false is accepted.'),
    ...ENCODING_PARAMS,
  },
  async plan(path, args, probe) {
    const { key, value, key_values } = args
    const single = key === undefined || value === undefined ? undefined : new Map([[key, value]])
    if (single && key_values) return refused('file.keyvalue can not combine key_values with key and value')
    if (args.search_only) return refused("Brine does not support the argument 'search_only' of file.keyvalue")
    const wanted = single ?? key_values
    if (!wanted?.size) return refused('file.keyvalue key and value not supplied and key_values is empty')
    if (args.ignore_if_missing && probe.read(hostFiles).stat(path) === undefined)
      return converged(`unable to open ${path}`)
    const file = await openExisting(probe, path, args)
    const { text: after, diff, changedLines } = setKeyValues(file.text, wanted, args)
    const revision = await file.revise(after)
    if (revision === undefined) return converged(NO_CHANGES)
    return change({
      comment: `File ${path} is set to be changed (${changedLines} lines)`,
      changes: { diff: args.show_changes ? diff : '<show_changes=False>' },
      async apply(host) {
        await revision.save(host.write(hostFiles))
        return { comment: `Changed ${changedLines} lines` }
      },
    })
  },
})

import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileMode } from '../../../../modules/files/host/permissions.ts'
import { decodeText, ENCODING_PARAMS, encodeText } from '../../../../modules/files/text/encoding.ts'
import { withoutByteOrderMark } from '../../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { anything, dict, flag, oneOrMore, readAs, refine, text } from '../../../../shared/data/params/types.ts'
import { traverse } from '../../../../shared/data/traverse.ts'
import { equals, isTruthy } from '../../../../shared/data/values/compare.ts'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { merge } from '../../../../shared/data/values/merge.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import type { Value } from '../../../../shared/data/values/value.ts'
import { change, converged, type Plan, refused } from '../../../api/plan.ts'
import { OWNERSHIP_PARAMS, requireOwner } from '../common/ownership.ts'
import { definePathState, MAKEDIRS_PARAM } from '../common/path-state.ts'
import { CHECK_PARAMS } from './check-command.ts'
import { BACKUP_PARAM, planFile, SHOW_CHANGES_PARAM } from './plan-file.ts'

const options = refine(
  oneOrMore(dict),
  'a dict, or a list of dicts',
  (parts) => new Dict(parts.flatMap((part) => [...part])),
)

const PARAMS = {
  name: required(text, 'The path of the file.'),
  dataset: optional(anything, 'The data.'),
  dataset_pillar: optional(text, 'The pillar key that holds the data.'),
  serializer: optional(text, '`yaml` (if left out), `json`, `python`, `toml`, `configparser` or `keyvalue`.'),
  formatter: optional(text, 'An older name for `serializer`.'),
  serializer_opts: defaulted(options, [], 'Options for writing, such as `indent`.'),
  deserializer_opts: defaulted(options, [], 'Options for reading the file with `merge_if_exists`.'),
  merge_if_exists: defaulted(flag, false, 'Merges the data into what the file holds.'),
  ...OWNERSHIP_PARAMS,
  mode: optional(fileMode, 'The mode.'),
  makedirs: MAKEDIRS_PARAM,
  create: defaulted(flag, true, 'If false, a missing file stays missing.'),
  backup: BACKUP_PARAM,
  show_changes: SHOW_CHANGES_PARAM,
  ...ENCODING_PARAMS,
  ...CHECK_PARAMS,
}

export const serialize = definePathState({
  name: 'file.serialize',
  summary: 'Keep a file holding some data, as YAML, JSON or another format.',
  params: PARAMS,
  examples: ['/etc/app.json: {file.serialize: [{serializer: json}, {dataset: {port: 8080}}]}'],
  async plan(path, args, probe) {
    const read = probe.read(hostFiles)
    if (!args.create && !read.isFile(path)) return converged(`File ${path} is not present and is not set for creation`)
    const problem = findProblem(args)
    if (problem !== undefined) return refused(problem)
    const dataset = args.dataset_pillar ? traverse(probe.pillar, args.dataset_pillar) : args.dataset
    if (dataset === undefined) return refused(`Pillar ${args.dataset_pillar} does not exist`)
    const format = (args.serializer ?? args.formatter ?? 'yaml').toLowerCase()
    const serializer = (await import('../../../../modules/files/text/serializers.ts')).SERIALIZERS.get(format)
    if (serializer === undefined) return refused(`Brine does not support the serializer '${format}'`)
    if (args.deserializer_opts.size > 0 && !args.merge_if_exists)
      probe.warn("The 'deserializer_opts' option is ignored unless merge_if_exists is set to True.")

    const stored = args.merge_if_exists ? read.bytes(path) : undefined
    const existing =
      (stored &&
        (await serializer.load(withoutByteOrderMark(await decodeText(stored, path, args)), args.deserializer_opts))) ??
      null
    if (existing !== null && !(existing instanceof Dict && dataset instanceof Dict))
      return refused(`merge_if_exists needs both ${path} and the dataset to hold a dict`)
    // The keys of a JSON file are text, so the key 80 has to meet "80".
    const merging = existing !== null && format === 'json' ? withTextKeys(dataset) : dataset
    const data = existing instanceof Dict && merging instanceof Dict ? merge(existing, merging) : dataset
    const isMerged = existing !== null && equals(existing, data)
    const body = isMerged
      ? stored
      : await encodeText(`${await serializer.dump(data, args.serializer_opts, args.encoding !== undefined)}\n`, args)
    const permissions = { ...(await requireOwner(probe, args)), mode: args.mode }
    const { makedirs, show_changes: showChanges, backup } = args
    const plan = await planFile(probe, { path, body, permissions, makedirs, showChanges, backup, check: args })
    return existing instanceof Dict && data instanceof Dict && !isMerged && showChanges
      ? reportingDiff(plan, dataDiff(existing, data))
      : plan
  },
})

function findProblem({ serializer, formatter, dataset, dataset_pillar }: Args<typeof PARAMS>): string | undefined {
  if (serializer && formatter) return 'Only one of serializer and formatter are allowed'
  if (isTruthy(dataset) && dataset_pillar) return "Only one of 'dataset' and 'dataset_pillar' is permitted"
  return dataset === undefined && !dataset_pillar ? "Neither 'dataset' nor 'dataset_pillar' was defined" : undefined
}

function withTextKeys(value: Value): Value {
  if (!(value instanceof Dict)) return value
  return new Dict(Array.from(value, ([key, each]) => [typeof key === 'number' ? str(key) : key, withTextKeys(each)]))
}

/** After a merge, Salt reports how the data differs and not the text. */
function reportingDiff(plan: Plan, diff: Dict): Plan {
  if (plan.kind !== 'change') return plan
  const changes = readAs(dict, fromPlain(plan.changes), 'changes').set('diff', diff)
  return change({ ...plan, changes })
}

function dataDiff(before: Dict, after: Dict): Dict {
  const diff = new Dict()
  for (const [key, value] of after) {
    const old = before.get(key)
    if (old !== undefined && equals(old, value)) continue
    diff.set(
      key,
      old instanceof Dict && value instanceof Dict
        ? dataDiff(old, value)
        : Dict.of({ new: value, old: old === undefined ? '<_null_>' : old }),
    )
  }
  return diff
}

import { unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import { TARGET_TYPES, type TargetType } from '../../../shared/targeting/target-types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { DELIMITER, mergeOver } from './lookup.ts'

const TARGET = required(anything, 'The target.')
const MINION_ID = optional(text, "An id to match in place of this minion's.")
const TARGET_TYPE = defaulted(oneOf(...TARGET_TYPES), 'compound', 'The type of the targets.')

interface Question {
  readonly minion_id?: string
  readonly delimiter?: string
}

async function matches(expression: Value, type: TargetType, question: Question, context: Context): Promise<boolean> {
  const { opts, grains } = context
  const nodegroups = (type === 'compound' || type === 'nodegroup') && opts.get('nodegroups')
  const target = parseTarget(expression, type, {
    ...question,
    nodegroups: nodegroups instanceof Dict ? nodegroups : undefined,
  })
  const pillar = target.needsPillar ? await context.pillar() : undefined
  return target.matches({
    // A getter, so that the pillar cache ties a result to one minion only if its id was looked at.
    get id() {
      return question.minion_id ?? str(opts.get('id') ?? '')
    },
    grains,
    pillar,
  })
}

function matcher(type: TargetType, what: string, params: { tgt: typeof TARGET }): ExecutionFunction<typeof params> {
  return {
    name: `match.${type}`,
    summary: `Tells whether this minion matches ${what}.`,
    effect: 'pure',
    params,
    run: ({ tgt, ...question }, context) => matches(tgt, type, question, context),
  }
}

const BY_ID = { tgt: TARGET, minion_id: MINION_ID }
const BY_DATA = { tgt: TARGET, delimiter: DELIMITER }

export const glob = matcher('glob', 'a glob on its id', BY_ID)
export const list = matcher('list', 'a list of ids', BY_ID)
export const pcre = matcher('pcre', 'a regular expression on its id', BY_ID)
export const compound = matcher('compound', 'a compound target', BY_ID)
export const grain = matcher('grain', 'a glob on a grain', BY_DATA)
export const grainPcre = matcher('grain_pcre', 'a regular expression on a grain', BY_DATA)
export const pillar = matcher('pillar', 'a glob on a pillar value', BY_DATA)
export const pillarPcre = matcher('pillar_pcre', 'a regular expression on a pillar value', BY_DATA)
export const ipcidr = matcher('ipcidr', 'an address or a subnet', { tgt: TARGET })

export const filterBy = defineFunction({
  name: 'match.filter_by',
  summary: 'Picks the first entry of a table whose key is a target that this minion matches.',
  effect: 'pure',
  params: {
    lookup: required(dict, 'The table.'),
    tgt_type: TARGET_TYPE,
    minion_id: MINION_ID,
    merge: optional(anything, 'A dict to merge over an entry that matches.'),
    merge_lists: defaulted(flag, false, 'Joins lists while merging.'),
    default: defaulted(anything, 'default', 'The key of the entry to use when none matches.'),
  },
  async run(args, context) {
    for (const [target, entry] of args.lookup) {
      // The key of the default entry need not be a target of this type.
      if (target === args.default && unlessRefused(() => parseTarget(target, args.tgt_type)) === undefined) continue
      if (await matches(target, args.tgt_type, args, context)) return mergeOver(entry, args.merge, args.merge_lists)
    }
    return args.lookup.get(args.default)
  },
})

export const searchBy = defineFunction({
  name: 'match.search_by',
  summary: 'Lists the keys of a table whose lists of targets this minion matches, or gives None.',
  effect: 'pure',
  params: { lookup: required(dict, 'The table.'), tgt_type: TARGET_TYPE, minion_id: MINION_ID },
  async run(args, context) {
    const found: Value[] = []
    for (const [key, targets] of args.lookup)
      for (const target of asItems(targets)) if (await matches(target, args.tgt_type, args, context)) found.push(key)
    return found.length > 0 ? found : null
  },
})

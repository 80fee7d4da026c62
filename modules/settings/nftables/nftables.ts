import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { keywords, optional, required } from '../../../shared/data/params/params.ts'
import { integer, text } from '../../../shared/data/params/types.ts'
import { orNothing } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { needing } from '../../process/needing.ts'
import { runChecked } from '../../process/run-tool.ts'
import {
  CHAIN,
  type Chain,
  chainName,
  deleteCommand,
  FAMILY,
  flushCommand,
  HOOK,
  hookClause,
  identifier,
  insertCommand,
  nftables,
  POLICY,
  TABLE,
  tableName,
} from './backend.ts'
import { buildRule, ruleText } from './rule.ts'

const defineFunction = needing('nft')

const RULE = required(ruleText, 'The rule, as `nft` takes it.')
const POSITION = optional(orNothing(integer, 0), "A rule's handle.")
const IN_CHAIN = { table: TABLE, chain: CHAIN }

const verdict = (subject: string, result: boolean) => ({
  result,
  comment: `${subject} ${result ? 'exists' : 'does not exist'}`,
})
const describe = ({ chain, table, family }: Chain) => `chain ${chain} in table ${table} in family ${family}`

async function done(command: string, context: Context) {
  await context.use(nftables).write.run(command)
  return { result: true, comment: `Ran nft ${command}` }
}

async function handlesOf(args: Chain & { rule: string }, context: Context): Promise<number[]> {
  const table = await context.use(nftables).read.table(args)
  return table?.chains.has(args.chain) ? table.handlesOf(args.chain, args.rule) : []
}

async function addUnlessThere(args: Chain & { rule: string }, command: string, context: Context) {
  if ((await handlesOf(args, context)).length === 0) return done(command, context)
  return { result: false, comment: `Rule ${args.rule} in ${describe(args)} already exists` }
}

export const version = defineFunction({
  name: 'nftables.version',
  summary: "Give nft's version.",
  effect: 'reads',
  params: {},
  run: async () => (await runChecked(['nft', '--version'])).split(' ')[1],
})

export const build = defineFunction({
  name: 'nftables.build_rule',
  summary: 'Give the rule that the keywords of `nftables.append` come to.',
  effect: 'pure',
  params: { family: FAMILY, options: keywords('As for the state.') },
  maxPositional: 0,
  unsupported: ['table', 'chain', 'command', 'position', 'full'],
  run: ({ family, options }) => ({
    result: true,
    comment: 'Successfully built rule',
    rule: buildRule(options, family),
  }),
})

export const getRules = defineFunction({
  name: 'nftables.get_rules',
  summary: 'Give the listing of each table of a family.',
  effect: 'reads',
  params: { family: FAMILY },
  async run({ family }, context) {
    const { read } = context.use(nftables)
    return Promise.all(
      (await read.tableNames(family)).map(async (table) => (await read.show({ family, table })).trimEnd()),
    )
  },
})

export const checkTable = defineFunction({
  name: 'nftables.check_table',
  summary: 'Tell in `result` whether a table exists.',
  effect: 'reads',
  params: { table: TABLE, family: FAMILY },
  run: async ({ table, family }, context) =>
    verdict(
      `Table ${table} in family ${family}`,
      (await context.use(nftables).read.tableNames(family)).includes(table),
    ),
})

export const checkChain = defineFunction({
  name: 'nftables.check_chain',
  summary: 'Tell in `result` whether a chain exists.',
  effect: 'reads',
  params: { ...IN_CHAIN, family: FAMILY },
  run: async (args, context) =>
    verdict(`The ${describe(args)}`, (await context.use(nftables).read.table(args))?.chains.has(args.chain) ?? false),
})

export const check = defineFunction({
  name: 'nftables.check',
  summary: 'Tell in `result` whether a chain has a rule, however it is spelled.',
  effect: 'reads',
  params: { ...IN_CHAIN, rule: RULE, family: FAMILY },
  run: async (args, context) =>
    verdict(`Rule ${args.rule} in ${describe(args)}`, (await handlesOf(args, context)).length > 0),
})

export const getPolicy = defineFunction({
  name: 'nftables.get_policy',
  summary: "Give a base chain's policy.",
  effect: 'reads',
  params: { ...IN_CHAIN, family: FAMILY },
  run: async (args, context) => (await context.use(nftables).read.table(args))?.chains.get(args.chain)?.policy ?? null,
})

export const setPolicy = defineFunction({
  name: 'nftables.set_policy',
  summary: "Set a base chain's policy.",
  effect: 'writes',
  params: { ...IN_CHAIN, policy: POLICY, family: FAMILY },
  run: async (args, context) => (await done(`add chain ${chainName(args)} { policy ${args.policy}; }`, context)).result,
})

export const newTable = defineFunction({
  name: 'nftables.new_table',
  summary: 'Make a table.',
  effect: 'writes',
  params: { table: required(identifier, 'The table.'), family: FAMILY },
  run: (args, context) => done(`add table ${tableName(args)}`, context),
})

export const deleteTable = defineFunction({
  name: 'nftables.delete_table',
  summary: 'Delete a table with all that is in it.',
  effect: 'writes',
  params: { table: required(identifier, 'The table.'), family: FAMILY },
  run: (args, context) => done(`delete table ${tableName(args)}`, context),
})

export const newChain = defineFunction({
  name: 'nftables.new_chain',
  summary: 'Make a chain.',
  effect: 'writes',
  params: { ...IN_CHAIN, ...HOOK, family: FAMILY },
  run: (args, context) => done(`add chain ${chainName(args)} ${hookClause(args)}`, context),
})

export const deleteChain = defineFunction({
  name: 'nftables.delete_chain',
  summary: 'Delete a chain.',
  effect: 'writes',
  params: { ...IN_CHAIN, family: FAMILY },
  run: (args, context) => done(`delete chain ${chainName(args)}`, context),
})

export const append = defineFunction({
  name: 'nftables.append',
  summary: 'Add a rule at the end of a chain, unless the chain has it.',
  effect: 'writes',
  params: { ...IN_CHAIN, rule: RULE, family: FAMILY },
  examples: ["nftables.append filter input rule='tcp dport 22 accept'"],
  run: (args, context) => addUnlessThere(args, `add rule ${chainName(args)} ${args.rule}`, context),
})

export const insert = defineFunction({
  name: 'nftables.insert',
  summary: 'Add a rule at the start of a chain or before `position`, unless the chain has it.',
  effect: 'writes',
  params: { ...IN_CHAIN, position: POSITION, rule: RULE, family: FAMILY },
  run: (args, context) => addUnlessThere(args, insertCommand(args, args.position, args.rule), context),
})

export const remove = defineFunction({
  name: 'nftables.delete',
  summary: 'Delete a rule, by its text or its handle.',
  effect: 'writes',
  params: { ...IN_CHAIN, position: POSITION, rule: optional(ruleText, 'The rule.'), family: FAMILY },
  async run({ position, rule, ...chain }, context) {
    if (!position === !rule) throw new BrineError('invalid', "give either 'position' or 'rule'")
    const handles = position ? [position] : await handlesOf({ ...chain, rule: rule ?? '' }, context)
    return handles.length > 0
      ? done(deleteCommand(chain, handles), context)
      : verdict(`Rule ${rule} in ${describe(chain)}`, false)
  },
})

export const flush = defineFunction({
  name: 'nftables.flush',
  summary: 'Delete all rules of a chain, or of a table.',
  effect: 'writes',
  params: { table: TABLE, chain: optional(orNothing(identifier, ''), 'Only this chain.'), family: FAMILY },
  run: (args, context) => done(flushCommand(args), context),
})

export const save = defineFunction({
  name: 'nftables.save',
  summary: 'Write the rules of all families to a file, and give them.',
  effect: 'writes',
  params: {
    filename: optional(text, 'By default /etc/nftables, or `salt-all-in-one.nft` in it if that is a folder.'),
    family: FAMILY,
  },
  run: ({ filename }, context) => context.use(nftables).write.save(filename),
})

import { join } from 'shlex'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { integer, refine, text } from '../../../shared/data/params/types.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import { line, word } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import { CHAIN_PARAM, FAMILY_PARAM, firewall, ruleNumber, TABLE_PARAM } from './backend.ts'
import { buildRule } from './rule.ts'

const ruleText = refine(line, 'a rule as iptables takes it', (rule) => splitWords(rule, 'the rule'))

const CHAIN = { table: TABLE_PARAM, chain: CHAIN_PARAM }
const RULE = { rule: required(ruleText, 'The rule, as the arguments of iptables.') }
const FAMILY = { family: FAMILY_PARAM }

export const build = defineFunction({
  name: 'iptables.build_rule',
  summary: 'Give the arguments of iptables for a rule that is written as in the states.',
  effect: 'pure',
  params: {
    table: TABLE_PARAM,
    chain: optional(word, 'Has no effect.'),
    ...FAMILY,
    options: keywords('The options of the rule.'),
  },
  maxPositional: 2,
  unsupported: ['full', 'command', 'position'],
  run: ({ options }) => join(buildRule(options)),
})

export const check = defineFunction({
  name: 'iptables.check',
  summary: 'Tell whether a chain has a rule.',
  effect: 'writes',
  params: { ...CHAIN, ...RULE, ...FAMILY },
  run: (args, context) => context.use(firewall).read.check(args, args.chain, args.rule),
})

export const checkChain = defineFunction({
  name: 'iptables.check_chain',
  summary: 'Tell whether a chain exists.',
  effect: 'reads',
  params: { ...CHAIN, ...FAMILY },
  run: async (args, context) => (await context.use(firewall).read.chains(args)).has(args.chain),
})

export const getPolicy = defineFunction({
  name: 'iptables.get_policy',
  summary: 'Give the policy of a built-in chain.',
  effect: 'reads',
  params: { ...CHAIN, ...FAMILY },
  run: async (args, context) => (await context.use(firewall).read.chains(args)).get(args.chain)?.policy,
})

export const setPolicy = defineFunction({
  name: 'iptables.set_policy',
  summary: 'Set the policy of a built-in chain.',
  effect: 'writes',
  params: { ...CHAIN, policy: required(word, 'ACCEPT or DROP.'), ...FAMILY },
  run: (args, context) => context.use(firewall).write.run(args, '-P', args.chain, args.policy),
})

export const newChain = defineFunction({
  name: 'iptables.new_chain',
  summary: 'Add a chain.',
  effect: 'writes',
  params: { ...CHAIN, ...FAMILY },
  async run(args, context) {
    await context.use(firewall).write.run(args, '-N', args.chain)
    return true
  },
})

export const deleteChain = defineFunction({
  name: 'iptables.delete_chain',
  summary: 'Remove an empty chain.',
  effect: 'writes',
  params: { ...CHAIN, ...FAMILY },
  async run(args, context) {
    await context.use(firewall).write.run(args, '-X', args.chain)
    return true
  },
})

export const append = defineFunction({
  name: 'iptables.append',
  summary: 'Add a rule at the end of a chain. False if it is there already.',
  effect: 'writes',
  params: { ...CHAIN, ...RULE, ...FAMILY },
  examples: ["iptables.append filter INPUT rule='-p tcp --dport 22 -j ACCEPT'"],
  async run(args, context) {
    const { read, write } = context.use(firewall)
    if ((await read.check(args, args.chain, args.rule)) === true) return false
    await write.run(args, '-A', args.chain, ...args.rule)
    return true
  },
})

export const insert = defineFunction({
  name: 'iptables.insert',
  summary: 'Add a rule at a position in a chain, unless it is there already.',
  effect: 'writes',
  params: { ...CHAIN, position: required(integer, 'From 1; a negative one counts from the end.'), ...RULE, ...FAMILY },
  async run(args, context) {
    const { read, write } = context.use(firewall)
    if ((await read.check(args, args.chain, args.rule)) === true) return false
    return write.run(
      args,
      '-I',
      args.chain,
      ruleNumber(args.position, (await read.chains(args)).get(args.chain)),
      ...args.rule,
    )
  },
})

export const remove = defineFunction({
  name: 'iptables.delete',
  summary: 'Remove a rule, given as text or by its position.',
  effect: 'writes',
  params: { ...CHAIN, position: optional(integer, 'From 1.'), rule: defaulted(ruleText, '', RULE.rule.doc), ...FAMILY },
  run(args, context) {
    const { position, rule } = args
    if ((position === undefined) === (rule.length === 0))
      throw new BrineError('invalid', "Give either 'position' or 'rule'")
    return context
      .use(firewall)
      .write.run(args, '-D', args.chain, ...(position === undefined ? rule : [String(position)]))
  },
})

export const flush = defineFunction({
  name: 'iptables.flush',
  summary: 'Remove all rules of a chain or of a table.',
  effect: 'writes',
  params: { table: TABLE_PARAM, chain: optional(word, 'All chains if left out.'), ...FAMILY },
  run: (args, context) => context.use(firewall).write.run(args, '-F', ...(args.chain ? [args.chain] : [])),
})

export const save = defineFunction({
  name: 'iptables.save',
  summary: 'Write the running rules to the file that is loaded at boot.',
  effect: 'writes',
  params: { filename: optional(text, "By default, the distribution's usual file."), ...FAMILY },
  run: async ({ filename, family }, context) =>
    `Wrote 1 lines to "${await context.use(firewall).write.save(family, filename)}"`,
})

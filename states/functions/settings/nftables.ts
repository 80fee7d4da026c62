import { orNothing } from '../../../modules/api/argument-types.ts'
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
  type Table,
  tableName,
} from '../../../modules/settings/nftables/backend.ts'
import { buildRule } from '../../../modules/settings/nftables/rule.ts'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { type Args, defaulted, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import { blocked, converged, type Plan, planWrite, refused, whenReachable } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const LABEL = { name: required(text, 'Only a label.'), table: TABLE, family: FAMILY }
const SAVE = {
  save: defaulted(flag, false, 'After a change, write all rules to a file, as `nftables.save` does.'),
  save_filename: optional(text, 'That file.'),
}
const RULE = {
  ...LABEL,
  chain: CHAIN,
  position: optional(
    orNothing(integer, 0),
    'For `insert`, the handle of the rule to go before. For `delete`, its own.',
  ),
  ...SAVE,
  options: keywords(
    '`if`, `of`, `proto`, `connstate`, `icmp-type`, `pkttype`, `counter`, `source`, `destination`, `dport`, `sport`, `dports`, `sports`, `jump`, `to-port`, `to-ports`, `to-source`, `to-destination` and `reject-with`.',
  ),
}

type Subject = { readonly name: string } & Partial<Args<typeof SAVE>>
type OpenTable = Awaited<ReturnType<ReturnType<typeof nftables.open>['read']['table']>>

/** Salt's nftables states all report their name under this key. */
const changesOf = ({ name }: Subject) => ({ locale: name })

function planCommand(subject: Subject, command: string): Plan {
  return planWrite(
    { comment: `Would run: nft ${command}`, done: `Ran nft ${command}`, changes: changesOf(subject) },
    async (host) => {
      await host.write(nftables).run(command)
      if (subject.save) await host.write(nftables).save(subject.save_filename)
    },
  )
}

function withTable(table: Table, probe: Probe, plan: (found: OpenTable) => MaybePromise<Plan>): Promise<Plan> {
  return whenReachable(async () => plan(await probe.read(nftables).table(table)))
}

const noChain = (args: Chain & Subject) => blocked(`nftables has no chain ${chainName(args)}`, changesOf(args))

export const tablePresent = defineState({
  name: 'nftables.table_present',
  summary: 'Keep a table.',
  params: { name: required(identifier, 'The table.'), family: FAMILY },
  plan: ({ name, family }, probe) =>
    withTable({ table: name, family }, probe, (found) =>
      found
        ? converged(`nftables table ${name} already exists in family ${family}`)
        : planCommand({ name }, `add table ${family} ${name}`),
    ),
})

export const tableAbsent = defineState({
  name: 'nftables.table_absent',
  summary: 'Delete a table with all that is in it.',
  params: { name: required(identifier, 'The table.'), family: FAMILY },
  plan: ({ name, family }, probe) =>
    withTable({ table: name, family }, probe, (found) =>
      found
        ? planCommand({ name }, `delete table ${family} ${name}`)
        : converged(`nftables table ${name} is already absent from family ${family}`),
    ),
})

export const chainPresent = defineState({
  name: 'nftables.chain_present',
  summary: 'Keep a chain. One that exists keeps the hook that it has.',
  params: { name: CHAIN, table: TABLE, ...HOOK, family: FAMILY },
  examples: ['input: {nftables.chain_present: [{table_type: filter}, {hook: input}, {priority: 0}]}'],
  plan: (args, probe) =>
    withTable(args, probe, (found) => {
      const [chain, hook] = [chainName({ ...args, chain: args.name }), hookClause(args)]
      if (found === undefined) return blocked(`nftables has no table ${tableName(args)}`, changesOf(args))
      if (found.chains.has(args.name)) return converged(`nftables chain ${chain} already exists`)
      return planCommand(args, `add chain ${chain} ${hook}`.trimEnd())
    }),
})

export const chainAbsent = defineState({
  name: 'nftables.chain_absent',
  summary: 'Delete a chain with its rules.',
  params: { name: CHAIN, table: TABLE, family: FAMILY },
  plan: (args, probe) =>
    withTable(args, probe, (found) => {
      const chain = chainName({ ...args, chain: args.name })
      if (!found?.chains.has(args.name)) return converged(`nftables chain ${chain} is already absent`)
      // In one transaction, so a chain that is still jumped to keeps its rules.
      return planCommand(args, `flush chain ${chain}; delete chain ${chain}`)
    }),
})

function planRule(args: Args<typeof RULE>, probe: Probe, commandFor: (rule: string) => string): Promise<Plan> {
  const rule = buildRule(args.options, args.family)
  return withTable(args, probe, async (found) => {
    if (rule === '') return refused('The rule is empty')
    if (!found?.chains.has(args.chain)) return noChain(args)
    const target = /\b(?:jump|goto) (\S+)$/.exec(rule)?.[1]
    if (target !== undefined && !found.chains.has(target)) return noChain({ ...args, chain: target })
    if ((await found.handlesOf(args.chain, rule)).length === 0) return planCommand(args, commandFor(rule))
    return converged(`nftables rule for ${args.name} already set (${rule}) for ${args.family}`)
  })
}

export const append = defineState({
  name: 'nftables.append',
  summary: 'Keep a rule in a chain. A new one goes at the end.',
  params: RULE,
  examples: ['ssh: {nftables.append: [{chain: input}, {proto: tcp}, {dport: 22}, {jump: accept}]}'],
  plan: (args, probe) => planRule(args, probe, (rule) => `add rule ${chainName(args)} ${rule}`),
})

export const insert = defineState({
  name: 'nftables.insert',
  summary: 'Keep a rule in a chain. A new one goes at the start, or before `position`.',
  params: RULE,
  plan: (args, probe) => planRule(args, probe, (rule) => insertCommand(args, args.position, rule)),
})

export const remove = defineState({
  name: 'nftables.delete',
  summary: 'Keep a rule out of a chain. `position` counts only where no rule is described.',
  params: RULE,
  plan: (args, probe) =>
    withTable(args, probe, async (found) => {
      const rule = buildRule(args.options, args.family)
      if (rule === '' && !args.position) return refused("Describe a rule, or give its 'position'")
      const all = found?.chains.get(args.chain)?.rules.map(({ handle }) => handle) ?? []
      const target = /\b(?:jump|goto) (\S+)$/.exec(rule)?.[1]
      const mayBeThere = found !== undefined && all.length > 0 && (target === undefined || found.chains.has(target))
      const handles =
        rule === ''
          ? all.filter((handle) => handle === args.position)
          : mayBeThere
            ? await found.handlesOf(args.chain, rule)
            : []
      if (handles.length === 0) return converged(`nftables rule for ${args.name} already absent for ${args.family}`)
      return planCommand(args, deleteCommand(args, handles))
    }),
})

export const flush = defineState({
  name: 'nftables.flush',
  summary: 'Delete all rules of a chain, or of a table.',
  params: {
    ...LABEL,
    chain: optional(orNothing(identifier, ''), 'Only this chain.'),
    ignore_absence: defaulted(flag, false, 'Succeed if there is no such table or chain.'),
  },
  plan: (args, probe) =>
    withTable(args, probe, (found) => {
      const chains = [...(found?.chains ?? [])].filter(([name]) => !args.chain || name === args.chain)
      const subject = `${tableName(args)} ${args.chain ?? ''}`.trimEnd()
      const isMissing = found === undefined || (Boolean(args.chain) && chains.length === 0)
      if (isMissing && !args.ignore_absence)
        return blocked(`Failed to flush ${subject}: it does not exist`, changesOf(args))
      if (chains.every(([, { rules }]) => rules.length === 0)) return converged(`nftables has no rules in ${subject}`)
      return planCommand(args, flushCommand(args))
    }),
})

export const setPolicy = defineState({
  name: 'nftables.set_policy',
  summary: "Keep a base chain's policy.",
  params: { ...LABEL, chain: CHAIN, policy: POLICY, ...SAVE },
  plan: (args, probe) =>
    withTable(args, probe, (found) => {
      const [chain, name] = [found?.chains.get(args.chain), chainName(args)]
      if (chain === undefined) return noChain(args)
      if (chain.policy === undefined) return refused(`The chain ${name} has no hook, and so no policy`)
      if (chain.policy === args.policy)
        return converged(`nftables default policy for ${name} already set to ${args.policy}`)
      return planCommand(args, `add chain ${name} { policy ${args.policy}; }`)
    }),
})

import { join } from 'shlex'
import { word } from '../../../modules/api/argument-types.ts'
import {
  CHAIN_PARAM,
  type Chain,
  FAMILY_PARAM,
  firewall,
  ruleNumber,
  TABLE_PARAM,
  type Table,
} from '../../../modules/settings/iptables/backend.ts'
import { buildRule } from '../../../modules/settings/iptables/rule.ts'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { type Args, defaulted, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, integer, oneOf, text } from '../../../shared/data/params/types.ts'
import { blocked, converged, type Plan, planWrite, refused } from '../../api/plan.ts'
import { defineState, type Host, type Probe } from '../../api/state.ts'

const TABLE = { name: required(text, 'Only a label.'), table: TABLE_PARAM, family: FAMILY_PARAM }
const SAVE = {
  save: defaulted(
    either(flag, text),
    false,
    "Saves the rules for the next boot: to this file, or if true to the distribution's usual one.",
  ),
}
const RULE = { ...TABLE, chain: CHAIN_PARAM, ...SAVE }
const OPTIONS = {
  options: keywords(
    'The options of iptables without their dashes, and `if`, `of`, `connstate` and `name_`. A leading `!` or `not` negates a value.',
  ),
}
const unsupported = ['rules']

type Target = Table & { readonly name: string; readonly save?: boolean | string }

export const append = defineState({
  name: 'iptables.append',
  summary: 'Keep a rule in a chain. A new one goes at the end.',
  params: { ...RULE, position: optional(either(integer, text), 'Has no effect, as in Salt.'), ...OPTIONS },
  unsupported,
  examples: ['ssh: {iptables.append: [{chain: INPUT}, {protocol: tcp}, {dport: 22}, {jump: ACCEPT}, {save: true}]}'],
  plan: (args, probe) => planRule(args, probe, () => ['-A', args.chain]),
})

export const insert = defineState({
  name: 'iptables.insert',
  summary: 'Keep a rule in a chain. A new one goes at the given position.',
  params: { ...RULE, position: required(integer, 'From 1; a negative one counts from the end.'), ...OPTIONS },
  unsupported,
  plan: (args, probe) => planRule(args, probe, (chain) => ['-I', args.chain, ruleNumber(args.position, chain)]),
})

export const remove = defineState({
  name: 'iptables.delete',
  summary: 'Keep a rule out of a chain.',
  params: {
    ...RULE,
    position: optional(integer, 'Without other options, removes whatever rule is here, on every run.'),
    ...OPTIONS,
  },
  unsupported,
  plan: (args, probe) =>
    withChains(args, probe, async (chains) => {
      const { name, chain, position, family } = args
      const rule = buildRule(args.options)
      const absent = converged(`iptables rule for ${name} already absent for ${family}`)
      if (rule.length === 0) {
        if (position === undefined) return refused("Give the options of the rule, or its 'position'")
        const exists = chains.get(chain)?.rules[position - 1] !== undefined
        return exists
          ? planCommands(args, `delete rule ${position} of ${chain}`, ['-D', chain, String(position)])
          : absent
      }
      const read = probe.read(firewall)
      const found = chains.has(chain) && (await read.check(args, chain, rule))
      if (typeof found === 'string' && !/does(n't| not) exist|Couldn't load target/.test(found)) return refused(found)
      if (found !== true) return absent
      const subject = `iptables rule for ${name} (${join(rule)}) for ${family}`
      return planWrite(
        { comment: `Would delete ${subject}`, done: `Deleted ${subject}`, changes: changesOf(args) },
        async (host) => {
          // The chain may hold the rule more than once.
          do await host.write(firewall).run(args, '-D', chain, ...rule)
          while ((await read.check(args, chain, rule)) === true)
          await saveIfAsked(args, host)
        },
      )
    }),
})

export const chainPresent = defineState({
  name: 'iptables.chain_present',
  summary: 'Keep a chain in a table.',
  params: { ...TABLE, name: CHAIN_PARAM },
  plan: (args, probe) =>
    withChains(args, probe, (chains) =>
      chains.has(args.name)
        ? converged(`iptables chain ${args.name} already exists ${placeOf(args)}`)
        : planCommands(args, `create chain ${args.name}`, ['-N', args.name]),
    ),
})

export const chainAbsent = defineState({
  name: 'iptables.chain_absent',
  summary: 'Keep a chain, with its rules, out of a table.',
  params: { ...TABLE, name: CHAIN_PARAM },
  plan: (args, probe) =>
    withChains(args, probe, (chains) => {
      const { name } = args
      if (!chains.has(name)) return converged(`iptables chain ${name} is already absent ${placeOf(args)}`)
      // Both are asked first, so that a chain which cannot go does not lose its rules.
      if (chains.get(name)?.policy !== undefined) return refused(`The built-in chain ${name} cannot be removed`)
      const user = [...chains].find(([, { rules }]) =>
        rules.some((rule) => rule.endsWith(` -j ${name}`) || rule.endsWith(` -g ${name}`)),
      )
      if (user) return blocked(`A rule of ${user[0]} still leads to the chain ${name}`, changesOf(args))
      return planCommands(args, `delete chain ${name}`, ['-F', name], ['-X', name])
    }),
})

export const setPolicy = defineState({
  name: 'iptables.set_policy',
  summary: 'Keep the policy of a built-in chain.',
  params: { ...RULE, policy: required(oneOf('ACCEPT', 'DROP'), 'What happens to a packet that no rule decides on.') },
  plan: (args, probe) =>
    withChains(args, probe, (chains) => {
      const { chain, policy } = args
      const current = chains.get(chain)?.policy
      if (current === undefined) return refused(`There is no built-in chain ${chain} ${placeOf(args)}`)
      if (current === policy)
        return planSaving(
          args,
          probe,
          `iptables default policy for chain ${chain} ${placeOf(args)} already set to ${policy}`,
        )
      return planCommands(args, `set the policy of ${chain} to ${policy}`, ['-P', chain, policy])
    }),
})

export const flush = defineState({
  name: 'iptables.flush',
  summary: 'Keep a chain, or all chains of a table, without rules.',
  params: { ...TABLE, chain: optional(word, 'All chains if left out.'), ...SAVE },
  plan: (args, probe) =>
    withChains(args, probe, (chains) => {
      const { chain } = args
      if (chain !== undefined && !chains.has(chain)) return blocked(`There is no chain ${chain} ${placeOf(args)}`)
      const hasRules = [...chains].some(([name, { rules }]) => (chain ?? name) === name && rules.length > 0)
      if (!hasRules) return converged(`There are no iptables rules to flush ${placeOf(args)}`)
      return planCommands(args, `flush ${chain ?? 'all chains'}`, chain === undefined ? ['-F'] : ['-F', chain])
    }),
})

function planRule(
  args: Args<typeof RULE & typeof OPTIONS>,
  probe: Probe,
  placement: (chain: Chain) => string[],
): Promise<Plan> {
  const rule = buildRule(args.options)
  return withChains(args, probe, async (chains) => {
    const chain = chains.get(args.chain)
    if (chain === undefined) return blocked(`There is no chain ${args.chain} ${placeOf(args)}`, changesOf(args))
    const found = await probe.read(firewall).check(args, args.chain, rule)
    if (typeof found === 'string')
      return blocked(`Failed to set iptables rule for ${args.name}: ${found}`, changesOf(args))
    if (found)
      return planSaving(args, probe, `iptables rule for ${args.name} already set (${join(rule)}) for ${args.family}`)
    const command = [...placement(chain), ...rule]
    return planCommands(args, `set the rule ${join(command)}`, command)
  })
}

async function withChains(
  args: Target,
  probe: Probe,
  plan: (chains: ReadonlyMap<string, Chain>) => MaybePromise<Plan>,
): Promise<Plan> {
  const read = probe.read(firewall)
  return read.isInstalled(args.family)
    ? plan(await read.chains(args))
    : blocked('iptables is not installed', changesOf(args))
}

function planCommands(args: Target, deed: string, ...commands: string[][]): Plan {
  const subject = `${deed} ${placeOf(args)}${args.save ? ', and save the rules' : ''}`
  return planWrite(
    { comment: `iptables needs to ${subject}`, done: `Had iptables ${subject}`, changes: changesOf(args) },
    async (host) => {
      for (const command of commands) await host.write(firewall).run(args, ...command)
      await saveIfAsked(args, host)
    },
  )
}

/** For a chain that is right in the kernel, but perhaps not in the saved rules. */
async function planSaving(args: Target & { chain: string }, probe: Probe, settled: string): Promise<Plan> {
  if (!args.save || (await probe.read(firewall).isSaved(args, args.chain, fileOf(args)))) return converged(settled)
  return planWrite(
    { comment: `${settled}, but not saved`, done: `${settled}, and now saved`, changes: { saved: args.name } },
    (host) => saveIfAsked(args, host),
  )
}

async function saveIfAsked(args: Target, host: Host): Promise<void> {
  if (args.save) await host.write(firewall).save(args.family, fileOf(args))
}

function fileOf({ save }: Target): string | undefined {
  return typeof save === 'string' ? save : undefined
}

function placeOf({ table, family }: Table): string {
  return `in table ${table} for ${family}`
}

/** `locale` is the key under which Salt reports every change of iptables. */
function changesOf({ name }: Target) {
  return { locale: name }
}

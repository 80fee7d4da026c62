import { type Command, Option } from 'commander'
import type { TargetExpression, TargetType } from '../../shared/targeting/target-types.ts'

const TARGET_OPTIONS: readonly (readonly [TargetType, Option])[] = [
  ['pcre', new Option('-E, --pcre', 'the target is a regular expression')],
  ['list', new Option('-L, --list', 'the target is a list of ids, with commas')],
  ['grain', new Option('-G, --grain', 'the target is grain:wildcard')],
  ['grain_pcre', new Option('-P, --grain-pcre', 'the target is grain:expression')],
  ['pillar', new Option('-I, --pillar', 'the target is key:wildcard in pillar')],
  ['pillar_pcre', new Option('-J, --pillar-pcre', 'the target is key:expression in pillar')],
  ['ipcidr', new Option('-S, --ipcidr', 'the target is an address or subnet')],
  ['nodegroup', new Option('-N, --nodegroup', "the target is one of the master's nodegroups")],
  ['compound', new Option('-C, --compound', "the target is such as 'web* and G@os:Debian'")],
]

export function withTargetFlags(command: Command): Command {
  const names = TARGET_OPTIONS.map(([, option]) => option.attributeName())
  for (const [, option] of TARGET_OPTIONS)
    command.addOption(option.conflicts(names.filter((name) => name !== option.attributeName())))
  return command.option('--delimiter <text>', 'what separates keys in grain and pillar targets, instead of a colon')
}

export function targetOf(target: string, command: Command): TargetExpression {
  const [targetType = 'glob'] =
    TARGET_OPTIONS.find(([, option]) => command.getOptionValue(option.attributeName())) ?? []
  return { target, targetType, delimiter: command.getOptionValue('delimiter') }
}

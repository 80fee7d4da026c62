import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { packages } from '../backend.ts'
import { MEMBER_KINDS, packageGroups } from '../groups.ts'
import { SELECTION } from '../params.ts'

const name = required(text, "The group's name or id.")

async function readGroups(selection: Args<typeof SELECTION>, context: Context) {
  if (!isTruthy(context.opts.get('test'))) await context.use(packages).write.refresh({ ...selection, refresh: false })
  return context.use(packageGroups).read
}

export const groupInfo = defineFunction({
  name: 'pkg.group_info',
  summary: 'With dnf, give the mandatory, default, optional and conditional members of a group.',
  effect: 'reads',
  params: { name, expand: defaulted(flag, false, "For an environment, give its groups' packages."), ...SELECTION },
  maxPositional: 2,
  async run(args, context) {
    const groups = await readGroups(args, context)
    return { ...(await (args.expand ? groups.expanded : groups.info)(args.name, args)) }
  },
})

export const groupDiff = defineFunction({
  name: 'pkg.group_diff',
  summary: "With dnf, tell which of a group's packages are installed.",
  effect: 'reads',
  params: { name, ...SELECTION },
  maxPositional: 1,
  async run(args, context) {
    const group = await (await readGroups(args, context)).expanded(args.name, args)
    const { installed } = await context.use(packages).read.inventory()
    const sorted = (names: string[]) => ({
      installed: names.filter((each) => installed.has(each)),
      'not installed': names.filter((each) => !installed.has(each)),
    })
    return new Map(MEMBER_KINDS.map((kind) => [kind, sorted(group[kind])]))
  },
})

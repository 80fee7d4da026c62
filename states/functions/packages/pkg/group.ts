import { commaSeparated } from '../../../../modules/api/argument-types.ts'
import { packages } from '../../../../modules/packages/backend.ts'
import { packageGroups } from '../../../../modules/packages/groups.ts'
import { INSTALLATION } from '../../../../modules/packages/params.ts'
import { bind } from '../../../../shared/data/params/bind.ts'
import { defaulted, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { converged, refused, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { installed } from './installed.ts'
import { LOOKUP } from './params.ts'

export const groupInstalled = defineState({
  name: 'pkg.group_installed',
  summary: "With dnf, keep a group's mandatory and default packages installed.",
  params: {
    name: required(text, "The group's name or id."),
    skip: defaulted(commaSeparated, [], 'Default packages to leave out.'),
    include: defaulted(commaSeparated, [], 'Further packages, such as optional ones.'),
    ...LOOKUP,
    ...INSTALLATION,
  },
  examples: ['Development Tools: {pkg.group_installed: [{skip: [valgrind]}]}'],

  async prepare(args, host) {
    await host.write(packages).refresh({ ...args, refresh: args.refresh ?? false })
  },

  plan: ({ skip, include, ...args }, probe) =>
    whenReachable(async () => {
      const group = await probe.read(packageGroups).expanded(args.name, args)
      const needed = skip.filter((name) => group.mandatory.includes(name))
      if (needed.length > 0) return refused(`The following mandatory packages cannot be skipped: ${needed.join(', ')}`)
      const read = probe.read(packages)
      const present = (await read.inventory()).installed
      const missing = [...group.mandatory, ...group.default].filter(
        (name) => !present.has(name) && !skip.includes(name),
      )
      // A group also lists packages for other architectures, which dnf passes over.
      const offers = await read.offers(missing, args)
      const lacking = group.mandatory.filter((name) => missing.includes(name) && !offers.has(name))
      if (lacking.length > 0) probe.warn(`No repository has these packages of the group: ${lacking.join(', ')}`)
      const wanted = new Set([...missing.filter((name) => offers.has(name)), ...include])
      const defaults = bind(installed, [args.name], new Dict())
      const plan = await installed.plan({ ...defaults, ...args, pkgs: Array.from(wanted, (name) => ({ name })) }, probe)
      return plan.kind === 'converged' ? converged(`Group '${args.name}' is already installed`) : plan
    }),
})

import { packages } from '../../../../modules/packages/backend.ts'
import { TARGETS } from '../../../../modules/packages/params.ts'
import { describeHold, holdsToChange } from '../../../../modules/packages/system/holds.ts'
import type { PackageReader } from '../../../../modules/packages/system/reader.ts'
import { defaulted, optional } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, type Plan } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { NAME } from './params.ts'

const HOLDS = {
  ...NAME,
  version: optional(text, 'Has no effect: apt and dnf hold the version that is installed.'),
  pkgs: TARGETS.pkgs,
}

export const held = defineState({
  name: 'pkg.held',
  summary: 'Keep packages at their present versions.',
  params: { ...HOLDS, replace: defaulted(flag, false, 'Release every other package.') },
  async plan(args, probe) {
    const read = probe.read(packages)
    const names = (args.pkgs ?? [args]).map(({ name }) => read.normalizeName(name))
    const toHold = await holdsToChange(read, names, true)
    const { installed } = await read.inventory()
    const absent = toHold.filter((name) => !installed.has(name))
    if (absent.length > 0)
      return blocked(`The following packages are not installed, so they cannot be held: ${absent.join(', ')}`)
    const others = [...(await read.holds())].filter((name) => !names.includes(name))
    return planHolds(read, toHold, args.replace ? others : [])
  },
})

export const unheld = defineState({
  name: 'pkg.unheld',
  summary: 'Keep packages free to change.',
  params: { ...HOLDS, all: defaulted(flag, false, 'Release every package.') },
  async plan(args, probe) {
    const read = probe.read(packages)
    const names = args.all ? [...(await read.holds())] : (args.pkgs ?? [args]).map(({ name }) => name)
    return planHolds(read, [], await holdsToChange(read, names, false))
  },
})

function planHolds(read: PackageReader, toHold: readonly string[], toRelease: readonly string[]): Plan {
  const reports = [...toHold, ...toRelease].map((name) => describeHold(read, name, toHold.includes(name), true))
  if (reports.length === 0) return converged('No changes made')
  return change({
    comment: reports
      .map(({ name }) => `The following package would be ${toHold.includes(name) ? '' : 'un'}held: ${name}`)
      .join('\n'),
    changes: new Map(reports.map((report) => [report.name, report])),
    async apply(host) {
      await host.write(packages).setHold(toHold, true)
      await host.write(packages).setHold(toRelease, false)
      return { comment: reports.map(({ comment }) => comment).join('\n') }
    },
  })
}

import { type Distribution, python } from '../../../../modules/packages/python/backend.ts'
import {
  CONNECTION,
  INSTALLATION,
  PYTHON,
  requirementList,
  UNSUPPORTED,
} from '../../../../modules/packages/python/params.ts'
import { canonicalName, parseRequirement } from '../../../../modules/packages/python/requirement.ts'
import { optional, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { findPending, pin, predictAdded, runPip } from './pip-work.ts'

export const installed = defineState({
  name: 'pip.installed',
  summary: 'Keep Python packages installed.',
  params: {
    name: required(text, 'A requirement such as `django>=4`, unless `pkgs`, `requirements` or `editable` is given.'),
    pkgs: optional(requirementList, 'Several requirements.'),
    pip_bin: optional(text, 'An older name for `bin_env`.'),
    ...INSTALLATION,
  },
  unsupported: UNSUPPORTED,
  examples: ["app: {pip.installed: [{requirements: 'salt://app/requirements.txt'}, {bin_env: /srv/app/venv}]}"],

  plan: (args, probe) =>
    whenReachable(async () => {
      const options = { ...args, bin_env: args.bin_env ?? args.pip_bin, saltenv: args.saltenv ?? probe.origin.saltenv }
      const byFile = args.requirements?.length ? 'requirements' : args.editable?.length ? 'editable' : undefined
      const packages = args.pkgs ?? (byFile ? [] : [args.name])
      const pending = await findPending(packages, options, probe)
      if (pending.length === 0)
        return converged(
          byFile ? 'Requirements were already installed.' : 'All specified packages are already installed',
        )
      const report = (pins: readonly string[]) =>
        byFile && pins.length > 0 ? { [byFile]: true } : new Map(pins.map((each) => [each, 'Installed']))
      const names = packages.map((each) => parseRequirement(each).name)
      /** Dependencies are reported only if nothing else is new. */
      const pinsOf = (added: readonly Distribution[]) => {
        const asked = added.filter(({ name }) => names.includes(canonicalName(name)))
        return (asked.length > 0 ? asked : added).map(pin)
      }
      return change({
        comment: pending.map((each) => `Python package ${each} is set to be installed`).join('\n'),
        changes: report(pending),
        predict: async () => (byFile ? {} : report(pinsOf(await predictAdded(packages, options, probe)))),
        async apply(host) {
          const { added, error } = await runPip(packages, options, host)
          if (error !== undefined)
            return { failed: true, changes: report(added.map(pin)), comment: `Failed to install packages: ${error}` }
          const pins = pinsOf(added)
          const forced = pins.length === 0 && (args.force_reinstall || args.ignore_installed)
          return { changes: report(forced ? pending : pins), comment: 'All packages were successfully installed' }
        },
      })
    }),
})

export const removed = defineState({
  name: 'pip.removed',
  summary: 'Keep a Python package uninstalled.',
  params: {
    name: required(text, 'The package.'),
    requirements: optional(requirementList, 'Requirements files whose packages are removed along with it.'),
    ...PYTHON,
    ...CONNECTION,
  },
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      const isThere = async () => (await probe.read(python).installed(args)).has(canonicalName(name))
      if (!(await isThere())) return converged('Package is not installed.')
      return change({
        comment: `Package ${name} is set to be removed`,
        changes: new Map([[name, 'Removed']]),
        async apply(host) {
          // pip reports success for a package outside its environment, and leaves it.
          const said = await host.write(python).uninstall([name], { ...args, saltenv: probe.origin.saltenv })
          if (await isThere()) return { comment: `Could not remove package: ${said.trim()}`, changes: {}, failed: true }
          return { comment: 'Package was successfully removed.' }
        },
      })
    }),
})

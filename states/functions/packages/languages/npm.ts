import { hostFiles } from '../../../../modules/files/backend.ts'
import { withoutCredentials } from '../../../../modules/packages/credentials.ts'
import { npm } from '../../../../modules/packages/npm/backend.ts'
import { environment } from '../../../../modules/packages/params.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'

const USER = { user: optional(text, 'The user that runs npm.') }
const PLACE = { dir: optional(text, "A project's folder. Without one, packages are global."), ...USER }

export const installed = defineState({
  name: 'npm.installed',
  summary: 'Keep npm packages installed.',
  params: {
    name: required(text, 'The package, with a version, range or tag after `@` if need be.'),
    pkgs: optional(oneOrMore(text), 'Several packages, instead of `name`.'),
    ...PLACE,
    force_reinstall: defaulted(flag, false, 'Install them again on every run.'),
    registry: optional(text, 'The registry to use.'),
    env: optional(environment, 'Variables for npm.'),
  },
  examples: ['pm2@5: npm.installed'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const wanted = args.pkgs ?? [args.name]
      const missing: string[] = []
      for (const specifier of wanted)
        if (!(await probe.read(npm).isSatisfied(specifier, args)) || args.force_reinstall) missing.push(specifier)
      if (missing.length === 0) return converged(`Package(s) '${withoutCredentials(wanted.join(', '))}' satisfied`)
      const shown = missing.map(withoutCredentials)
      return change({
        comment: `NPM package(s) '${shown.join(', ')}' are set to be installed`,
        changes: { old: [], new: shown },
        async apply(host) {
          await host.write(npm).install(missing, args)
          return { comment: `Package(s) '${shown.join(', ')}' successfully installed` }
        },
      })
    }),
})

export const removed = defineState({
  name: 'npm.removed',
  summary: 'Keep an npm package uninstalled.',
  params: { name: required(text, 'The package.'), ...PLACE },
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      if (!(await probe.read(npm).dependencies(args)).get(name)?.version)
        return converged(`Package '${name}' is not installed`)
      return change({
        comment: `Package '${name}' is set to be removed`,
        changes: new Map([[name, 'Removed']]),
        async apply(host) {
          await host.write(npm).uninstall(name, args)
          return { comment: `Package '${name}' was successfully removed` }
        },
      })
    }),
})

export const bootstrap = defineState({
  name: 'npm.bootstrap',
  summary: "Keep the dependencies in a project's package.json installed.",
  params: { name: required(text, "The project's folder."), ...USER, silent: optional(flag, 'Has no effect.') },
  plan: ({ name, user }, probe) =>
    whenReachable(async () => {
      if (!probe.read(hostFiles).isFile(`${name}/package.json`)) return blocked(`${name} has no package.json`)
      const place = { dir: name, user }
      const dependencies = [...(await probe.read(npm).dependencies(place)).values()]
      if (!dependencies.some(({ missing, invalid }) => missing || invalid))
        return converged('Directory is already bootstrapped')
      return change({
        comment: `${name} is set to be bootstrapped`,
        changes: new Map([[name, 'Bootstrapped']]),
        async apply(host) {
          await host.write(npm).install([], place)
          return { comment: 'Directory was successfully bootstrapped' }
        },
      })
    }),
})

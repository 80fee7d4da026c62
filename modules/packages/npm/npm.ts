import { optional, required } from '../../../shared/data/params/params.ts'
import { oneOrMore, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { environment } from '../params.ts'
import { npm } from './backend.ts'

const PLACE = {
  dir: optional(text, "A project's folder. Without one, packages are global."),
  runas: optional(text, 'The user that runs npm.'),
  env: optional(environment, 'Variables for npm.'),
}

export const install = defineFunction({
  name: 'npm.install',
  summary: "Install packages, or with none named a project's dependencies, and give what npm printed.",
  effect: 'writes',
  params: {
    pkg: optional(text, 'A package, such as `pm2@5`.'),
    pkgs: optional(oneOrMore(text), 'Several packages.'),
    ...PLACE,
    registry: optional(text, 'The registry to use.'),
  },
  maxPositional: 4,
  unsupported: ['dry_run', 'silent'],
  async run(args, context) {
    const specifiers = args.pkg === undefined ? (args.pkgs ?? []) : [args.pkg]
    return (await context.use(npm).write.install(specifiers, { ...args, user: args.runas })).trim()
  },
})

export const uninstall = defineFunction({
  name: 'npm.uninstall',
  summary: 'Remove a package.',
  effect: 'writes',
  params: { pkg: required(text, 'The package.'), ...PLACE },
  async run(args, context) {
    await context.use(npm).write.uninstall(args.pkg, { ...args, user: args.runas })
    return true
  },
})

export const list = defineFunction({
  name: 'npm.list',
  summary: 'Describe the packages that are installed at the top level.',
  effect: 'reads',
  params: { pkg: optional(text, 'Describe only this one.'), ...PLACE },
  unsupported: ['depth'],
  async run(args, context) {
    const dependencies = await context.use(npm).read.dependencies({ ...args, user: args.runas })
    return new Map([...dependencies].filter(([name]) => name === (args.pkg ?? name)))
  },
})

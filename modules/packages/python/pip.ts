import { optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { python } from './backend.ts'
import { CONNECTION, INSTALLATION, PYTHON, requirementList, UNSUPPORTED } from './params.ts'
import { canonicalName } from './requirement.ts'

const PKGS = { pkgs: optional(requirementList, 'Requirements, such as `django>=4`.') }

export const install = defineFunction({
  name: 'pip.install',
  summary: 'Install Python packages, and give what pip printed.',
  effect: 'writes',
  params: { ...PKGS, ...INSTALLATION },
  maxPositional: 2,
  unsupported: UNSUPPORTED,
  examples: ['pip.install django bin_env=/srv/app/venv'],
  async run(args, context) {
    const stdout = await context
      .use(python)
      .write.install(args.pkgs ?? [], { ...args, saltenv: args.saltenv ?? context.saltenv })
    return { retcode: 0, stdout: stdout.trimEnd() }
  },
})

export const uninstall = defineFunction({
  name: 'pip.uninstall',
  summary: 'Remove Python packages, and give what pip printed.',
  effect: 'writes',
  params: { ...PKGS, requirements: INSTALLATION.requirements, ...PYTHON, ...CONNECTION, saltenv: INSTALLATION.saltenv },
  maxPositional: 3,
  async run(args, context) {
    const stdout = await context
      .use(python)
      .write.uninstall(args.pkgs ?? [], { ...args, saltenv: args.saltenv ?? context.saltenv })
    return { retcode: 0, stdout: stdout.trimEnd() }
  },
})

export const list = defineFunction({
  name: 'pip.list',
  summary: 'Give the version of each installed Python package.',
  effect: 'reads',
  params: { prefix: optional(text, 'List only names that begin so.'), ...PYTHON },
  async run(args, context) {
    const installed = [...(await context.use(python).read.installed(args))]
    const matching = installed.filter(([name]) => name.startsWith(canonicalName(args.prefix ?? '')))
    return new Map(matching.map(([, { name, version }]) => [name, version]))
  },
})

export const isInstalled = defineFunction({
  name: 'pip.is_installed',
  summary: 'Tell whether a Python package is installed.',
  effect: 'reads',
  params: { pkgname: required(text, 'The package.'), ...PYTHON },
  run: async (args, context) => (await context.use(python).read.installed(args)).has(canonicalName(args.pkgname)),
})

export const freeze = defineFunction({
  name: 'pip.freeze',
  summary: 'List the installed Python packages as requirements.',
  effect: 'reads',
  params: PYTHON,
  maxPositional: 3,
  run: (args, context) => context.use(python).read.freeze(args),
})

export const version = defineFunction({
  name: 'pip.version',
  summary: "Give pip's own version.",
  effect: 'reads',
  params: PYTHON,
  maxPositional: 1,
  run: (args, context) => context.use(python).read.pipVersion(args),
})

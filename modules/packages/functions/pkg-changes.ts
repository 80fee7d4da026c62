import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { fileSources } from '../../files/sources/backend.ts'
import { packages } from '../backend.ts'
import { debconf } from '../debconf/backend.ts'
import { CACHE_VALID_TIME, INSTALLATION, requestFor, SELECTION, SOURCES, TARGETS, TRANSACTION } from '../params.ts'
import { sourcePath, sourceText } from '../sources.ts'
import { describeHold, holdsToChange } from '../system/holds.ts'
import { describeRemoval, findRemovable, type Request, type Transaction } from '../system/transaction.ts'

const NAME = { name: optional(text, 'The package, or several with commas between them.') }

function requested({ name, version, pkgs }: { name?: string; version?: string; pkgs?: Request[] }): Request[] {
  const requests = pkgs ?? name?.split(',').map((each) => requestFor(each, version))
  if (requests === undefined) throw new BrineError('invalid', "one of 'name' and 'pkgs' is required")
  return requests
}

function succeeded(transaction: Transaction): Transaction {
  const { error, changes } = transaction
  if (error === undefined) return transaction
  const partial = changes.size > 0 ? `\nThese packages changed all the same: ${[...changes.keys()].join(', ')}` : ''
  throw new BrineError(error.code, error.message + partial)
}

export const refreshDb = defineFunction({
  name: 'pkg.refresh_db',
  summary:
    'Refresh the index. With apt or zypper, tell for each part whether it was fetched. apt gives None for one that was current.',
  effect: 'writes',
  params: {
    ...CACHE_VALID_TIME,
    failhard: defaulted(flag, false, 'Fail if a repository cannot be reached.'),
    ...SELECTION,
  },
  async run(args, context) {
    const { read, write } = context.use(packages)
    const { indexes, unreachable } = await write.refresh({ ...args, refresh: true })
    if (args.failhard && unreachable.length > 0)
      throw new BrineError('failed', `Error getting repos: ${unreachable.join(', ')}`)
    return read.family === 'dnf' ? true : indexes
  },
})

export const install = defineFunction({
  name: 'pkg.install',
  summary: 'Install or upgrade packages, and give the old and new version of each that changed.',
  effect: 'writes',
  params: {
    ...NAME,
    refresh: defaulted(flag, false, 'Refresh the index first.'),
    ...TARGETS,
    ...SOURCES,
    ...INSTALLATION,
    reinstall: defaulted(flag, false, 'Install a version again that is there already.'),
    downloadonly: defaulted(flag, false, 'Only fetch the packages.'),
  },
  maxPositional: 2,
  examples: ['pkg.install nginx refresh=True', `pkg.install pkgs='[git, {curl: "7.88*"}]'`],
  async run(args, context) {
    const { read, write } = context.use(packages)
    const sources = context.use(fileSources).read
    const origin = { ...args, saltenv: args.saltenv ?? context.saltenv }
    const requests = args.sources === undefined ? requested(args) : []
    for (const source of args.sources?.values() ?? []) {
      const file = await sourcePath(sources, source, origin)
      requests.push({ ...(await read.describeFile(file)), file })
    }
    if (args.debconf !== undefined)
      await context.use(debconf).write.load(await sourceText(sources, args.debconf, origin))
    await write.refresh(args)
    return succeeded(await write.install(requests, args)).changes
  },
})

function removal(verb: 'remove' | 'purge', summary: string) {
  const purge = verb === 'purge'
  return defineFunction({
    name: `pkg.${verb}`,
    summary,
    effect: 'writes',
    params: { ...NAME, ...TARGETS, ...TRANSACTION },
    maxPositional: 1,
    async run(args, context) {
      const { read, write } = context.use(packages)
      const choices = await findRemovable(read, requested(args), purge, args.ignore_epoch)
      return describeRemoval(read, succeeded(await write.remove(choices, purge, args)), purge)
    },
  })
}

export const remove = removal('remove', 'Remove packages, and those that depend on them.')
export const purge = removal('purge', 'Remove packages with their configuration files.')

export const upgrade = defineFunction({
  name: 'pkg.upgrade',
  summary: 'Upgrade packages, and give the old and new version of each that changed.',
  effect: 'writes',
  params: {
    refresh: defaulted(flag, true, 'Refresh the index first.'),
    dist_upgrade: defaulted(flag, false, 'With apt, also make upgrades that add or remove packages.'),
    pkgs: optional(oneOrMore(text), 'Upgrade only these.'),
    downloadonly: defaulted(flag, false, 'Only fetch the packages.'),
    ...CACHE_VALID_TIME,
    ...TRANSACTION,
  },
  unsupported: ['minimal', 'obsoletes', 'allow_downgrades', 'diff_attr'],
  async run(args, context) {
    const { write } = context.use(packages)
    await write.refresh(args)
    return succeeded(await write.upgrade(args.pkgs, args)).changes
  },
})

export const autoremove = defineFunction({
  name: 'pkg.autoremove',
  summary: 'Remove the packages that were installed only as dependencies and are no longer needed.',
  effect: 'writes',
  params: { purge: defaulted(flag, false, 'Remove their configuration files too.') },
  maxPositional: 0,
  unsupported: ['list_only'],
  run: async (args, context) => succeeded(await context.use(packages).write.autoremove(args.purge)).changes,
})

function holding(held: boolean, summary: string) {
  return defineFunction({
    name: held ? 'pkg.hold' : 'pkg.unhold',
    summary,
    effect: 'writes',
    params: { ...NAME, pkgs: TARGETS.pkgs, sources: SOURCES.sources },
    async run(args, context) {
      const { read, write } = context.use(packages)
      const names = args.sources ? [...args.sources.keys()] : requested(args).map(({ name }) => name)
      const changed = await holdsToChange(read, names, held)
      await write.setHold(changed, held)
      return new Map(names.map((name) => [name, describeHold(read, name, held, changed.includes(name))]))
    },
  })
}

export const hold = holding(true, 'Keep packages at their present versions.')
export const unhold = holding(false, 'Let held packages change again.')

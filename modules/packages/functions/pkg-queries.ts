import { defaulted, optional, required, rest } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { packages } from '../backend.ts'
import { CACHE_VALID_TIME, SELECTION } from '../params.ts'
import type { RefreshPolicy } from '../system/writer.ts'
import { withoutEpoch } from '../versions/constraint.ts'

const NAMES = { names: rest('Package names.') }
const AS_LIST = { versions_as_list: defaulted(flag, false, 'Give versions as a list, not joined by commas.') }
const INDEX = {
  refresh: defaulted(flag, true, 'Refresh the index first, unless this is a dry run.'),
  ...CACHE_VALID_TIME,
  ...SELECTION,
}

/** One answer stands alone; several are a dict. */
function oneOrAll<T>(answers: Map<string, T>): T | Map<string, T> | string {
  return answers.size > 1 ? answers : ([...answers.values()][0] ?? '')
}

async function readFresh(policy: RefreshPolicy, context: Context) {
  const { read, write } = context.use(packages)
  if (!isTruthy(context.opts.get('test'))) await write.refresh(policy)
  return read
}

export const version = defineFunction({
  name: 'pkg.version',
  summary: "Give a package's installed version, or '' if it has none. For several names or a glob, give a dict.",
  effect: 'reads',
  params: { ...NAMES, ...AS_LIST },
  examples: ['pkg.version nginx', "pkg.version 'libssl*'"],
  async run({ names: given, versions_as_list }, context) {
    const { read } = context.use(packages)
    const { installed } = await read.inventory()
    const names = given.map(str)
    const answers = new Map<string, string | string[]>()
    for (const name of names.flatMap((name) =>
      name.includes('*') ? [...installed.keys()].filter(compileGlob(name)) : name,
    )) {
      const versions = await read.versionsOf(name)
      answers.set(name, versions_as_list ? [...versions] : versions.join())
    }
    return names.length === 1 && !names.join().includes('*') ? oneOrAll(answers) : answers
  },
})

export const versionCmp = defineFunction({
  name: 'pkg.version_cmp',
  summary: "Order two versions by the system's rules: -1, 0 or 1.",
  effect: 'pure',
  params: {
    pkg1: required(text, 'One version.'),
    pkg2: required(text, 'The other.'),
    ignore_epoch: defaulted(flag, false, 'Leave epochs out.'),
  },
  examples: ["pkg.version_cmp '1.2-1' '1.10-1'"],
  run({ pkg1, pkg2, ignore_epoch }, context) {
    const { compareVersions } = context.use(packages).read
    return ignore_epoch ? compareVersions(withoutEpoch(pkg1), withoutEpoch(pkg2)) : compareVersions(pkg1, pkg2)
  },
})

export const listPkgs = defineFunction({
  name: 'pkg.list_pkgs',
  summary: 'Give the version of every installed package.',
  effect: 'reads',
  params: { ...AS_LIST, removed: defaulted(flag, false, 'List instead those that are removed but not purged.') },
  unsupported: ['purge_desired', 'attr'],
  async run({ versions_as_list, removed }, context) {
    const { installed, remnants } = await context.use(packages).read.inventory()
    return new Map(
      Array.from(removed ? remnants : installed, ([name, versions]) => [
        name,
        versions_as_list ? [...versions] : versions.join(),
      ]),
    )
  },
})

function latestVersionAs(name: `pkg.${string}`) {
  return defineFunction({
    name,
    summary: "Give the version that an install would bring, or '' if none is newer. For several names, give a dict.",
    effect: 'writes',
    params: {
      ...NAMES,
      ...INDEX,
      show_installed: defaulted(flag, false, 'Give that version even if it is installed.'),
    },
    async run(args, context) {
      const read = await readFresh(args, context)
      const names = args.names.map(str)
      const newer = await read.newerVersions(names, args)
      const offers = args.show_installed ? await read.offers(names, args) : undefined
      return oneOrAll(
        new Map(names.map((each) => [each, newer.get(each) ?? offers?.get(read.normalizeName(each))?.candidate ?? ''])),
      )
    },
  })
}

export const latestVersion = latestVersionAs('pkg.latest_version')
export const availableVersion = latestVersionAs('pkg.available_version')

export const upgradeAvailable = defineFunction({
  name: 'pkg.upgrade_available',
  summary: 'Tell whether a newer version of a package is on offer.',
  effect: 'writes',
  params: { name: required(text, 'The package.'), ...INDEX },
  run: async (args, context) => (await (await readFresh(args, context)).newerVersions([args.name], args)).size > 0,
})

export const listUpgrades = defineFunction({
  name: 'pkg.list_upgrades',
  summary: 'Give the version that an upgrade would bring each package to.',
  effect: 'writes',
  params: { ...INDEX, dist_upgrade: defaulted(flag, true, 'With apt, count upgrades that add or remove packages.') },
  maxPositional: 1,
  run: async (args, context) => (await readFresh(args, context)).upgrades(args),
})

export const listRepoPkgs = defineFunction({
  name: 'pkg.list_repo_pkgs',
  summary: 'Give the versions on offer, newest first, of the packages named or of all.',
  effect: 'reads',
  params: { names: rest('Package names or globs.'), ...SELECTION },
  unsupported: ['byrepo', 'cacheonly'],
  async run(args, context) {
    const offers = await context.use(packages).read.offers(args.names.length > 0 ? args.names.map(str) : ['*'], args)
    return new Map(Array.from(offers, ([name, { versions }]) => [name, [...versions]]))
  },
})

export const listHolds = defineFunction({
  name: 'pkg.list_holds',
  summary: 'List the names of the held packages.',
  effect: 'reads',
  params: {},
  unsupported: ['pattern', 'full'],
  run: async (_args, context) => [...(await context.use(packages).read.holds())],
})

export const owner = defineFunction({
  name: 'pkg.owner',
  summary: "Give the package that a file belongs to, or ''. For several paths, give a dict.",
  effect: 'reads',
  params: { paths: rest('Absolute paths.') },
  async run({ paths }, context) {
    const owners = new Map<string, string>()
    for (const path of paths.map(str)) owners.set(path, (await context.use(packages).read.ownerOf(path)) ?? '')
    return oneOrAll(owners)
  },
})

export const verify = defineFunction({
  name: 'pkg.verify',
  summary: 'Describe the files that differ from what their packages installed.',
  effect: 'reads',
  params: {
    ...NAMES,
    ignore_types: optional(oneOrMore(text), 'Kinds of file to skip: config, doc, ghost, license, readme.'),
    verify_options: optional(oneOrMore(text), 'With rpm, checks to skip, such as `nomtime`.'),
  },
  async run({ names, ignore_types = [], verify_options = [] }, context) {
    const { read } = context.use(packages)
    const checked = names.length > 0 ? names.map(str) : [...(await read.inventory()).installed.keys()]
    const altered = []
    for (const name of checked) altered.push(...(await read.alteredFiles(name, ignore_types, verify_options)))
    return new Map(altered)
  },
})

export const normalizeName = defineFunction({
  name: 'pkg.normalize_name',
  summary: 'Drop the architecture from a package name, unless it is a foreign one.',
  effect: 'pure',
  params: { name: required(text, 'The package.') },
  run: ({ name }, context) => context.use(packages).read.normalizeName(name),
})

import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { packages } from '../../../../modules/packages/backend.ts'
import { debconf } from '../../../../modules/packages/debconf/backend.ts'
import { INSTALLATION, requestFor, SOURCES, TARGETS, WINDOWS_ONLY } from '../../../../modules/packages/params.ts'
import { sourcePath, sourceText } from '../../../../modules/packages/sources.ts'
import { describeHold, holdsToChange, holdsToLift } from '../../../../modules/packages/system/holds.ts'
import type { PackageReader } from '../../../../modules/packages/system/reader.ts'
import type { Request, VersionChanges } from '../../../../modules/packages/system/transaction.ts'
import { versionMatcher } from '../../../../modules/packages/versions/constraint.ts'
import { type Args, defaulted, optional } from '../../../../shared/data/params/params.ts'
import { either, flag, listOf, mapOf, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { type Applied, change, converged, refused, whenReachable } from '../../../api/plan.ts'
import { defineRepeatingState, type Host, type Probe } from '../../../api/state.ts'
import { LOOKUP, NAME } from './params.ts'

const PARAMS = {
  ...NAME,
  ...TARGETS,
  ...SOURCES,
  ...LOOKUP,
  ...INSTALLATION,
  repo: optional(text, 'An older name for `fromrepo`.'),
  allow_updates: defaulted(flag, false, 'Accept a version later than the one named.'),
  reinstall: defaulted(flag, false, 'Install the packages again on every run.'),
  pkg_verify: defaulted(
    either(flag, oneOrMore(mapOf(listOf(text)))),
    false,
    'Reinstall a package whose files were altered. True, or a list with `ignore_types` and `verify_options`.',
  ),
  hold: optional(flag, 'Whether the packages are held. Left out, that is left alone.'),
  ...WINDOWS_ONLY,
}

type InstalledArgs = Args<typeof PARAMS> & { readonly saltenv: string }

interface Work {
  readonly missing: Request[]
  /** Installed at a fitting version, but to be installed again. */
  readonly again: Request[]
  readonly fine: Request[]
  readonly holds: string[]
}

export const installed = defineRepeatingState({
  name: 'pkg.installed',
  summary: 'Keep packages installed, at certain versions if any are named. The version `latest` means the newest.',
  params: PARAMS,
  unsupported: ['downloadonly', 'branch', 'diff_attr'],
  examples: ['nginx: pkg.installed', "tools: {pkg.installed: [{pkgs: [git, {curl: '>=7.88'}]}]}"],

  async prepare(args, host) {
    if (needsIndexToPlan(args)) await host.write(packages).refresh(args)
  },

  plan: (given, probe) =>
    whenReachable(async () => {
      const args = {
        ...given,
        fromrepo: given.fromrepo ?? given.repo,
        update_holds: given.hold === false || given.update_holds,
        saltenv: given.saltenv ?? probe.origin.saltenv,
      }
      if (args.pkgs?.length && args.sources?.size) return refused('Only one of "pkgs" and "sources" is permitted.')
      const read = probe.read(packages)
      const requests = await resolveRequests(args, read, probe)
      if (requests.length === 0) return converged('No packages to install provided')
      const work = await findWork(requests, args, read)
      if (work.fine.length === requests.length && work.holds.length === 0) return converged(alreadyInstalled(requests))
      const lifted = await holdsToLift(read, [...work.missing, ...work.again], args.update_holds)
      return change({
        ...(await outline(work, args, read)),
        predict: () => predict(work, lifted, args, read),
        apply: (host) => install(work, args, host),
      })
    }),
})

function named({ name, version, pkgs, sources }: Args<typeof PARAMS>): Request[] {
  return pkgs ?? (sources?.size ? [] : [requestFor(name, version)])
}

/** Otherwise the index matters only once there is something to install, which is rare. */
function needsIndexToPlan(args: Args<typeof PARAMS>): boolean {
  return args.resolve_capabilities || named(args).some(({ version }) => version === 'latest')
}

async function resolveRequests(args: InstalledArgs, read: PackageReader, probe: Probe): Promise<Request[]> {
  const requests: Request[] = []
  for (const { name, version } of named(args))
    requests.push({ name: args.resolve_capabilities ? await read.resolveCapability(name, args) : name, version })
  const latest = requests.filter(({ version }) => version === 'latest').map(({ name }) => name)
  const newer = await read.newerVersions(latest, args)
  const resolved = requests.map((request) =>
    request.version === 'latest' ? { ...request, version: newer.get(request.name) } : request,
  )

  for (const [name, source] of args.sources ?? []) {
    const file = await sourcePath(probe.read(fileSources), source, args)
    const described = await read.describeFile(file)
    if (described.name !== read.normalizeName(name))
      probe.warn(`The source for '${name}' holds the package '${described.name}'`)
    resolved.push({ ...described, file })
  }
  return resolved
}

async function findWork(requests: readonly Request[], args: InstalledArgs, read: PackageReader): Promise<Work> {
  const work: Work = {
    missing: [],
    again: [],
    fine: [],
    holds: await holdsToChange(
      read,
      requests.map(({ name }) => name),
      args.hold,
    ),
  }
  for (const request of requests) {
    if (!(await isSatisfied(request, args, read))) work.missing.push(request)
    else if (args.reinstall || (await isAltered(request.name, args, read)))
      work.again.push({
        ...request,
        version: request.file ? request.version : (await read.versionsOf(request.name)).at(-1),
      })
    else work.fine.push(request)
  }
  return work
}

async function isSatisfied({ name, version }: Request, args: InstalledArgs, read: PackageReader): Promise<boolean> {
  const options = { ignoreEpoch: args.ignore_epoch, allowUpdates: args.allow_updates }
  const fits = version === undefined ? () => true : versionMatcher(version, read.compareVersions, options)
  const present = await read.versionsOf(name)
  return present.some(fits) || (args.only_upgrade && present.length === 0)
}

async function isAltered(name: string, { pkg_verify }: InstalledArgs, read: PackageReader): Promise<boolean> {
  if (pkg_verify === false) return false
  const setting = (key: string) => (pkg_verify === true ? [] : pkg_verify.flatMap((item) => item.get(key) ?? []))
  return (await read.alteredFiles(name, setting('ignore_types'), setting('verify_options'))).size > 0
}

function alreadyInstalled(requests: readonly Request[]): string {
  const versioned = requests.some(({ version, file }) => version !== undefined && file === undefined)
  return `All specified packages are already installed${versioned ? ' and are at the desired version' : ''}`
}

function sentence(start: string, requests: readonly Request[]): string[] {
  const label = ({ name, version, file }: Request) =>
    version === undefined || file ? name : `${name}${/^[<>=!]/.test(version) ? '' : '='}${version}`
  return requests.length === 0 ? [] : [`${start}: ${requests.map(label).join(', ')}`]
}

/** What is known without asking the package manager. */
async function outline({ missing, again, holds }: Work, { hold = false }: InstalledArgs, read: PackageReader) {
  const comment = [
    ...sentence('The following packages would be installed/updated', missing),
    ...sentence('The following packages would be reinstalled', again),
    ...holds.map((name) => `Package ${name} is set ${hold ? '' : 'not '}to be held.`),
  ]
  const changes: VersionChanges = new Map()
  for (const { name } of [...missing, ...again])
    changes.set(name, { old: (await read.versionsOf(name)).join(), new: 'installed' })
  return { comment: comment.join('\n'), changes: withHolds(changes, holds, hold, read) }
}

async function predict(work: Work, lifted: readonly string[], args: InstalledArgs, read: PackageReader) {
  const requests = [...work.missing, ...work.again]
  if (requests.length === 0) return {}
  const changes = await read.predictInstall(requests, lifted, { ...args, reinstall: work.again.length > 0 })
  return changes.size === 0 ? {} : withHolds(changes, work.holds, args.hold === true, read)
}

/** Salt reports a package's change of hold on a line below its change of version. */
function withHolds(changes: VersionChanges, names: readonly string[], held: boolean, read: PackageReader) {
  const all = new Map(changes)
  for (const name of names) {
    const hold = describeHold(read, name, held, true).changes
    const both = (side: 'old' | 'new') => [changes.get(name)?.[side], hold[side]].filter(Boolean).join('\n')
    all.set(name, { old: both('old'), new: both('new') })
  }
  return all
}

async function install({ missing, again, fine, holds }: Work, args: InstalledArgs, host: Host): Promise<Applied> {
  const { read, write } = host.context.use(packages)
  let changes: VersionChanges = new Map()
  if (missing.length + again.length > 0) {
    if (args.debconf)
      await host.write(debconf).load(await sourceText(host.context.use(fileSources).read, args.debconf, args))
    if (!needsIndexToPlan(args)) await write.refresh(args)
    const transaction = await write.install([...missing, ...again], {
      ...args,
      reinstall: again.length > 0,
    })
    changes = transaction.changes
    if (transaction.error)
      return {
        failed: true,
        changes,
        comment: `Problem encountered installing package(s): ${transaction.error.message}`,
      }
  }

  const after = await findWork([...missing, ...again], { ...args, reinstall: false }, read)
  if (after.missing.length + after.again.length > 0) {
    const comment = [
      ...sentence(
        'The following packages failed to install/update (a virtual package needs resolve_capabilities)',
        after.missing,
      ),
      ...sentence('The following packages still have altered files', after.again),
    ]
    return { failed: true, changes, comment: comment.join('\n') }
  }

  await write.setHold(holds, args.hold === true)
  const comment = [
    ...sentence('The following packages were installed/updated', missing),
    ...sentence('The following packages were reinstalled', again),
    ...holds.map((name) => describeHold(read, name, args.hold === true, true).comment),
    ...sentence('The following packages were already installed', fine),
  ]
  return { changes: withHolds(changes, holds, args.hold === true, read), comment: comment.join('\n') }
}

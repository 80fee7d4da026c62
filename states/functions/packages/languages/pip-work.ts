import { resolve } from 'node:path'
import { withoutCredentials } from '../../../../modules/packages/credentials.ts'
import { type Distribution, type Distributions, python } from '../../../../modules/packages/python/backend.ts'
import type { Installation } from '../../../../modules/packages/python/params.ts'
import { canonicalName, parseRequirement, type Requirement } from '../../../../modules/packages/python/requirement.ts'
import { satisfiesSpecifiers } from '../../../../modules/packages/versions/python.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import type { Host, Probe } from '../../../api/state.ts'

/**
 * What pip has to be run for, as far as can be told; empty if nothing. The list of installed packages settles most
 * cases, and pip's own dry run the rest.
 */
export async function findPending(packages: readonly string[], options: Installation, probe: Probe): Promise<string[]> {
  return (await findWork(packages, options, probe)).map(withoutCredentials)
}

async function findWork(packages: readonly string[], options: Installation, probe: Probe): Promise<string[]> {
  const read = probe.read(python)
  const installed = await read.installed(options)
  const { requirements: files = [], editable = [] } = options
  if (options.force_reinstall || options.ignore_installed) return [...packages, ...editable, ...files]

  const wanted = packages.map(parseRequirement)
  const unmet = [
    ...wanted.filter((requirement) => isUnmet(requirement, installed)).map(({ text }) => text),
    ...editable.filter((location) => !isEditable(location, installed, options)),
  ]
  const unsure = wanted.filter(({ specifiers }) => options.upgrade || specifiers === undefined).map(({ text }) => text)
  if (unmet.length > 0 || unsure.length + files.length === 0) return unmet
  const pending = await read.pending(unsure, { ...options, editable: [] })
  if (pending === undefined) return [...unsure, ...files]
  // pip always means to install again what comes from a folder or a URL, and all that goes into a target.
  return pending.filter((distribution) => !isIn(installed, distribution)).map(pin)
}

/**
 * The distributions that pip would add. It looks only at wheels, and not at folders or URLs, because to learn about a
 * source package pip runs that package's code.
 */
export async function predictAdded(packages: readonly string[], options: Installation, probe: Probe) {
  if (packages.some((each) => parseRequirement(each).specifiers === undefined)) return []
  const read = probe.read(python)
  const installed = await read.installed(options)
  const extra_args = [...(options.extra_args ?? []), '--only-binary=:all:', '--retries=0']
  const pending = await read.pending(packages, { ...options, extra_args, no_cache_dir: true })
  return (pending ?? []).filter((distribution) => !isIn(installed, distribution))
}

function isUnmet({ name, specifiers }: Requirement, installed: Distributions): boolean {
  if (name === undefined || specifiers === undefined) return false
  const version = installed.get(name)?.version
  // Even with nothing installed, so that a malformed specifier is refused in a dry run too.
  return !satisfiesSpecifiers(version ?? '', specifiers) || version === undefined
}

function isEditable(location: string, installed: Distributions, { cwd = '.' }: Installation): boolean {
  const { name } = parseRequirement(location)
  const folder = resolve(cwd, location.replace(/\[.*\]$/, ''))
  return [...installed].some(
    ([key, { editable_project_location: at }]) => at !== undefined && (at === folder || key === name),
  )
}

interface PipOutcome {
  readonly added: Distribution[]
  readonly removed: Distribution[]
  readonly error: string | undefined
}

/** Runs pip, and compares the packages before and after. */
export async function runPip(packages: readonly string[], options: Installation, host: Host): Promise<PipOutcome> {
  const { read, write } = host.context.use(python)
  const before = await read.installed(options)
  let error: string | undefined
  try {
    // In a target, pip replaces nothing unless it is told to upgrade.
    await write.install(packages, { ...options, upgrade: options.upgrade || options.target !== undefined })
  } catch (caught) {
    if (!(caught instanceof BrineError)) throw caught
    error = caught.message
  }
  const after = await read.installed(options)
  const onlyIn = (one: Distributions, other: Distributions) => [...one.values()].filter((each) => !isIn(other, each))
  return { added: onlyIn(after, before), removed: onlyIn(before, after), error }
}

function isIn(installed: Distributions, { name, version }: Distribution): boolean {
  return installed.get(canonicalName(name))?.version === version
}

export function pin({ name, version }: Distribution): string {
  return `${name}==${version}`
}

import { hash } from 'node:crypto'
import { remember } from '../../base/collections/remember.ts'
import { BrineError, unlessRefused } from '../../base/errors/brine-error.ts'
import { fnmatch } from '../../data/python/glob.ts'
import { compileRegex } from '../../data/python/regex.ts'
import type { Commit, GitfsRemote, GitPins, PillarRemote, Refs, RefType, Snapshot } from '../files/git-pins.ts'
import { ANY_ENVIRONMENT } from '../files/tree.ts'
import { commitOf, isCommitId } from './objects.ts'
import { mirrorPath } from './program.ts'

/** What one remote gives to one environment: a folder of a commit, and where it appears. */
export interface Mount {
  readonly remote: string
  readonly mirror: string
  readonly repository: string
  /** Its key in the snapshot's refs. */
  readonly ref: string
  readonly commit: string
  readonly root: string
  readonly mountpoint: string
}

/** One remote of a `git` entry of `ext_pillar`, for a request that names the environment `asked`. */
export interface PillarPlace {
  readonly position: number
  readonly remote: number
  readonly asked: string
}

/** Names a tree in terms that hold for every commit. */
export type View = { readonly saltenv: string } | PillarPlace

export interface PillarMount extends Mount {
  readonly environment: string
  readonly index: number
}

const PILLAR_REF_TYPES: readonly RefType[] = ['branch', 'tag']

const listed = new WeakMap<GitPins['layout'], WeakMap<Snapshot, ReadonlySet<string>>>()

export function snapshotOf(mirrors: Snapshot['mirrors'], rolledBack?: string): Snapshot {
  return { name: hash('sha256', JSON.stringify([mirrors, rolledBack])).slice(0, 32), mirrors, rolledBack }
}

export function isComplete({ mirrors }: Snapshot): boolean {
  return Object.values(mirrors).every((refs) => typeof refs !== 'string')
}

/** The environments of gitfs, sorted. A remote that was never fetched counts as having `base`, which then fails. */
export function gitEnvironments({ layout, snapshot }: GitPins): ReadonlySet<string> {
  const bySnapshot = remember(listed, layout, () => new WeakMap())
  return remember(bySnapshot, snapshot, () => {
    const names = layout.gitfs.flatMap((remote) => {
      const refs = snapshot.mirrors[remote.mirror]
      return typeof refs === 'object' ? environmentsIn(remote, refs) : ['base']
    })
    return new Set(names.sort())
  })
}

/** The first of them that has a file gives it. Throws if a remote that may be among them has never been fetched. */
export function mountsOf(git: GitPins, view: View): Promise<Mount[]> {
  return 'saltenv' in view ? stateMounts(git, view.saltenv) : includedMounts(git, view)
}

export async function stateMounts(git: GitPins, saltenv: string): Promise<Mount[]> {
  const isKnown = gitEnvironments(git).has(saltenv) || isCommitId(saltenv)
  const mounts: Mount[] = []
  for (const remote of git.layout.gitfs) {
    const refs = refsOf(git, remote)
    const own = remote.saltenvs.find(([name]) => name === saltenv)?.[1]
    const unmapped = remote.mapsRefs ? saltenv : undefined
    const ref = remote.allSaltenvs ?? (saltenv === 'base' ? remote.base : (own?.ref ?? unmapped))
    if (ref === undefined || !(isKnown || remote.fallback) || !isExposed(remote, saltenv)) continue
    const mount = await mountAt(git, remote, refs, ref, remote.refTypes)
    if (mount !== undefined)
      mounts.push({ ...mount, root: own?.root ?? mount.root, mountpoint: own?.mountpoint ?? mount.mountpoint })
  }
  return mounts
}

/**
 * The remotes of one `git` entry of `ext_pillar` that count for a request, or with `only`, for that environment.
 * One whose branch is gone is left out, as in Salt, unless the configuration names that branch for `base` or `only`.
 */
export async function pillarMounts(
  git: GitPins,
  position: number,
  asked: string,
  only?: string,
): Promise<PillarMount[]> {
  const mounts: PillarMount[] = []
  for (const [index, remote] of (git.layout.pillar[position] ?? []).entries()) {
    const { ref, environment } = pillarTarget(remote, asked)
    if (only !== undefined && environment !== only) continue
    const mount = await mountAt(git, remote, refsOf(git, remote), ref, PILLAR_REF_TYPES)
    if (mount !== undefined) mounts.push({ ...mount, environment, index })
    else if (remote.branch !== ANY_ENVIRONMENT && environment === (only ?? 'base'))
      throw new BrineError('not_found', `the git remote ${remote.label} has no branch or tag '${ref}'`)
  }
  return mounts
}

export async function allPillarMounts(git: GitPins, asked: string, only?: string): Promise<PillarMount[]> {
  const positions = Object.keys(git.layout.pillar).map(Number)
  return (await Promise.all(positions.map((position) => pillarMounts(git, position, asked, only)))).flat()
}

export function commitsOf(tree: Commit['tree'], environment: string, mounts: readonly Mount[]): Commit[] {
  return mounts.map(({ remote, commit }) => ({ tree, environment, remote, commit }))
}

/** The branches that the configuration counts on, and that fetched remotes lack. Each is a sentence. */
export function missingBranches({ layout, snapshot }: GitPins): string[] {
  const wanted = [
    ...layout.gitfs
      .filter((remote) => isExposed(remote, 'base'))
      .map((remote) => ({ remote, ref: remote.allSaltenvs ?? remote.base })),
    ...Object.values(layout.pillar)
      .flat()
      .map((remote) => ({ remote, ref: pillarTarget(remote, 'base').ref })),
  ]
  return wanted.flatMap(({ remote, ref }) => {
    const refs = snapshot.mirrors[remote.mirror]
    if (typeof refs !== 'object') return []
    const exists = (name = ''): boolean => isCommitId(name) || PILLAR_REF_TYPES.some((type) => refs[`${type}/${name}`])
    return exists(ref) || exists(remote.fallback) ? [] : `${remote.label} has no branch or tag '${ref}'`
  })
}

export function refsOf({ snapshot }: GitPins, { mirror, label }: Pick<GitfsRemote, 'mirror' | 'label'>): Refs {
  const refs = snapshot.mirrors[mirror] ?? 'it was not configured when this job was sent'
  if (typeof refs === 'object') return refs
  throw new BrineError('failed', `the git remote ${label} has never been fetched: ${refs}`)
}

/** A remote's own files, and then with `git_pillar_includes` those of the others in its entry and environment. */
async function includedMounts(git: GitPins, { position, remote: index, asked }: PillarPlace): Promise<Mount[]> {
  const remote = git.layout.pillar[position]?.[index]
  const mounts = remote ? await pillarMounts(git, position, asked, pillarTarget(remote, asked).environment) : []
  const others = git.layout.pillarIncludes ? mounts.filter((mount) => mount.index !== index) : []
  return [...mounts.filter((mount) => mount.index === index), ...others]
}

function pillarTarget({ branch, base, env, allSaltenvs }: PillarRemote, asked: string) {
  if (branch === ANY_ENVIRONMENT && allSaltenvs !== undefined) return { ref: allSaltenvs, environment: asked }
  const followed = asked === 'base' ? base : asked
  const ref = branch === ANY_ENVIRONMENT ? followed : branch
  const environment = env ?? (ref === base ? 'base' : ref)
  return { ref, environment: environment === ANY_ENVIRONMENT ? asked : environment }
}

async function mountAt(
  { layout }: GitPins,
  { label, mirror, root, mountpoint, fallback }: GitfsRemote | PillarRemote,
  refs: Refs,
  wanted: string,
  types: readonly RefType[],
): Promise<Mount | undefined> {
  const repository = mirrorPath(layout.folder, mirror)
  for (const name of fallback === undefined ? [wanted] : [wanted, fallback]) {
    for (const type of types) {
      const ref = `${type}/${name}`
      const commit = refs[ref] ?? (type === 'sha' ? await commitOf(repository, name) : undefined)
      if (commit !== undefined) return { remote: label, mirror, repository, ref, commit, root, mountpoint }
    }
  }
  return undefined
}

function environmentsIn(remote: GitfsRemote, refs: Refs): string[] {
  const mapped = remote.saltenvs.filter(([, { ref }]) => ref !== undefined)
  const names = mapped.map(([name]) => name)
  if (isCommitId(remote.base)) names.push('base')
  for (const key of Object.keys(refs)) {
    const type = remote.refTypes.find((each) => key.startsWith(`${each}/`))
    if (type === undefined || type === 'sha') continue
    const name = key.slice(type.length + 1)
    if (name === remote.base) names.push('base')
    else if (remote.mapsRefs && !mapped.some(([, { ref }]) => ref === name)) names.push(name)
  }
  return names.filter((name) => isExposed(remote, name))
}

/** Each item of the lists is a name, a wildcard or a regular expression. */
function isExposed({ whitelist, blacklist }: GitfsRemote, saltenv: string): boolean {
  const matches = (pattern: string): boolean =>
    fnmatch(saltenv, pattern) || unlessRefused(() => compileRegex(`\\A(?:${pattern})\\Z`).search(saltenv)) !== undefined
  return !blacklist.some(matches) && (whitelist.length === 0 || whitelist.some(matches))
}

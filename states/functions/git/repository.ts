import { git } from '../../../modules/git/backend.ts'
import { ACCESS_PARAMS, absolutePath, operand } from '../../../modules/git/params.ts'
import type { Refs } from '../../../modules/git/reader.ts'
import { type GitCall, publicUrl } from '../../../modules/git/run-git.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { blocked, type Plan, refused } from '../../api/plan.ts'
import type { Host, Probe } from '../../api/state.ts'

export const CLONE_PARAMS = {
  name: required(operand, 'The URL of the remote repository.'),
  target: required(absolutePath, 'The folder of the clone.'),
  ...ACCESS_PARAMS,
}

export const FORCE_CLONE_PARAM = defaulted(flag, false, 'Empties a target that holds files but no repository.')
export const SUBMODULES_PARAM = defaulted(flag, false, 'Keeps the submodules checked out too.')

/** A clone, made or still to be made. */
export interface Clone {
  readonly call: GitCall & { readonly cwd: string; readonly url: string }
  readonly exists: boolean
  /** What making it reports. */
  readonly creation: { readonly new: string; readonly 'forced clone': true | undefined }
  create(host: Host, options: readonly string[]): Promise<void>
  remoteRefs(): Promise<Refs>
}

/** What a name stands for in the remote repository. `id` may be short for a commit. */
export type Revision = { readonly id: string; readonly branch?: string; readonly tag?: string }

export async function planClone(
  args: Args<typeof CLONE_PARAMS> & { force_clone?: boolean; bare?: boolean },
  probe: Probe,
  plan: (clone: Clone) => Promise<Plan>,
): Promise<Plan> {
  const { name: url, target, user, identity, https_user, https_pass } = args
  const read = probe.read(git)
  const call = { cwd: target, url, user, identity, https_user, https_pass, saltenv: probe.origin.saltenv }
  const kind = read.kindOf(target)
  const exists = kind === 'bare' || kind === 'work tree'
  const creation = { new: `${publicUrl(url)} => ${target}`, 'forced clone': kind === 'folder' || undefined }
  if (kind === 'file') return blocked(`Target '${target}' exists and is not a directory`)
  if (kind === 'folder' && !args.force_clone)
    return blocked(
      `Target '${target}' exists, is non-empty and is not a git repository${'force_clone' in args ? ". Set 'force_clone' to empty it" : ''}`,
    )
  if (exists && (kind === 'bare') !== Boolean(args.bare))
    return refused(`The repository in '${target}' is ${args.bare ? 'not ' : ''}bare`)
  const obstacle = await read.obstacle(call)
  if (obstacle !== undefined) return blocked(obstacle, exists ? undefined : creation)
  try {
    return await plan({
      call,
      exists,
      creation,
      async create(host, options) {
        if (kind === 'folder') await host.write(git).empty(target, user)
        await host.write(git).clone(url, target, options, call)
      },
      remoteRefs: () =>
        read.remoteRefs(url, call).catch((error: unknown) => {
          if (!hasCode(error, 'failed')) throw error
          throw new BrineError('unavailable', `Failed to check remote refs: ${error.message}`)
        }),
    })
  } catch (error) {
    // An earlier state may yet supply the key, the known host or the remote itself.
    if (hasCode(error, 'unavailable')) return blocked(error.message, exists ? undefined : creation)
    throw error
  }
}

export function findRevision({ ids, defaultBranch }: Refs, rev: string): Revision | undefined {
  const head = ids.get(rev === 'HEAD' ? rev : `refs/heads/${rev}`)
  if (head !== undefined) return { id: head, branch: rev === 'HEAD' ? defaultBranch : rev }
  const tagged = ids.get(`refs/tags/${rev}^{}`) ?? ids.get(`refs/tags/${rev}`)
  if (tagged !== undefined) return { id: tagged, tag: rev }
  return isCommitId(rev) ? { id: rev.toLowerCase() } : undefined
}

export function isCommitId(rev: string): boolean {
  return /^[\da-f]{4,64}$/i.test(rev)
}

export function refuseRevision(rev: string): Plan {
  return refused(`No revision matching '${rev}' exists in the remote repository`)
}

export async function requireCommit(probe: Probe, { call }: Clone, id: string): Promise<string> {
  const commit = await probe.read(git).commit(id, call)
  if (commit === undefined) throw new BrineError('not_found', `Revision '${id}' does not exist in ${call.cwd}`)
  return commit
}

export function pointRemote(host: Host, { call }: Clone, remote: string, current: string | undefined): Promise<string> {
  return host
    .write(git)
    .run(call, 'remote', current === undefined ? 'add' : 'set-url', '--', remote, publicUrl(call.url))
}

export function updateSubmodules(host: Host, { call }: Clone): Promise<string> {
  return host.write(git).run(call, 'submodule', 'update', '--init', '--recursive')
}

import { git } from '../../../modules/git/backend.ts'
import type { GitReader, Refs } from '../../../modules/git/reader.ts'
import { publicUrl } from '../../../modules/git/run-git.ts'
import { longOptions } from '../../../modules/process/arguments.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { change, converged, type Plan, refused } from '../../api/plan.ts'
import type { Host, Probe } from '../../api/state.ts'
import type { Latest } from './latest-params.ts'
import { type Clone, pointRemote, type Revision, requireCommit, updateSubmodules } from './repository.ts'

type Survey = Awaited<ReturnType<typeof survey>>

const TAGS = 'refs/tags/'

/** Brings the work tree of a clone that exists to a revision. */
export async function planUpdate(
  args: Latest,
  clone: Clone,
  refs: Refs,
  revision: Revision,
  probe: Probe,
): Promise<Plan> {
  const read = probe.read(git)
  const found = await survey(args, clone, refs, revision, read)
  const { head, commit, url, newTags, deletedTags, switches, moves, discards } = found
  const objection = await findObjection(args, found, clone, read)
  if (objection !== undefined) return refused(objection)
  const changes = (id: string, rewinds: boolean) => ({
    remotes: found.repoints
      ? new Map([[args.remote, { old: url ? publicUrl(url) : null, new: publicUrl(args.name) }]])
      : undefined,
    'local branch': switches ? { old: found.current ?? null, new: args.branch } : undefined,
    upstream: found.retracks ? { old: found.upstream ?? null, new: found.wantedUpstream ?? null } : undefined,
    revision: args.update_head && id !== head ? { old: head ?? null, new: id } : undefined,
    'forced update': discards || rewinds || undefined,
    fetched: !args.update_head && commit === undefined ? id : undefined,
    new_tags: newTags.length > 0 ? newTags : undefined,
    deleted_tags: deletedTags.length > 0 ? deletedTags : undefined,
    submodules: found.hasStaleSubmodules ? 'updated' : undefined,
  })
  const predicted = changes(commit ?? revision.id, await isRewind(found, commit, clone, read))
  if (Object.values(predicted).every((value) => value === undefined))
    return converged(`Repository ${args.target} is up-to-date${found.isDirty ? ', but with uncommitted changes' : ''}`)

  return change({
    comment: `Repository ${args.target} would be updated`,
    changes: predicted,
    async apply(host) {
      const run = (...words: string[]) => host.write(git).run(clone.call, ...words)
      if (found.repoints) await pointRemote(host, clone, args.remote, url)
      if (commit === undefined || newTags.length > 0 || found.lacksUpstream) await fetch(host, args, clone, revision)
      // Only now can it be known whether a commit that was not here follows from the local one.
      const id = await requireCommit(probe, clone, revision.id)
      const rewinds = await isRewind(found, id, clone, read)
      if (rewinds && !args.force_reset) throw new BrineError('failed', describeRewind(found, id))
      if (deletedTags.length > 0) await run('tag', '--delete', '--', ...deletedTags)
      if (switches && args.branch)
        await run('checkout', ...longOptions({ force: discards }), '-B', args.branch, id, '--')
      else if (discards || rewinds) await run('reset', '--hard', id, '--')
      else if (moves) await run('merge', '--ff-only', id)
      if (found.retracks) await setUpstream(host, clone, found.branch, args.remote, revision)
      if (args.submodules && args.update_head) await updateSubmodules(host, clone)
      return { comment: `Repository ${args.target} was updated`, changes: changes(id, rewinds) }
    },
  })
}

export async function setUpstream(
  host: Host,
  { call }: Clone,
  branch: string | undefined,
  remote: string,
  revision: Revision,
): Promise<void> {
  if (branch === undefined) return
  await host.write(git).setConfig(call, `branch.${branch}.remote`, [remote])
  await host.write(git).setConfig(call, `branch.${branch}.merge`, [`refs/heads/${revision.branch ?? branch}`])
  // git refuses to unset an upstream that is not set, so there always is one by now.
  if (revision.branch === undefined) await host.write(git).run(call, 'branch', '--unset-upstream', '--', branch)
}

async function survey(args: Latest, { call }: Clone, refs: Refs, revision: Revision, read: GitReader) {
  const { remote, update_head: updates } = args
  const [head, commit, current, local, config, isDirty] = await Promise.all([
    read.commit('HEAD', call),
    read.commit(revision.id, call),
    read.branch(call),
    read.localRefs(call),
    read.config(call),
    read.hasLocalChanges(call),
  ])
  const setting = (key: string) => config.get(key)?.at(-1)
  const branch = args.branch ?? current
  const switches = updates && branch !== current
  const moves = updates && (commit === undefined || commit !== head)
  const merges = setting(`branch.${branch}.merge`)?.replace('refs/heads/', '')
  const upstream = merges && `${setting(`branch.${branch}.remote`)}/${merges}`
  const wantedUpstream = revision.branch && `${remote}/${revision.branch}`
  const retracks = updates && branch !== undefined && upstream !== wantedUpstream
  const url = setting(`remote.${remote}.url`)
  const mayDiscard =
    args.force_reset === true || (moves && args.force_reset !== false) || (switches && args.force_checkout)
  return {
    head,
    commit,
    current,
    branch,
    url,
    upstream,
    wantedUpstream,
    isDirty,
    switches,
    moves,
    retracks,
    ...tagChanges(args, refs.ids, local, revision),
    /** The commit that the branch to be moved is at. */
    base: updates ? (switches ? local.get(`refs/heads/${branch}`) : head) : undefined,
    repoints: publicUrl(url ?? '') !== publicUrl(args.name),
    lacksUpstream: retracks && wantedUpstream !== undefined && !local.has(`refs/remotes/${wantedUpstream}`),
    discards: updates && isDirty && mayDiscard,
    hasStaleSubmodules: updates && args.submodules && (await read.hasStaleSubmodules(call)),
  }
}

function tagChanges(
  args: Latest,
  remote: ReadonlyMap<string, string>,
  local: ReadonlyMap<string, string>,
  { tag }: Revision,
) {
  const tagsOf = (refs: ReadonlyMap<string, string>) =>
    [...refs.keys()]
      .filter((name) => name.startsWith(TAGS) && !name.endsWith('^{}'))
      .map((name) => name.slice(TAGS.length))
  const [prefix = '', suffix] = args.refspec_tag.split('*')
  const isFetched = (name: string) =>
    args.fetch_tags &&
    args.depth === undefined &&
    (suffix === undefined ? name === prefix : name.startsWith(prefix) && name.endsWith(suffix))
  const differs = (name: string) => local.get(TAGS + name) !== remote.get(TAGS + name)
  return {
    newTags: tagsOf(remote).filter((name) => (name === tag || isFetched(name)) && differs(name)),
    deletedTags: args.sync_tags ? tagsOf(local).filter((name) => !remote.has(TAGS + name)) : [],
    movedTag: tag !== undefined && local.has(TAGS + tag) && differs(tag) ? tag : undefined,
  }
}

async function findObjection(args: Latest, found: Survey, clone: Clone, read: GitReader): Promise<string | undefined> {
  if (found.isDirty && !found.discards && found.switches)
    return `Local branch '${found.current ?? 'HEAD'}' has uncommitted changes. Set 'force_checkout' to True to discard them.`
  if (args.force_reset) return undefined
  if (found.isDirty && !found.discards && found.moves)
    return "Repository would be updated, but there are uncommitted changes. Set 'force_reset' to True to discard them."
  if (found.movedTag !== undefined)
    return `The tag '${found.movedTag}' has moved in the remote repository. Set 'force_reset' to True to follow it.`
  return found.commit && (await isRewind(found, found.commit, clone, read))
    ? describeRewind(found, found.commit)
    : undefined
}

/** Whether going to a commit would drop commits from the branch. */
async function isRewind(
  { base }: Survey,
  commit: string | undefined,
  { call }: Clone,
  read: GitReader,
): Promise<boolean> {
  return base !== undefined && commit !== undefined && base !== commit && !(await read.isAncestor(base, commit, call))
}

function describeRewind({ base }: Survey, commit: string): string {
  return `Repository would be updated from ${base?.slice(0, 7)} to ${commit.slice(0, 7)}, but this is not a fast-forward merge. Set 'force_reset' to True to force it.`
}

async function fetch(host: Host, args: Latest, { call }: Clone, { branch, tag }: Revision): Promise<void> {
  const { remote, depth } = args
  const isShallow = depth !== undefined
  const branches = isShallow ? branch : args.refspec_branch
  const tags = [...(tag ? [tag] : []), ...(args.fetch_tags && !isShallow ? [args.refspec_tag] : [])]
  const refspecs = [
    ...(branches ? [`refs/heads/${branches}:refs/remotes/${remote}/${branches}`] : []),
    ...tags.map((name) => `+${TAGS}${name}:${TAGS}${name}`),
  ]
  // Cutting the history again would hide that the new commit follows from the old, which only a reset can overlook.
  const cuts = isShallow && args.force_reset !== false
  const options = longOptions({ force: args.force_fetch || cuts, depth: cuts ? depth : undefined, 'no-tags': true })
  await host
    .write(git)
    .run(call, 'fetch', ...options, '--', remote, ...refspecs)
    .catch((error: unknown) => {
      if (!(error instanceof BrineError) || !error.message.includes('non-fast-forward')) throw error
      throw new BrineError(
        'failed',
        `${error.message}\nSet 'force_fetch' to True to fetch a history that was rewritten.`,
      )
    })
}

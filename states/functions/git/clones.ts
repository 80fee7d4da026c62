import { word } from '../../../modules/api/argument-types.ts'
import { git } from '../../../modules/git/backend.ts'
import { AS_USER, absolutePath, REMOTE_PARAM, UNSUPPORTED } from '../../../modules/git/params.ts'
import { publicUrl } from '../../../modules/git/run-git.ts'
import { longOptions } from '../../../modules/process/arguments.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, refine, text } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'
import {
  CLONE_PARAMS,
  FORCE_CLONE_PARAM,
  findRevision,
  isCommitId,
  planClone,
  pointRemote,
  refuseRevision,
  requireCommit,
  SUBMODULES_PARAM,
  updateSubmodules,
} from './repository.ts'

export const cloned = defineState({
  name: 'git.cloned',
  summary: 'Keep a repository cloned, and on a branch. It is never updated.',
  params: { ...CLONE_PARAMS, branch: optional(word, 'The branch to have checked out.') },
  unsupported: UNSUPPORTED,
  plan: (args, probe) =>
    planClone(args, probe, async (clone) => {
      const { target, branch } = args
      if (!clone.exists) {
        const refs = await clone.remoteRefs()
        if (branch !== undefined && findRevision(refs, branch) === undefined) return refuseRevision(branch)
        const url = publicUrl(args.name)
        return planWrite(
          {
            comment: `${url} would be cloned to ${target}`,
            done: `${url} cloned to ${target}`,
            changes: clone.creation,
          },
          (host) => clone.create(host, longOptions({ branch })),
        )
      }
      const read = probe.read(git)
      const current = await read.branch(clone.call)
      const isAtTag =
        current === undefined &&
        (await read.commit(`refs/tags/${branch}`, clone.call)) === (await read.commit('HEAD', clone.call))
      if (branch === undefined || branch === current || isAtTag)
        return converged(`Repository already exists at ${target}`)
      const changes = { branch: { old: current ?? 'HEAD', new: branch } }
      return planWrite(
        { comment: `Branch would be changed to '${branch}'`, done: `Branch changed to '${branch}'`, changes },
        (host) => host.write(git).run(clone.call, 'checkout', branch, '--'),
      )
    }),
})

export const detached = defineState({
  name: 'git.detached',
  summary: 'Keep a clone at a revision, on no branch.',
  params: {
    ...CLONE_PARAMS,
    rev: required(word, 'The branch, tag or commit.'),
    remote: REMOTE_PARAM,
    force_clone: FORCE_CLONE_PARAM,
    force_checkout: defaulted(flag, false, 'Discards local changes when the revision changes.'),
    fetch_remote: defaulted(flag, true, 'False uses only what the clone has.'),
    hard_reset: defaulted(flag, false, 'The same as `force_checkout`.'),
    submodules: SUBMODULES_PARAM,
  },
  unsupported: UNSUPPORTED,
  plan: (args, probe) =>
    planClone(args, probe, async (clone) => {
      const { rev, remote, target } = args
      const { call, exists } = clone
      const read = probe.read(git)
      const head = exists ? await read.commit('HEAD', call) : undefined
      const isLocal = exists && (!args.fetch_remote || isCommitId(rev))
      const known = isLocal
        ? ((await read.commit(`${remote}/${rev}`, call)) ?? (await read.commit(rev, call)))
        : undefined
      const id = known ?? (exists && !args.fetch_remote ? undefined : findRevision(await clone.remoteRefs(), rev)?.id)
      if (id === undefined) return refuseRevision(rev)
      if (id === head) return converged(`Repository ${target} is already at revision ${rev}`)
      const changes = (commit: string) => ({
        ...(exists ? {} : clone.creation),
        HEAD: { old: head ?? null, new: commit },
      })
      return change({
        comment: `Repository ${target} would be checked out at ${rev}`,
        changes: changes(id),
        async apply(host) {
          const { run } = host.write(git)
          if (!exists) await clone.create(host, longOptions({ origin: remote, 'no-checkout': true }))
          else if (known === undefined) {
            await pointRemote(host, clone, remote, (await read.config(call)).get(`remote.${remote}.url`)?.at(-1))
            await run(call, 'fetch', '--force', '--tags', '--', remote)
          }
          const commit = await requireCommit(probe, clone, id)
          await run(
            call,
            'checkout',
            '--detach',
            ...longOptions({ force: !exists || args.force_checkout || args.hard_reset }),
            commit,
            '--',
          )
          if (args.submodules) await updateSubmodules(host, clone)
          return { comment: `Commit ID ${commit} was checked out at ${target}`, changes: changes(commit) }
        },
      })
    }),
})

const absolutePathOrEmpty = refine(text, absolutePath.label, (path) => (path === '' ? path : absolutePath.read(path)))

export const present = defineState({
  name: 'git.present',
  summary: 'Keep a repository in a folder, by making an empty one if there is none.',
  params: {
    name: required(absolutePath, 'The folder.'),
    force: defaulted(flag, false, 'Empties a folder that holds anything else.'),
    bare: defaulted(flag, true, 'Makes it without a work tree.'),
    template: optional(absolutePathOrEmpty, 'The folder of templates for `git init`. Empty text means no templates.'),
    separate_git_dir: optional(absolutePath, 'Keeps the repository itself here, apart from the work tree.'),
    shared: optional(word, 'Who else may write to it, as for `git init --shared`.'),
    ...AS_USER,
  },
  unsupported: UNSUPPORTED,
  async plan({ name, force, bare, template, separate_git_dir, shared, user }, probe) {
    const read = probe.read(git)
    const kind = read.kindOf(name)
    if (kind === (bare ? 'bare' : 'work tree')) return converged(`Repository ${name} already exists`)
    if (kind === 'file') return blocked(`Target '${name}' exists and is not a directory`)
    if (kind !== 'empty' && !force) return blocked(`Target '${name}' exists and is non-empty. Set 'force' to empty it`)
    const changes = { new: name, 'forced init': kind !== 'empty' || undefined }
    const obstacle = await read.obstacle({ user })
    if (obstacle !== undefined) return blocked(obstacle, changes)
    const subject = `${bare ? 'bare ' : ''}repository in ${name}`
    return planWrite(
      { comment: `Would initialize a ${subject}`, done: `Initialized ${subject}`, changes },
      async (host) => {
        if (kind !== 'empty') await host.write(git).empty(name, user)
        const options = longOptions({
          bare,
          template,
          'separate-git-dir': separate_git_dir,
          shared: shared?.toLowerCase().replace(/^(?=[1-7]\d\d$)/, '0'),
        })
        await host.write(git).run({ user }, 'init', ...options, '--', name)
      },
    )
  },
})

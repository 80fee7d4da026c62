import { git } from '../../../modules/git/backend.ts'
import { UNSUPPORTED } from '../../../modules/git/params.ts'
import type { Refs } from '../../../modules/git/reader.ts'
import { publicUrl } from '../../../modules/git/run-git.ts'
import { longOptions } from '../../../modules/process/arguments.ts'
import { change, converged, type Plan, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'
import { LATEST_PARAMS, type Latest } from './latest-params.ts'
import {
  type Clone,
  findRevision,
  planClone,
  pointRemote,
  type Revision,
  refuseRevision,
  requireCommit,
  updateSubmodules,
} from './repository.ts'
import { planUpdate, setUpstream } from './update.ts'

export const latest = defineState({
  name: 'git.latest',
  summary: 'Keep a clone at a revision of a remote repository.',
  params: LATEST_PARAMS,
  unsupported: UNSUPPORTED,
  examples: ['https://example.com/app.git: {git.latest: [{target: /srv/app}, {rev: stable}, {user: deploy}]}'],
  plan(args, probe) {
    const { rev, target } = args
    const bare = args.bare || args.mirror
    if (bare && rev !== 'HEAD') return refused("'rev' is not compatible with the 'mirror' and 'bare' arguments")
    return planClone({ ...args, bare }, probe, async (clone) => {
      const refs = await clone.remoteRefs()
      const revision = findRevision(refs, rev)
      if (revision === undefined && rev !== 'HEAD') return refuseRevision(rev)
      if (args.depth !== undefined && rev !== 'HEAD' && !revision?.branch && !revision?.tag)
        return refused("With 'depth', 'rev' must be a branch or tag of the remote repository")
      if (!clone.exists) return planFirstClone(args, clone, revision, probe)
      if (bare) return planBareUpdate(args, clone, refs, probe)
      if (revision !== undefined) return planUpdate(args, clone, refs, revision, probe)
      if ((await probe.read(git).commit('HEAD', clone.call)) === undefined)
        return converged(`Repository ${target} is up-to-date`)
      return refused('The remote repository has no HEAD to update to')
    })
  },
})

function planFirstClone(args: Latest, clone: Clone, revision: Revision | undefined, probe: Probe): Plan {
  const { name, target, mirror, depth, branch } = args
  const bare = args.bare || mirror
  const changes = (id: string | undefined) => ({ ...clone.creation, revision: id && { old: null, new: id } })
  return change({
    comment: `Repository ${publicUrl(name)} would be cloned to ${target}`,
    changes: changes(revision?.id),
    async apply(host) {
      const start = depth !== undefined && args.rev !== 'HEAD' ? args.rev : undefined
      const origin = args.remote === 'origin' ? undefined : args.remote
      await clone.create(
        host,
        longOptions({
          bare: bare && !mirror,
          mirror,
          origin,
          depth,
          branch: start,
          'no-tags': !args.fetch_tags && !revision?.tag,
        }),
      )
      const commit = revision && (await requireCommit(probe, clone, revision.id))
      if (revision && commit && !bare) {
        await host
          .write(git)
          .run(clone.call, ...(branch ? ['checkout', '-B', branch] : ['reset', '--hard']), commit, '--')
        await setUpstream(host, clone, await probe.read(git).branch(clone.call), args.remote, revision)
        if (args.submodules) await updateSubmodules(host, clone)
      }
      return { comment: `${publicUrl(name)} cloned to ${target}`, changes: changes(commit) }
    },
  })
}

async function planBareUpdate(args: Latest, clone: Clone, refs: Refs, probe: Probe): Promise<Plan> {
  const { remote, mirror, target } = args
  const read = probe.read(git)
  const [local, head, config] = await Promise.all([
    read.localRefs(clone.call),
    read.commit('HEAD', clone.call),
    read.config(clone.call),
  ])
  const folders = mirror ? ['refs/'] : ['refs/heads/', ...(args.fetch_tags ? ['refs/tags/'] : [])]
  const names = new Set([...refs.ids.keys(), ...(mirror ? local.keys() : [])])
  const stale = [...names].filter(
    (name) =>
      folders.some((folder) => name.startsWith(folder)) &&
      !name.endsWith('^{}') &&
      local.get(name) !== refs.ids.get(name),
  )
  const url = config.get(`remote.${remote}.url`)?.at(-1)
  const repoints = publicUrl(url ?? '') !== publicUrl(args.name)
  if (stale.length === 0 && !repoints) return converged(`Repository ${target} is up-to-date`)
  const newHead = refs.ids.get(`refs/heads/${await read.branch(clone.call)}`) ?? head
  return change({
    comment: `Repository ${target} would be fetched`,
    changes: {
      remotes: repoints
        ? new Map([[remote, { old: url ? publicUrl(url) : null, new: publicUrl(args.name) }]])
        : undefined,
      revision: newHead === head ? undefined : { old: head ?? null, new: newHead },
      fetched: stale.length > 0 ? stale : undefined,
    },
    async apply(host) {
      if (repoints) await pointRemote(host, clone, remote, url)
      const options = longOptions({ force: mirror || args.force_fetch, prune: mirror, depth: args.depth })
      await host
        .write(git)
        .run(clone.call, 'fetch', ...options, '--', remote, ...folders.map((folder) => `${folder}*:${folder}*`))
      return { comment: `Repository ${target} was fetched` }
    },
  })
}

import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import type { Commit, GitPins } from '../../../shared/system/files/git-pins.ts'
import { pinRoots } from '../../../shared/system/files/pins.ts'
import { allPillarMounts, commitsOf, stateMounts } from '../../../shared/system/git/environments.ts'
import { standIn } from '../../../shared/system/git/stand-in.ts'
import { currentGit } from '../git-snapshot.ts'
import type { RunnerCaller } from '../runner.ts'
import type { Environments, Trees } from './compile/revision.ts'
import { inFolder } from './folders.ts'

type Asked = Readonly<Record<'from' | 'to', string>>

/** A commit that has just been pushed is not known yet, and is fetched. Otherwise a plan leaves the mirrors as they are. */
export async function treesOf(asked: Asked, environments: Environments, caller: RunnerCaller) {
  try {
    return await resolveAll(asked, environments, caller)
  } catch (error) {
    const isFromGit = !(isPath(asked.from) && isPath(asked.to)) && (await currentGit(caller)) !== undefined
    if (!isFromGit || !hasCode(error, 'not_found')) throw error
    const { remotes } = await caller.master.ask('updateGit', {})
    const faults = remotes.flatMap(({ label, fault }) => (fault === undefined ? [] : `cannot fetch ${label}: ${fault}`))
    return resolveAll(asked, environments, caller).catch((again: unknown) => {
      throw hasCode(again, 'not_found') ? new BrineError('not_found', [again.message, ...faults].join('\n')) : again
    })
  }
}

async function resolveAll(asked: Asked, environments: Environments, caller: RunnerCaller) {
  const settings = readPillarSettings(caller.config.opts)
  const { file_roots, pillar_roots } = settings
  const git = await currentGit(caller)
  const pins = { ...(await pinRoots(settings)), git }
  const deployed: Trees = { side: 'deployed', label: 'the deployed trees', file_roots, pillar_roots, pins }
  async function at(side: keyof Asked): Promise<Trees> {
    const trees = { ...deployed, side, label: asked[side] }
    if (git === undefined || isPath(trees.label)) return inFolder(trees, environments, caller.config)
    return { ...trees, pins: { ...pins, git: await standingIn(git, trees.label, environments) } }
  }
  return { deployed, from: await at('from'), to: await at('to') }
}

/** No name of a branch or tag begins so. */
function isPath(revision: string): boolean {
  return /^[/.]/.test(revision)
}

/** A revision may be in the remotes of only one of the two environments. */
async function standingIn(git: GitPins, revision: string, { saltenv, pillarenv }: Environments): Promise<GitPins> {
  let moved = git
  let refusal: unknown
  for (const environment of new Set([saltenv, pillarenv])) {
    try {
      moved = await standIn(moved, revision, environment)
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error
      refusal ??= error
    }
  }
  if (moved === git) throw refusal
  return moved
}

export async function commitsIn({ pins: { git } }: Trees, { saltenv, pillarenv }: Environments): Promise<Commit[]> {
  if (git === undefined) return []
  return [
    ...commitsOf('states', saltenv, await stateMounts(git, saltenv)),
    ...commitsOf('pillar', pillarenv, await allPillarMounts(git, pillarenv, pillarenv)),
  ]
}

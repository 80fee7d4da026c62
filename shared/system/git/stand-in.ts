import { BrineError } from '../../base/errors/brine-error.ts'
import type { GitPins, Refs } from '../files/git-pins.ts'
import { allPillarMounts, type Mount, snapshotOf, stateMounts } from './environments.ts'
import { commitOf } from './objects.ts'
import { runGit } from './program.ts'

type Move = readonly [mount: Mount, commit: string]

/**
 * The trees with a branch, tag or commit in the place of an environment, in each remote that has it. What it names may
 * be unreviewed, so the caller must not let its pillar run anything.
 */
export async function standIn(git: GitPins, revision: string, saltenv: string): Promise<GitPins> {
  const moves = await movesFor(git, saltenv, (mount) => resolve(git, mount, revision))
  if (moves.length === 0)
    throw new BrineError('not_found', `no git remote of '${saltenv}' has a branch, tag or commit '${revision}'`)
  return moved(git, withoutHeld(moves))
}

/**
 * The trees with an environment at earlier commits, separated by commas. Each must have been on a branch that the
 * environment comes from: pillar runs on the master, so this must not be a way round review.
 */
export async function rollBack(git: GitPins, revisions: string, saltenv: string): Promise<GitPins> {
  const moves: Move[] = []
  for (const revision of revisions.split(',').map((each) => each.trim())) {
    const found = await movesFor(git, saltenv, async (mount) => {
      const commit = await resolve(git, mount, revision)
      return commit !== undefined && (await wasOn(mount, commit)) ? commit : undefined
    })
    if (found.length === 0) {
      throw new BrineError(
        'not_found',
        `revision '${revision}' is not in the history of the environment '${saltenv}'. For another one, give saltenv=`,
      )
    }
    moves.push(...withoutHeld(found))
  }
  return moved(git, moves, saltenv)
}

/** A remote that is held at a tag or commit, such as a formula, stays there if the name is also another's. */
function withoutHeld(moves: Move[]): Move[] {
  const onBranches = moves.filter(([{ ref }]) => ref.startsWith('branch/'))
  return onBranches.length > 0 ? onBranches : moves
}

/** Pillar that is kept in the states' repository moves with them only if it is on their branch, since the refs move. */
async function movesFor(
  git: GitPins,
  saltenv: string,
  commitFor: (mount: Mount) => Promise<string | undefined>,
): Promise<Move[]> {
  const among = async (mounts: readonly Mount[]): Promise<Move[]> => {
    const commits = await Promise.all(mounts.map(commitFor))
    return mounts.flatMap((mount, index): Move[] => (commits[index] === undefined ? [] : [[mount, commits[index]]]))
  }
  const states = await among(await stateMounts(git, saltenv))
  const pillar = await allPillarMounts(git, saltenv, saltenv)
  return [...states, ...(await among(pillar.filter(({ mirror }) => !states.some(([each]) => each.mirror === mirror))))]
}

/** A name such as `1234` is not taken for the start of a commit's id in one remote if it is a branch or tag in another. */
async function resolve(git: GitPins, { mirror, repository }: Mount, revision: string): Promise<string | undefined> {
  const namedIn = (id: string) => refsIn(git, id)[`branch/${revision}`] ?? refsIn(git, id)[`tag/${revision}`]
  return Object.keys(git.snapshot.mirrors).some(namedIn) ? namedIn(mirror) : commitOf(repository, revision)
}

/** The reflog knows of commits that a force-push has removed. */
async function wasOn({ repository, ref, commit: tip }: Mount, commit: string): Promise<boolean> {
  const branch = ref.replace('branch/', 'refs/remotes/origin/')
  const log = ref.startsWith('branch/')
    ? await runGit(repository, ['rev-list', '--walk-reflogs', '--ignore-missing', branch, '--'])
    : ''
  const tips = [tip, ...String(log).split('\n').filter(Boolean)]
  const stdin = [commit, ...tips.map((each) => `^${each}`), ''].join('\n')
  return (await runGit(repository, ['rev-list', '--max-count=1', '--stdin'], { stdin })).length === 0
}

function moved(git: GitPins, moves: readonly Move[], rolledBack?: string): GitPins {
  const mirrors = { ...git.snapshot.mirrors }
  const changed = new Map<string, Refs>()
  for (const [{ mirror, ref }, commit] of moves)
    changed.set(mirror, { ...(changed.get(mirror) ?? refsIn(git, mirror)), [ref]: commit })
  return { ...git, snapshot: snapshotOf({ ...mirrors, ...Object.fromEntries(changed) }, rolledBack) }
}

function refsIn({ snapshot }: GitPins, mirror: string): Refs {
  const refs = snapshot.mirrors[mirror]
  return typeof refs === 'object' ? refs : {}
}
